"""Lists plans by state and risk, and lists the plans that wait for one user's review."""

from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Final, Literal, TypeAlias

from django.db.models import Q, QuerySet, prefetch_related_objects
from django.utils import timezone

from dashboard.accounts.models import User
from dashboard.core.jobs.models import UNFINISHED, Status
from dashboard.core.paging import Page, paginate
from dashboard.plans.models import ApplyState, Plan
from dashboard.plans.services import visible_plans
from dashboard.reviews.models import Decision, Review
from dashboard.reviews.policy import why_not_reviewer
from dashboard.reviews.standing import Standing, standings
from dashboard.reviews.states import State, needs_review, state_of
from dashboard.targets.models import Target

RiskFilter: TypeAlias = Literal["critical", "high", "medium", "low", "none"]

# How long a plan stays in the inbox after it finished, or after an approval of it expired.
RECENT: Final = timedelta(days=30)
# A state is worked out for each plan, so one request looks at no more than these batches. The
# first usually fills the page.
_BATCHES: Final = (200, 800)
_OPEN: Final = Q(status=Status.DONE, superseded_by=None, applied_at=None)


def filter_plans(
    plans: QuerySet[Plan],
    states: Collection[State],
    risks: Collection[RiskFilter],
    cursor: str | None,
    limit: int,
) -> Page[Plan]:
    """Return a page of the plans in any of the states and at any of the risks, newest first."""
    if risks:
        levels = ["" if risk == "none" else risk for risk in risks]
        plans = plans.filter(status=Status.DONE, risk__in=levels)
    if not states:
        return paginate(plans, "-pk", cursor, limit)
    candidates = plans.filter(Q(*map(_may_be_in, states), _connector=Q.OR))
    return _page_where(candidates, lambda *pair: state_of(*pair) in states, cursor, limit)


def awaiting_review(user: User, cursor: str | None, limit: int) -> Page[Plan]:
    """Return a page of the plans that need an approval which the user can give, newest first."""
    if not user.can_approve:
        return Page([], None)
    candidates = _recently_open(visible_plans(user)).exclude(author=user)
    prefetch_related_objects([user], "groups")

    def is_waiting(plan: Plan, standing: Standing) -> bool:
        is_barred = why_not_reviewer(user, plan) or standing.why_not_approver(user)
        is_needed = needs_review(plan, standing) and standing.is_helped_by(user, plan)
        return is_needed and not (is_barred or standing.is_approved_by(user))

    return _page_where(candidates, is_waiting, cursor, limit)


def waiting_on_target(target: Target, cursor: str | None, limit: int) -> Page[Plan]:
    """Return a page of the target's plans that wait for anybody's review, newest first."""
    plans = Plan.objects.for_review().filter(target=target).select_related("author", "target")
    return _page_where(_recently_open(plans), needs_review, cursor, limit)


def _recently_open(plans: QuerySet[Plan]) -> QuerySet[Plan]:
    cutoff = timezone.now() - RECENT
    approved_lately = Review.objects.filter(expires_at__gt=cutoff).values("plan")
    plans = plans.filter(_OPEN, Q(finished_at__gt=cutoff) | Q(pk__in=approved_lately), closed="")
    return plans.exclude(reviews__decision=Decision.REJECT)


def _may_be_in(state: State) -> Q:
    """Narrow the search in the database. Only `state_of` can tell which plans are in the state."""
    if state in ApplyState.values:
        return Q(apply_state=state.value)
    rejected_inputs = Review.objects.filter(decision=Decision.REJECT).values("plan__intent_digest")
    return {
        State.PLANNING: Q(status__in=UNFINISHED),
        State.FAILED: Q(status=Status.FAILED),
        State.SUPERSEDED: Q(superseded_by__isnull=False),
        State.REJECTED: _OPEN & Q(intent_digest__in=rejected_inputs),
    }.get(state, _OPEN)


def _page_where(
    candidates: QuerySet[Plan],
    is_wanted: Callable[[Plan, Standing], bool],
    cursor: str | None,
    limit: int,
) -> Page[Plan]:
    """Return the wanted plans. A page that is short or empty can still have a next page."""
    wanted: list[Plan] = []
    for size in _BATCHES:
        batch = paginate(candidates, "-pk", cursor, size)
        found = standings(batch.items)
        wanted += [plan for plan in batch.items if is_wanted(plan, found[plan.pk])]
        if len(wanted) > limit:
            return Page(wanted[:limit], str(wanted[limit - 1].pk))
        if (cursor := batch.cursor) is None:
            break
    return Page(wanted, cursor)
