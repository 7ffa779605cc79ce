"""Decides whether a plan is approved. The pages, the gate and apply all ask `standings`.

The answer is worked out from the decisions each time and never stored, so it cannot lag behind
the clock, a stricter policy or a reviewer who has left.

A rejection belongs to the input: the same objects for the same target. It closes every plan of
that input that had finished by then. A later plan of the input shows the rejection, and only
reviewers' approvals can pass that plan; a waiver or an override cannot.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, TypeAlias

from django.db.models import Q, prefetch_related_objects
from django.utils import timezone

from dashboard.accounts.models import User
from dashboard.audit.rekeying import digest_key_changed_at
from dashboard.core.jobs.models import Status
from dashboard.plans.models import ChangeRow, Plan
from dashboard.reviews import policy
from dashboard.reviews.models import Decision, Review

ReviewState: TypeAlias = Literal["pending", "approved", "rejected", "superseded", "expired"]
Basis: TypeAlias = Literal["reviews", "override", "waiver"]

OLD_KEY = "The server's digest key has changed since this plan was made. Plan again."
ERASED = "An admin has erased the plan's content. Submit a new plan."


@dataclass(frozen=True)
class Standing:
    state: ReviewState
    required: int
    # Why the gate and apply refuse the plan, as a sentence. Empty while it is approved.
    refusal: str = ""
    # Every decision on this plan, whether or not it still counts.
    reviews: Sequence[Review] = ()
    # The approvals that count now, one for each reviewer.
    approvals: Sequence[Review] = ()
    # The latest override, also once it has expired: the mark stays.
    override: Review | None = None
    # The rejection that closed this plan, or an earlier one of its input that still stands.
    rejection: Review | None = None
    # Why no approval can make this plan usable, so that it must be planned again.
    outdated: str = ""
    # From `policy.submitters`.
    submitters: Mapping[int, datetime] = field(default_factory=dict)
    # Set while the state is "approved".
    basis: Basis | None = None
    expires_at: datetime | None = None

    @property
    def missing(self) -> int:
        return max(self.required, 1) - len(self.approvals)

    @property
    def approvers(self) -> list[str]:
        return [review.reviewer.username for review in self.approvals]

    def is_approved_by(self, user: User) -> bool:
        return any(review.reviewer_id == user.pk for review in self.approvals)

    def why_not_approver(self, user: User) -> str | None:
        """Say why a user who may review the plan still cannot approve it, or return None."""
        if user.pk in self.submitters:
            return (
                "You submitted this input or an earlier revision of it, so you cannot approve it."
            )
        return None

    def authority(self) -> dict[str, Any]:
        """Say on whose word the plan is approved, for the audit log and for pipelines."""
        override = self.override if self.basis == "override" else None
        return {
            "basis": self.basis,
            "required_approvals": self.required,
            "approved_by": self.approvers,
            "override": override and {"by": override.reviewer.username, "reason": override.comment},
        }


def standing_of(plan: Plan) -> Standing:
    return standings([plan])[plan.pk]


def standings(plans: Iterable[Plan]) -> dict[int, Standing]:
    """Return the standing of each plan by its id.

    This takes a fixed number of queries, and one more for each valid "no changes" waiver.
    """
    plans = list(plans)
    prefetch_related_objects(plans, "target__visible_to", "target__approver_groups")
    inputs, key_changed_at = _load_inputs(plans), digest_key_changed_at()
    return {
        plan.pk: _standing(plan, inputs[plan.target_id, plan.intent_digest], key_changed_at)
        for plan in plans
    }


@dataclass
class _Input:
    """Holds what is known of one input for one target, across all its plans."""

    # Oldest first.
    reviews: list[Review] = field(default_factory=list)
    submitters: dict[int, datetime] = field(default_factory=dict)

    def closing_rejection(self, plan: Plan) -> Review | None:
        """Return the plan's own rejection, or else the first that came after it had finished."""
        assert plan.finished_at is not None
        rejections = [review for review in self.reviews if review.decision == Decision.REJECT]
        # Going by the order of decisions too makes this hold when machines' clocks disagree.
        first = next((review.pk for review in self.reviews if review.plan_id == plan.pk), None)
        later = [
            r for r in rejections if r.created_at >= plan.finished_at or (first and r.pk >= first)
        ]
        return min(later, key=lambda review: review.plan_id != plan.pk, default=None)

    def unanswered_rejection(self) -> Review | None:
        """Return the latest rejection, unless reviewers have approved the input since."""
        latest = next((r for r in reversed(self.reviews) if r.decision == Decision.REJECT), None)
        if latest is None:
            return None
        for plan in {review.plan for review in self.reviews if review.pk > latest.pk}:
            is_approved = len(self.approvals(plan)) >= max(policy.required_approvals(plan), 1)
            if is_approved and not self.closing_rejection(plan):
                return None
        return latest

    def approvals(self, plan: Plan) -> list[Review]:
        """Return the latest approval of each reviewer who is still entitled to give one."""
        latest = {
            review.reviewer_id: review
            for review in self.reviews
            if review.plan_id == plan.pk
            and review.decision == Decision.APPROVE
            and review.digest == plan.digest
            and policy.why_not_reviewer(review.reviewer, plan) is None
            # Submitting the same files later does not undo an approval that was fair when given.
            and review.created_at <= self.submitters.get(review.reviewer_id, review.created_at)
        }
        return list(latest.values())


def _load_inputs(plans: list[Plan]) -> Mapping[tuple[int | None, str], _Input]:
    inputs: dict[tuple[int | None, str], _Input] = defaultdict(_Input)
    targets = {plan.target_id: plan.target for plan in plans}
    alike = Plan.objects.filter(
        Q(target__in=targets.keys() - {None}) | Q(target=None),
        status=Status.DONE,
        intent_digest__in={plan.intent_digest for plan in plans},
    )
    by_input = defaultdict(list)
    for plan in alike.only("target", "intent_digest", "author", "co_authors", "created_at"):
        by_input[plan.target_id, plan.intent_digest].append(plan)
    for key, found in by_input.items():
        inputs[key].submitters = policy.submitters(found)
    reviews = Review.objects.filter(plan__in=alike).select_related("reviewer", "plan")
    for review in reviews.prefetch_related("reviewer__groups"):
        review.plan.target = targets.get(review.plan.target_id)  # Its groups are loaded.
        inputs[review.plan.target_id, review.plan.intent_digest].reviews.append(review)
    return inputs


def _standing(plan: Plan, known: _Input, key_changed_at: datetime | None) -> Standing:
    reviews = [review for review in known.reviews if review.plan_id == plan.pk]
    standing = Standing(
        "pending",
        policy.required_approvals(plan),
        "The plan is not approved.",
        reviews,
        override=next((r for r in reversed(reviews) if r.decision == Decision.OVERRIDE), None),
        submitters=known.submitters,
    )
    is_done = plan.status == Status.DONE
    rejection = known.closing_rejection(plan) if is_done else None
    if plan.superseded_by:
        refusal = f"The plan was superseded by a newer revision, plan {plan.superseded_by}."
        return replace(standing, state="superseded", refusal=refusal, rejection=rejection)
    if rejection:
        is_own = rejection.plan_id == plan.pk
        refusal = "The plan was rejected." if is_own else _rejected_elsewhere(rejection)
        return replace(standing, state="rejected", refusal=refusal, rejection=rejection)
    if not is_done:
        return standing
    if rejection := known.unanswered_rejection():
        refusal = f"{standing.refusal} {_rejected_elsewhere(rejection)}"
        required = max(standing.required, 1)
        standing = replace(standing, required=required, refusal=refusal, rejection=rejection)
    standing = _count_approvals(plan, standing, known.approvals(plan))
    if outdated := _why_outdated(plan, key_changed_at):
        state: ReviewState = "pending" if standing.state == "pending" else "expired"
        standing = replace(standing, state=state, basis=None, expires_at=None)
        return replace(standing, refusal=outdated, outdated=outdated)
    return standing


def _rejected_elsewhere(rejection: Review) -> str:
    return f"The same input was rejected by {rejection.reviewer} in plan {rejection.plan_id}."


def _count_approvals(plan: Plan, standing: Standing, given: list[Review]) -> Standing:
    assert plan.finished_at is not None
    now, override, needed = timezone.now(), standing.override, max(standing.required, 1)
    standing = replace(standing, approvals=[review for review in given if _end(plan, review) > now])
    # When each way of being approved runs out, the ordinary way first.
    ends: dict[Basis, datetime] = {}
    if len(given) >= needed:
        ends["reviews"] = sorted(_end(plan, review) for review in given)[-needed]
    if standing.required == 0:
        ends["waiver"] = plan.finished_at + policy.waiver_lifetime(plan)
    is_overridden = override and override.digest == plan.digest and override.reviewer.is_admin
    if override and is_overridden and not standing.rejection:
        ends["override"] = _end(plan, override)
    refusal = "The plan's approval has expired."
    for basis in (basis for basis, end in ends.items() if end > now):
        if basis == "waiver" and (reason := _why_waiver_ended(plan)):
            refusal = f"The plan showed no changes, but {reason} since. Plan again."
            continue
        return replace(standing, state="approved", refusal="", basis=basis, expires_at=ends[basis])
    return replace(standing, state="expired", refusal=refusal) if ends else standing


def _end(plan: Plan, review: Review) -> datetime:
    """Return when a decision runs out. Raising the target's `approval_hours` revives none."""
    return min(review.expires_at, review.created_at + policy.lifetime(plan))


def _why_outdated(plan: Plan, key_changed_at: datetime | None) -> str:
    if plan.erased_at:
        return ERASED
    if plan.target is None:
        return ""
    if plan.uses_target_baseline and plan.created_at < plan.target.server_changed_at:
        cluster = f"the cluster that {plan.target} now points to"
        return f"The plan was not compared with {cluster}. Plan again."
    # Its input now has another digest, so a later rejection of that input could not be found.
    return OLD_KEY if key_changed_at and plan.created_at <= key_changed_at else ""


def _why_waiver_ended(plan: Plan) -> str | None:
    """Say what has changed under a "no changes" plan, which could now be an unreviewed rollback."""
    target = plan.target
    if target is None or not policy.is_waived(plan):
        return None
    if target.snapshot_at and plan.created_at < target.snapshot_at:
        return "the snapshot has been replaced"
    approved_since = Q(
        reviews__created_at__gt=plan.created_at,
        reviews__decision__in=[Decision.APPROVE, Decision.OVERRIDE],
    )
    later = Plan.objects.filter(approved_since | Q(applied_at__gt=plan.created_at), target=target)
    if later.filter(has_changes=True).exclude(erased_at=None).exists():
        return "an erased plan, which may have changed its objects, has been approved or applied"
    edits = ChangeRow.objects.filter(plan__in=later).exclude(action="unchanged")
    if edits.filter(address_key__in=plan.changes.values("address_key")).exists():
        return "a change to its objects has been approved or applied"
    return None
