"""Sentences for the reviewer, each with the objects that it is about."""

from collections.abc import Iterable
from typing import TypedDict

from diffs.model.diagnostic import NO_EFFECT, Diagnostic
from diffs.model.errors import place
from diffs.model.plan import Plan
from diffs.report.overview.listing import Lister, Listing, Ref, clip, grouped


class Finding(TypedDict):
    tone: str
    label: str
    message: str
    place: str
    refs: Listing[Ref]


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
    found = []
    for (_, message), alike in grouped(diagnostics, lambda d: (d.code, d.message)).items():
        places = {place(d.file, d.line) for d in alike}
        found.append(
            Finding(
                tone=_tone(alike[0]),
                label=_label(alike[0]),
                message=clip(message),
                place=places.pop() if len(places) == 1 else "",
                refs=lister.refs(d.address for d in alike),
            )
        )
    return lister.listing("findings", found, first)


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
