"""Decide what the text and Markdown reports say. Each format adds its own markup."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from diffs.model.change import Action, Change
from diffs.model.diagnostic import NO_EFFECT, Diagnostic
from diffs.model.errors import HOW_TO_GET, place
from diffs.model.fleet import Owner, Rollout
from diffs.model.paths import Path, describe
from diffs.model.plan import Plan
from diffs.model.review import Risk
from diffs.model.scopes import in_scope, name_scopes, without_scope
from diffs.model.wording import capitalised, count, some_of
from diffs.report import reach, sharing
from diffs.report.appliers import Appliers
from diffs.report.grouping import Edit
from diffs.report.remarks import placeholders, remarks

if TYPE_CHECKING:
    from diffs.report.sides import Line

_MOST_ALIKE_ROWS: Final = 10
MARKS: Final[dict[Action, str]] = {
    "create": "+",
    "update": "~",
    "replace": "-/+",
    "delete": "-",
    "unchanged": "=",
    "rejected": "!",
    "read": "<=",
    "forget": ".",
}
FLEET_COLUMNS: Final = ("Cluster", "Group", "Machines", "Stage", "Outcome")
SCOPE_COLUMNS: Final = ("Scope", "Changes", "Applications")
_MOST_CAUSES: Final = 5


def basis(plan: Plan) -> str:
    built = reach.built(plan)
    return (f"Built {built}. " if built else "") + f"Compared with {reach.compared_with(plan)}."


def scope_rows(plan: Plan) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each touched scope's name, what happens there, and the applications it happens in.

    Many scopes with the same counts share a row, so that the odd one out stands apart.
    """
    alike: dict[str, list[tuple[str, list[str]]]] = {}
    for scope, actions, errors, applications in reach.touched_scopes(plan):
        said = reach.STATE_NAMES.get(scope.state), errors and count(errors, "error"), _sum(actions)
        row = scope.name, list(map(_short, applications))
        alike.setdefault("; ".join(part for part in said if part), []).append(row)
    for what, rows in alike.items():
        if len(rows) > _MOST_ALIKE_ROWS:
            names = dict.fromkeys(name for _, own in rows for name in own)
            yield name_scopes(name for name, _ in rows), what, list(names)
        else:
            yield from ((name, what, own) for name, own in rows)


def other_scopes(plan: Plan) -> list[str]:
    """Count the scopes with nothing to review, in at most one sentence."""
    others = reach.describe_other_scopes(reach.other_scopes(plan))
    return [f"{others}."] if others else []


def application_lines(plan: Plan) -> Iterator[str]:
    """List the applications of a plan of one scope. Otherwise each scope names its own."""
    unscoped = (change for change in plan.changes if change.scope is None)
    for address, actions in reach.applications(unscoped).items():
        yield f"{_short(address)}: {_sum(actions)}"


def _sum(actions: reach.ActionCounts) -> str:
    return ", ".join(reach.describe_count(action, number) for action, number in actions)


def _short(address: str) -> str:
    """Shorten an address to its kind and name, such as `HelmRelease shop/web`."""
    # An Application is often in another scope than its objects.
    kind, _, name = address.rpartition("::")[2].partition("/")
    return f"{kind.partition('.')[0]} {name}"


def totals(plan: Plan) -> str:
    counts = [reach.describe_count(action, n) for action, n in plan.summary.items() if n]
    ignored = sum(field.ignored for change in plan.changes for field in change.fields)
    hidden = f" Ignore rules hide {count(ignored, 'field change')}." if ignored else ""
    is_skipped = any(scope.state in ("untouched", "failed") for scope in plan.scopes)
    nothing = "no objects were compared" if is_skipped else "no objects"
    unknown = " Parts of the plan are unknown." * plan.has_unknowns
    return f"Plan: {', '.join(counts) or nothing}.{hidden}{unknown}"


def diagnostic_groups(plan: Plan, name_every_error: bool = True) -> dict[str, list[str]]:
    """Sort sentences under `error`, `warning`, `no-effect` and `note`. Say each message once."""
    alike: dict[tuple[str, str], list[Diagnostic]] = {}
    for found in plan.diagnostics:
        is_idle = found.code == NO_EFFECT and found.severity != "error"
        group: str = NO_EFFECT if is_idle else found.severity
        alike.setdefault((group, found.message), []).append(found)
    groups: dict[str, list[str]] = {"error": [], "warning": [], NO_EFFECT: [], "note": []}
    for (group, message), same in alike.items():
        subjects = _subjects(plan, same)
        most = len(subjects) if group == "error" and name_every_error else 3
        groups[group].append(f"{some_of(subjects, most)}: {message}" if subjects else message)
    advice = f": {HOW_TO_GET}"
    if sum(advice in text for text in groups["error"]) > 1:
        groups["error"] = [text.replace(advice, "") for text in groups["error"]]
        groups["error"].insert(0, f"For each source below that is not available{advice}.")
    notable = (change for change in plan.changes if change.is_notable)
    explained = dict.fromkeys(text for change in notable for text in placeholders(change))
    groups["note"] += (f"In a name, {text}." for text in explained)
    return groups


def _subjects(plan: Plan, diagnostics: list[Diagnostic]) -> list[str]:
    """Name what the diagnostics are about. An object in several scopes is named once."""
    scopes: dict[str, list[str | None]] = {}
    for found in diagnostics:
        scope = plan.scope_of(found.address)
        address = without_scope(scope, found.address or "")
        is_named = found.file is not None and place(found.file, found.line) in found.message
        where = "" if is_named or found.code == "skipped-file" else place(found.file, found.line)
        subject = f"{address} ({where})" if address and where else address or where
        scopes.setdefault(subject, []).append(scope)
    named = (filter(None, (subject, name_scopes(found))) for subject, found in scopes.items())
    return list(filter(None, map(" in ".join, named)))


def fleet_rows(plan: Plan) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Yield a row, with its reasons, for each machine group that is replaced, removed or held."""
    for rollout in plan.rollouts:
        outcome = "replaced" if rollout.certainty == "certain" else "may be replaced (provider)"
        group = rollout.topology_name or "control plane"
        cells = group, _number(rollout.machines), str(rollout.stage), outcome
        yield (_owner_name(plan, rollout), *cells), list(map(str, rollout.reasons))
    for owner in plan.owners:
        for held in (group for group in owner.groups if group.fate in ("removed", "held")):
            cells = held.topology_name or "control plane", _number(held.machines), "", held.fate
            yield (_owner_name(plan, owner), *cells), [held.note] if held.note else []


def risk_sentence(risk: Risk) -> str:
    return f"{risk.message} ({risk.place})" if risk.place else risk.message


def spared(plan: Plan) -> Iterator[str]:
    """Name the Clusters and composites that the edit leaves alone, and why."""
    alike: dict[tuple[str, str | None], list[str]] = {}
    for owner in plan.owners:
        if owner.verdict in ("unaffected", "pinned", "paused"):
            alike.setdefault((owner.verdict, owner.note), []).append(_owner_name(plan, owner))
    for (verdict, note), names in alike.items():
        label = "Not affected" if verdict == "unaffected" else f"Not affected ({verdict})"
        yield f"{label}: {some_of(names, 8)}. {capitalised(note or '')}".rstrip()


def _owner_name(plan: Plan, of: Owner | Rollout) -> str:
    scope, namespace, name = plan.cluster_key(of)
    return in_scope(scope, f"{namespace}/{name}" if namespace else name)


def _number(machines: int | None) -> str:
    return "?" if machines is None else f"{machines:,}"


def image_lines(plan: Plan) -> Iterator[str]:
    for image in plan.images:
        users = image.addresses
        where = users[0] if len(users) == 1 else count(len(users), "object")
        if len(users) > 1 and (scopes := name_scopes(map(plan.scope_of, users))):
            where += f", in {scopes}"
        yield f"{image.before or '(new)'} -> {image.after or '(removed)'} in {where}"


def facts(edit: Edit, appliers: Appliers) -> Iterator[str]:
    """Yield the sentences that go above a diff."""
    change = edit.first
    if chain := appliers.chain(change):
        yield f"Applied through {' -> '.join(map(_short, chain))}."
    yield from (sentence for _, sentence in remarks(change))
    explained = [
        field
        for field in change.fields
        if any(c.patch or c.variable or c.source or c.old_version for c in field.because)
    ]
    for changed in explained[:_MOST_CAUSES]:
        verb = "came" if changed.because[0].old_version else "comes"
        causes = "; ".join(map(str, changed.because)).removeprefix("from ")
        yield f"{describe(changed.path)} {verb} from {causes}."


def heading(edit: Edit) -> str:
    change = edit.first
    notes = [place(change.origin.file, change.origin.line)]
    if change.origin.owner:
        notes = [f"predicted for {change.origin.owner}"]
    if change.producer.is_kubernetes and change.action in ("update", "replace"):
        notes.append("spec changes" if change.has_spec_changes else "no spec changes")
    if change.fidelity in ("approximate", "unknown"):
        notes.append(change.fidelity)
    said = ", ".join(filter(None, notes))
    return f"{change.action} {sharing.object_names(edit)[0]}" + (f" ({said})" if said else "")


def diff_lines(change: Change, most: int) -> list[str]:
    """Write a unified diff. The diff of a new or deleted object stops after `most` lines."""
    from diffs.report.line_diff import diff_rows, hunks, unified

    rows = diff_rows(change)
    lines = []
    # A field inside a string, or a moved item, shares its lines with others.
    ignored = [f for f in change.fields if f.ignored and not f.embedded and f.op != "move"]
    old, new = {field.before_at for field in ignored}, {field.after_at for field in ignored}
    for hunk in hunks(rows):
        edited = (row for row in rows[hunk.start : hunk.stop] if row.kind != "same")
        if ignored and all(_is_in(r.before, old) and _is_in(r.after, new) for r in edited):
            continue
        if change.fields:
            lines.append(f"@@ {describe(hunk.path) or change.kind} @@")
        for sign, row in unified(rows[hunk.start : hunk.stop]):
            line = row.before if sign == "-" and row.before else row.line
            text = line.text
            if row.before and row.after and _blanks(row.before.text) != _blanks(row.after.text):
                text = text.rstrip() + "\u2423" * len(_blanks(text))
            lines.append(f"{sign} {text}")
    if not change.fields and len(lines) > most:
        return [*lines[:most], f"  ... {count(len(lines) - most, 'more line')}"]
    return lines


def _is_in(line: "Line | None", places: set[Path | None]) -> bool:
    return line is None or any(line.at[: end + 1] in places for end in range(len(line.at)))


def _blanks(text: str) -> str:
    """Return the blanks at the end of a line, which may be all that changed."""
    return text[len(text.rstrip()) :]
