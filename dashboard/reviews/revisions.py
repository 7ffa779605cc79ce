"""How a revision differs from the one that a reviewer saw."""

from collections.abc import Iterator
from itertools import islice

from dashboard.accounts.models import User
from dashboard.core.errors import NotFoundError
from dashboard.core.jobs.models import Status
from dashboard.plans.models import Plan
from dashboard.plans.results import stored_changes
from dashboard.plans.services import require_result
from dashboard.reviews.differences import MOST_SHOWN, Difference, differences

_MOST_ANCESTORS = 50


def last_seen(user: User, plan: Plan) -> tuple[Plan, bool] | None:
    """The latest earlier revision that the user reviewed or commented on, and True.

    Failing that, the latest that has a result, and False.
    """
    finished = [p for p in islice(_ancestors(plan), _MOST_ANCESTORS) if p.status == Status.DONE]
    if not finished:
        return None
    seen = {
        *user.reviews.filter(plan__in=finished).values_list("plan", flat=True),
        *user.comments.filter(plan__in=finished).values_list("plan", flat=True),
    }
    return next(((p, True) for p in finished if p.pk in seen), (finished[0], False))


def compare_revisions(user: User, plan: Plan) -> tuple[Plan, list[Difference]]:
    """The earlier revision, and up to one more difference than is shown."""
    earlier = last_seen(user, plan)
    if earlier is None:
        raise NotFoundError("This plan has no earlier revision to compare with.")
    require_result(plan)
    found = differences(stored_changes(earlier[0]), stored_changes(plan))
    return earlier[0], list(islice(found, MOST_SHOWN + 1))


def _ancestors(plan: Plan) -> Iterator[Plan]:
    while plan.supersedes:
        plan = plan.supersedes
        yield plan
