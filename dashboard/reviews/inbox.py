"""The plans that await one user's review."""

from datetime import timedelta

from django.db.models import prefetch_related_objects
from django.utils import timezone

from dashboard.accounts.models import User
from dashboard.core.jobs.models import Status
from dashboard.core.paging import Page, paginate
from dashboard.plans.models import Plan
from dashboard.plans.services import visible_plans
from dashboard.reviews.models import Decision
from dashboard.reviews.policy import why_not_reviewer
from dashboard.reviews.standing import standings

# Whether a plan is pending is worked out in Python, so the search needs an end.
RECENT = timedelta(days=30)


def awaiting_review(user: User, cursor: str | None, limit: int) -> Page[Plan]:
    """Newest first."""
    if not user.can_approve:
        return Page([], None)
    candidates = (
        visible_plans(user)
        .filter(status=Status.DONE, finished_at__gt=timezone.now() - RECENT, superseded_by=None)
        .filter(applied_at=None)
        .exclude(author=user)
        .exclude(reviews__decision=Decision.REJECT)
        .prefetch_related("target__visible_to", "target__approver_groups")
    )
    prefetch_related_objects([user], "groups")
    waiting: list[Plan] = []
    while len(waiting) <= limit:
        page = paginate(candidates, "-pk", cursor, 200)
        found = standings(page.items)
        waiting += [
            plan
            for plan in page.items
            if found[plan.pk].state == "pending"
            and not found[plan.pk].is_approved_by(user)
            and why_not_reviewer(user, plan) is None
        ]
        if (cursor := page.cursor) is None:
            break
    return Page(waiting[:limit], str(waiting[limit - 1].pk) if len(waiting) > limit else None)
