"""Where a plan's review stands.

It is worked out from the decisions each time and never stored, so it cannot lag behind the
clock, a stricter policy or a reviewer who has left.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

from django.db.models import prefetch_related_objects
from django.utils import timezone

from dashboard.accounts.models import User
from dashboard.core.jobs.models import Status
from dashboard.plans.models import Plan
from dashboard.reviews import policy
from dashboard.reviews.models import Decision, Review

State: TypeAlias = Literal["pending", "approved", "rejected", "superseded", "expired"]


@dataclass(frozen=True)
class Standing:
    state: State
    required: int
    # Every decision made, whether or not it still counts.
    reviews: Sequence[Review] = ()
    # The approvals that count now, one for each reviewer.
    approvals: Sequence[Review] = ()
    # The latest override, also once it has expired: the mark stays.
    override: Review | None = None
    # Set while the state is "approved".
    basis: Literal["reviews", "override", "waiver"] | None = None
    expires_at: datetime | None = None

    @property
    def rejection(self) -> Review | None:
        return next((r for r in self.reviews if r.decision == Decision.REJECT), None)

    def is_approved_by(self, user: User) -> bool:
        return any(review.reviewer_id == user.pk for review in self.approvals)

    def authority(self) -> dict[str, Any]:
        """On whose word the plan is approved, for the audit log and for pipelines."""
        override = self.override if self.basis == "override" else None
        return {
            "basis": self.basis,
            "required_approvals": self.required,
            "approved_by": [review.reviewer.username for review in self.approvals],
            "override": override and {"by": override.reviewer.username, "reason": override.comment},
        }


def standing_of(plan: Plan) -> Standing:
    return standings([plan])[plan.pk]


def standings(plans: Iterable[Plan]) -> dict[int, Standing]:
    """By plan id, in a fixed number of queries."""
    plans = list(plans)
    prefetch_related_objects(plans, "target__visible_to", "target__approver_groups")
    reviews = defaultdict(list)
    decisions = Review.objects.filter(plan__in=plans).select_related("reviewer")
    for review in decisions.prefetch_related("reviewer__groups"):
        reviews[review.plan_id].append(review)
    revised = set(Plan.objects.filter(supersedes__in=plans).values_list("supersedes", flat=True))
    return {plan.pk: _standing(plan, reviews[plan.pk], plan.pk in revised) for plan in plans}


def _standing(plan: Plan, reviews: list[Review], is_superseded: bool) -> Standing:
    required = policy.required_approvals(plan)
    override = next((r for r in reversed(reviews) if r.decision == Decision.OVERRIDE), None)
    if is_superseded:
        return Standing("superseded", required, reviews, override=override)
    if any(review.decision == Decision.REJECT for review in reviews):
        return Standing("rejected", required, reviews, override=override)
    if plan.status != Status.DONE or plan.finished_at is None:
        return Standing("pending", required)

    now, given = timezone.now(), _approvals(plan, reviews)
    valid = [review for review in given if _end(plan, review) > now]
    # When each way of being approved runs out, the ordinary way first.
    ends: dict[Literal["reviews", "override", "waiver"], datetime] = {}
    if required == 0:
        ends["waiver"] = plan.finished_at + policy.waiver_lifetime(plan)
    if len(given) >= max(required, 1):
        ends["reviews"] = sorted(_end(plan, review) for review in given)[-max(required, 1)]
    if override and override.digest == plan.digest and override.reviewer.is_admin:
        ends["override"] = _end(plan, override)
    for basis in ("reviews", "waiver", "override"):
        if ends.get(basis, now) > now:
            return Standing("approved", required, reviews, valid, override, basis, ends[basis])
    return Standing("expired" if ends else "pending", required, reviews, valid, override)


def _approvals(plan: Plan, reviews: list[Review]) -> list[Review]:
    """The latest approval of each reviewer who is still entitled to give one."""
    latest = {
        review.reviewer_id: review
        for review in reviews
        if review.decision == Decision.APPROVE
        and review.digest == plan.digest
        and policy.why_not_reviewer(review.reviewer, plan) is None
    }
    return list(latest.values())


def _end(plan: Plan, review: Review) -> datetime:
    """Shortening a target's approvals takes effect at once. Lengthening them revives none."""
    return min(review.expires_at, review.created_at + policy.lifetime(plan))
