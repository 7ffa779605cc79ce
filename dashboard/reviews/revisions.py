"""Compares a revision's options, changes and diagnostics with those that a reviewer last saw."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, islice

import orjson

from dashboard.accounts.models import User
from dashboard.core.errors import NotFoundError
from dashboard.core.jobs.models import Status
from dashboard.plans.models import Plan
from dashboard.plans.requests import Options
from dashboard.plans.results import stored_changes, stored_json
from dashboard.plans.services import require_result
from dashboard.reviews.differences import MOST_SHOWN, Difference, differences
from diffs.model.wording import count

_MOST_REVISIONS = 50


def last_seen(user: User, plan: Plan) -> tuple[Plan, bool] | None:
    """Return the latest earlier revision that the user reviewed or commented on, and True.

    If there is none, return the latest earlier revision that has a result, and False.
    """
    earlier = plan.revisions().filter(pk__lt=plan.pk, status=Status.DONE, erased_at=None)
    finished = list(earlier[:_MOST_REVISIONS])
    if not finished:
        return None
    seen = {
        *user.reviews.filter(plan__in=finished).values_list("plan", flat=True),
        *user.comments.filter(plan__in=finished).values_list("plan", flat=True),
    }
    return next(((p, True) for p in finished if p.pk in seen), (finished[0], False))


def compare_revisions(user: User, plan: Plan) -> tuple[Plan, list[Difference]]:
    """Return the earlier revision, and up to one more difference than is shown."""
    seen = last_seen(user, plan)
    if seen is None:
        raise NotFoundError("This plan has no earlier revision to compare with.")
    require_result(plan)
    earlier = seen[0]
    found = chain(
        _in_options(earlier, plan),
        differences(stored_changes(earlier), stored_changes(plan)),
        _in_diagnostics(earlier, plan),
    )
    return earlier, list(islice(found, MOST_SHOWN + 1))


def _in_options(earlier: Plan, later: Plan) -> Iterator[Difference]:
    old = _options(earlier)
    for name, value in _options(later).items():
        if value != old[name]:
            yield Difference("", f"The {name} was {old[name]}, and is now {value}.", kind="option")
    if earlier.ignore_rules != later.ignore_rules:
        yield Difference("", "The ignore rules differ.", kind="option")
    if earlier.rules != later.rules:
        yield Difference("", "The team's rules differ.", kind="option")


def _options(plan: Plan) -> dict[str, str]:
    """Describe what a plan was compared with, and each option as it took effect."""
    snapshot = "the target's snapshot" if plan.uses_target_baseline else "an uploaded snapshot"
    baselines = {"base": "the old version", "snapshot": snapshot, "live": "the live cluster"}
    described = {
        "baseline": baselines.get(plan.basis["baseline"], "empty"),
        "old version": "given" if plan.uploads.filter(side="base").exists() else "left out",
    }
    for name, value in asdict(Options(**plan.options)).items():
        if name not in ("ignore", "rules"):
            described[f"option {name.replace('_', '-')}"] = _shown(plan.basis.get(name, value))
    return described


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return f"“{value}”" if value else "not set"


def _in_diagnostics(earlier: Plan, later: Plan) -> Iterator[Difference]:
    old, new = _diagnostics(earlier), _diagnostics(later)
    for severity, address, message in sorted(new - old):
        yield Difference(address, f"New {severity}: {message}", kind="diagnostic")
    if gone := Counter(severity for severity, _, _ in old - new):
        counts = " and ".join(count(number, severity) for severity, number in sorted(gone.items()))
        yield Difference("", f"No longer reported: {counts}.", kind="diagnostic")


def _diagnostics(plan: Plan) -> set[tuple[str, str, str]]:
    found = (d for d in orjson.loads(stored_json(plan))["diagnostics"] if d["severity"] != "note")
    return {(d["severity"], d["address"] or "", d["message"]) for d in found}
