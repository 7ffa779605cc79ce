"""List risks, diagnostics and drift as sentences, each with the objects that it is about."""

from collections.abc import Iterable, Sequence
from typing import Final, TypedDict

from diffs.model.change import Change
from diffs.model.diagnostic import NO_EFFECT, Diagnostic
from diffs.model.errors import place
from diffs.model.plan import Plan
from diffs.model.review import Level
from diffs.model.sources import RemoteSource
from diffs.model.values import dig
from diffs.report.overview.edits import Edit, edit_of
from diffs.report.overview.listing import Lister, Listing, Ref, clip, grouped

RISK_TONES: Final[dict[Level, str]] = {
    "critical": "danger solid",
    "high": "danger",
    "medium": "warning",
    "low": "neutral",
}


class Finding(TypedDict):
    tone: str
    label: str
    message: str
    place: str
    refs: Listing[Ref]
    edits: Listing[Edit]


def risks(plan: Plan, lister: Lister) -> Listing[Finding]:
    found = [
        _finding(
            lister, RISK_TONES[risk.level], risk.level, risk.message, risk.addresses, risk.place
        )
        for risk in plan.risks
        if risk.rule != NO_EFFECT  # The section "No effect" lists these, with their reasons.
    ]
    return lister.listing("findings", found, 8)


def pending(plan: Plan, lister: Lister) -> Listing[Finding]:
    waiting = (change for change in plan.changes if "pending" in change.details)
    found = [
        _finding(lister, "info", "pending", reason, [change.address for change in alike])
        for reason, alike in grouped(waiting, lambda c: str(c.details["pending"])).items()
    ]
    return lister.listing("findings", found, 4)


def moves_and_imports(plan: Plan, lister: Lister) -> Listing[Finding]:
    found = []
    for change in plan.changes:
        address = change.address
        if previous := change.details.get("previous_address"):
            found.append(
                _finding(lister, "info", "moved", f"{previous} becomes {address}.", [address])
            )
        if "importing" in change.details:
            source = dig(change.details, "importing", "id")
            message = f"{address} is imported" + (f" from {source}." if source else ".")
            found.append(_finding(lister, "info", "import", message, [address]))
    return lister.listing("findings", found, 4)


def sources(plan: Plan, lister: Lister) -> Listing[Finding]:
    def finding(source: RemoteSource) -> Finding:
        label = "floating" if source.floating else "pinned"
        label = "stand-in" if source.origin == "stand-in" else label
        return _finding(
            lister, "neutral" if label == "pinned" else "warning", label, str(source), []
        )

    return lister.listing("findings", list(map(finding, plan.sources)), 8)


def drift(plan: Plan, lister: Lister) -> Listing[Finding]:
    def finding(change: Change) -> Finding:
        what = "deleted" if change.action == "delete" else "changed"
        planned = [change.address] if change.address in lister.changes else []
        edits = [edit_of(field) for field in change.fields]
        message = f"{change.address} was {what} outside Terraform."
        return _finding(lister, "warning", what, message, planned, edits=edits)

    return lister.listing("findings", [finding(change) for change in plan.drift], 4)


def blockers(plan: Plan, lister: Lister) -> Listing[Finding]:
    errors = [d for d in plan.diagnostics if d.severity == "error"]
    return _findings(sorted(errors, key=lambda d: d.is_unknown), lister, 6)


def no_effect(plan: Plan, lister: Lister) -> Listing[Finding]:
    idle = (d for d in plan.diagnostics if d.code == NO_EFFECT and d.severity != "error")
    return _findings(idle, lister, 4)


def notices(plan: Plan, severity: str, lister: Lister) -> Listing[Finding]:
    chosen = (d for d in plan.diagnostics if d.severity == severity and d.code != NO_EFFECT)
    return _findings(chosen, lister, 4)


def _findings(diagnostics: Iterable[Diagnostic], lister: Lister, first: int) -> Listing[Finding]:
    def key(found: Diagnostic) -> tuple[str, str, str]:
        """Without an object, only its place tells a diagnostic from others of the same words."""
        return found.code, found.message, "" if found.address else place(found.file, found.line)

    found = []
    for (_, message, _), alike in grouped(diagnostics, key).items():
        places = {place(d.file, d.line) for d in alike}
        where = places.pop() if len(places) == 1 else ""
        addresses = [d.address for d in alike]
        found.append(_finding(lister, _tone(alike[0]), _label(alike[0]), message, addresses, where))
    return lister.listing("findings", found, first)


def _finding(
    lister: Lister,
    tone: str,
    label: str,
    message: str,
    addresses: Iterable[str | None],
    where: str = "",
    edits: Sequence[Edit] = (),
) -> Finding:
    return Finding(
        tone=tone,
        label=label,
        message=clip(message),
        place=where,
        refs=lister.refs(addresses),
        edits=lister.listing("edits", edits, 4),
    )


def _tone(diagnostic: Diagnostic) -> str:
    if diagnostic.is_unknown:
        return "warning"
    return {"error": "danger", "warning": "warning", "note": "neutral"}[diagnostic.severity]


def _label(diagnostic: Diagnostic) -> str:
    if diagnostic.is_unknown:
        return "unknown"
    if diagnostic.code in ("rejected", "conflict", NO_EFFECT):
        return diagnostic.code.replace("-", " ")
    return diagnostic.severity
