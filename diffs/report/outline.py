"""What the text and Markdown reports say, apart from how each is marked up."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final

from diffs.model.change import Action, Change
from diffs.model.diagnostic import NO_EFFECT, Diagnostic
from diffs.model.errors import place
from diffs.model.fleet import Owner
from diffs.model.paths import Path, describe
from diffs.model.plan import Plan
from diffs.model.values import ABSENT, SENSITIVE, canonical, or_null
from diffs.model.wording import capitalised, count, some_of
from diffs.report.remarks import placeholders, remarks
from diffs.report.sections import review_order

if TYPE_CHECKING:
    from diffs.report.sides import Line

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
_MOST_CAUSES: Final = 5


@dataclass
class Edit:
    """A change, and the others that make exactly the same edit."""

    first: Change
    others: list[Change] = field(default_factory=list)

    @property
    def likeness(self) -> str:
        """How the others compare. Hidden values look alike whatever they are."""
        shown = (v for f in self.first.fields for v in (f.before, f.after) if v is not ABSENT)
        is_hidden = any(SENSITIVE.encode() in canonical(value) for value in shown)
        return "The same edit, apart from hidden values," if is_hidden else "The same edit"


def totals(plan: Plan) -> str:
    words = {"unchanged": "unchanged", "rejected": "rejected"}
    counts = [f"{n:,} {words.get(a, f'to {a}')}" for a, n in plan.summary.items() if n]
    ignored = sum(field.ignored for change in plan.changes for field in change.fields)
    hidden = f" Ignore rules hide {count(ignored, 'field change')}." if ignored else ""
    return f"Plan: {', '.join(counts) or 'no objects'}.{hidden}"


def diagnostic_groups(plan: Plan) -> dict[str, list[str]]:
    """Sentences under `error`, `warning`, `no-effect` and `note`. A repeated one is said once."""
    alike: dict[tuple[str, str], list[Diagnostic]] = {}
    for found in plan.diagnostics:
        is_idle = found.code == NO_EFFECT and found.severity != "error"
        group: str = NO_EFFECT if is_idle else found.severity
        alike.setdefault((group, found.message), []).append(found)
    groups: dict[str, list[str]] = {"error": [], "warning": [], NO_EFFECT: [], "note": []}
    for (group, message), same in alike.items():
        subjects = [subject for subject in map(_subject, same) if subject]
        most = len(subjects) if group == "error" else 3
        groups[group].append(f"{some_of(subjects, most)}: {message}" if subjects else message)
    notable = (change for change in plan.changes if change.is_notable)
    explained = dict.fromkeys(text for change in notable for text in placeholders(change))
    groups["note"] += (f"In a name, {text}." for text in explained)
    return groups


def _subject(found: Diagnostic) -> str:
    where = "" if found.code == "skipped-file" else place(found.file, found.line)
    return f"{found.address} ({where})" if found.address and where else found.address or where


def fleet_rows(plan: Plan) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """A row for each machine group that is disturbed, with the reasons."""
    for rollout in plan.rollouts:
        outcome = "replaced" if rollout.certainty == "certain" else "may be replaced (provider)"
        group = rollout.topology_name or "control plane"
        cells = group, _number(rollout.machines), str(rollout.stage), outcome
        yield (f"{rollout.namespace}/{rollout.cluster}", *cells), list(map(str, rollout.reasons))
    for owner in plan.owners:
        for held in (group for group in owner.groups if group.fate in ("removed", "held")):
            cells = held.topology_name or "control plane", _number(held.machines), "", held.fate
            yield (_owner_name(owner), *cells), [held.note] if held.note else []


def spared(plan: Plan) -> Iterator[str]:
    """The Clusters and composites that the edit leaves alone, and why."""
    alike: dict[tuple[str, str | None], list[str]] = {}
    for owner in plan.owners:
        if owner.verdict in ("unaffected", "pinned", "paused"):
            alike.setdefault((owner.verdict, owner.note), []).append(_owner_name(owner))
    for (verdict, note), names in alike.items():
        label = "Not affected" if verdict == "unaffected" else f"Not affected ({verdict})"
        yield f"{label}: {some_of(names, 8)}. {capitalised(note or '')}".rstrip()


def _owner_name(owner: Owner) -> str:
    return f"{owner.namespace}/{owner.name}" if owner.namespace else owner.name


def _number(machines: int | None) -> str:
    return "?" if machines is None else f"{machines:,}"


def image_lines(plan: Plan) -> Iterator[str]:
    for image in plan.images:
        users = image.addresses
        where = users[0] if len(users) == 1 else count(len(users), "object")
        yield f"{image.before or '(new)'} -> {image.after or '(removed)'} in {where}"


def edits(plan: Plan) -> list[Edit]:
    found: dict[object, Edit] = {}
    for change in review_order(plan):
        if change.is_notable and not change.ignored:
            edit = found.setdefault(_signature(change), Edit(change))
            if edit.first is not change:
                edit.others.append(change)
    return list(found.values())


def _signature(change: Change) -> object:
    """Equal for changes that differ only in which object they are made to."""
    if not change.fields or change.action == "rejected":
        return change.address
    fields = [f for f in change.fields if f.path != ("metadata", "name")]
    values = [[f.op, or_null(f.before), or_null(f.after), f.ignored] for f in fields]
    details = {key: value for key, value in change.details.items() if key != "previous_name"}
    rest = canonical([values, details, change.error, change.conflicts])
    return change.kind, change.action, change.fidelity, tuple(f.path for f in fields), rest


def facts(change: Change) -> Iterator[str]:
    """What to say above a diff."""
    yield from (sentence for _, sentence in remarks(change))
    explained = [
        f for f in change.fields if any(c.patch or c.variable or c.old_version for c in f.because)
    ]
    for changed in explained[:_MOST_CAUSES]:
        verb = "came" if changed.because[0].old_version else "comes"
        yield f"{describe(changed.path)} {verb} from {'; '.join(map(str, changed.because))}."


def heading(change: Change) -> str:
    notes = [place(change.origin.file, change.origin.line)]
    if change.origin.owner:
        notes = [f"predicted for {change.origin.owner}"]
    if change.producer.is_kubernetes and change.action in ("update", "replace"):
        notes.append("spec changes" if change.has_spec_changes else "no spec changes")
    if change.fidelity in ("approximate", "unknown"):
        notes.append(change.fidelity)
    said = ", ".join(filter(None, notes))
    return f"{change.action} {change.address}" + (f" ({said})" if said else "")


def diff_lines(change: Change, most: int, width: int | None = None) -> list[str]:
    """A unified diff. One of a whole new or deleted object stops after `most` lines.

    If lines will be cut at `width`, an edited one skips ahead to where its sides differ.
    """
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
            if sign != " " and row.before and row.after:
                skipped = _alike_start(row.before.text, row.after.text, width)
                text = _with_visible_end(f"... {text[skipped:]}" if skipped else text)
            lines.append(f"{sign} {text}")
    if not change.fields and len(lines) > most:
        return [*lines[:most], f"  ... {count(len(lines) - most, 'more line')}"]
    return lines


def _is_in(line: "Line | None", places: set[Path | None]) -> bool:
    return line is None or any(line.at[: end + 1] in places for end in range(len(line.at)))


def _alike_start(old: str, new: str, width: int | None) -> int:
    if width is None or max(len(old), len(new)) < width - len("+ "):
        return 0
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    alike = next(differing, min(len(old), len(new)))
    return alike - width // 4 if alike > width // 2 else 0


def _with_visible_end(text: str) -> str:
    """Blanks at the end of a line may be all that changed."""
    bare = text.rstrip()
    return bare + "\u2423" * (len(text) - len(bare))
