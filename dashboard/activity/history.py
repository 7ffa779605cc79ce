"""Follows one object through a target's plans."""

from typing import Final, NamedTuple

from django.db.models import Exists, Max, OuterRef

from dashboard.core.fields import storable
from dashboard.core.jobs.models import Status
from dashboard.core.paging import Page, paginate
from dashboard.plans.models import ChangeRow, Plan, PlanQuerySet
from dashboard.reviews.standing import Standing, standings
from dashboard.reviews.states import State, state_of
from dashboard.targets.models import Target
from diffs.model.values import Object

# A search reads every row of the plans that it covers. A whole address is found by an index.
SEARCHED_PLANS: Final = 200
MOST_FOUND: Final = 50


class Entry(NamedTuple):
    plan: Plan
    standing: Standing
    state: State
    # As in the plan's JSON.
    change: Object


def object_history(
    target: Target, address: str, cursor: str | None, limit: int
) -> tuple[Page[Plan], list[Entry]]:
    """Return a page of the plans that change the object, newest first."""
    rows = ChangeRow.objects.filter(address_key=ChangeRow.key_of(address))
    rows = rows.exclude(action="unchanged")
    changing = _finished(target).filter(Exists(rows.filter(plan=OuterRef("pk"))))
    page = paginate(changing.select_related("author", "target"), "-pk", cursor, limit)
    changes = dict(rows.filter(plan__in=page.items).values_list("plan", "data"))
    found = standings(page.items)
    return page, [
        Entry(plan, found[plan.pk], state_of(plan, found[plan.pk]), changes[plan.pk])
        for plan in page.items
        if plan.pk in changes  # Unless it was erased a moment ago.
    ]


def find_addresses(target: Target, text: str) -> list[str]:
    """Return the objects that recent plans change and that have every word in their address."""
    recent = _finished(target).order_by("-pk").values("pk")[:SEARCHED_PLANS]
    rows = ChangeRow.objects.filter(plan__in=recent).exclude(action="unchanged")
    for word in storable(text)[:500].split()[:10]:
        rows = rows.filter(address__icontains=word)
    latest_first = (
        rows.values("address").annotate(latest=Max("plan")).order_by("-latest", "address")
    )
    return [row["address"] for row in latest_first[:MOST_FOUND]]


def _finished(target: Target) -> PlanQuerySet:
    return Plan.objects.for_review().filter(target=target, status=Status.DONE)
