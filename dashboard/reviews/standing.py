"""Decides whether a plan is approved. The pages, the gate and apply all ask `standings`.

The answer is worked out from the decisions each time and never stored, so it cannot lag behind
the clock, a stricter policy or a reviewer who has left.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, TypeAlias

from django.db.models import prefetch_related_objects
from django.utils import timezone

from dashboard.accounts.models import User
from dashboard.audit.rekeying import digest_key_changed_at
from dashboard.core.jobs.models import Status
from dashboard.plans.models import Closed, Plan
from dashboard.reviews import policy
from dashboard.reviews.models import Decision, Review
from dashboard.reviews.same_input import InputRecord, load_records
from dashboard.reviews.waivers import ended_waivers
from dashboard.targets.models import Target
from dashboard.targets.rule_results import StoredResult

ReviewState: TypeAlias = Literal["pending", "approved", "rejected", "superseded", "expired"]
Basis: TypeAlias = Literal["reviews", "override", "waiver"]

OLD_KEY = "The server's digest key has changed since this plan was made. Plan again."
ERASED = "An admin has erased the plan's content. Submit a new plan."
NOT_FOR_REVIEW = "A drift check only reports. It cannot be approved or applied."
RECHECKING = "The target's rules have changed, and the plan is being checked against them."


@dataclass(frozen=True)
class Standing:
    state: ReviewState
    # The target's own number, or the largest that a rule asks for.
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
    submitters: Mapping[int | str, datetime] = field(default_factory=dict)
    # How many approvals the target's usual approvers have yet to give.
    missing_usual: int = 0
    # Each rule that asks for a group, with the members of that group whose approvals count now.
    asks: Sequence[tuple[StoredResult, list[str]]] = ()
    # Which rule stops the plan, as a sentence. No approval or override can lift it.
    denial: str = ""
    # An earlier plan of the same input that a rule denied.
    denied_before: int | None = None
    # The target's rules have changed, and a job has yet to run them over the plan.
    is_rechecking: bool = False
    # Set while the state is "approved".
    basis: Basis | None = None
    expires_at: datetime | None = None

    @property
    def missing(self) -> int:
        """Return the fewest further approvals that could pass the plan."""
        return max([self.missing_usual, *self.missing_groups.values()])

    @property
    def missing_groups(self) -> dict[str, int]:
        missing: dict[str, int] = {}
        for ask, given in self.asks:
            group, number = str(ask["group"]), (ask["approvals"] or 1) - len(given)
            if number > missing.get(group, 0):
                missing[group] = number
        return missing

    def is_helped_by(self, user: User, plan: Plan) -> bool:
        """Tell whether an approval by this user would be one of those that are missing."""
        is_usual = self.missing_usual > 0 and policy.is_usual_approver(user, plan)
        return is_usual or any(policy.is_in(user, group) for group in self.missing_groups)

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
        if policy.barred_since(user, self.submitters):
            return "You opened the pull request or wrote a commit of it, so you cannot approve it."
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
    """Return the standing of each plan by its id, in a fixed number of queries."""
    plans = list(plans)
    prefetch_related_objects(plans, "target")
    targets: dict[int | None, Target | None] = {}
    for plan in plans:  # A list has a copy of its target for each plan. One is quicker to fill.
        plan.target = targets.setdefault(plan.target_id, plan.target)
    prefetch_related_objects([t for t in targets.values() if t], "visible_to", "approver_groups")
    inputs, key_changed_at = load_records(plans), digest_key_changed_at()
    ended = ended_waivers(plans)
    return {
        plan.pk: _standing(
            plan, inputs[plan.target_id, plan.intent_digest], key_changed_at, ended.get(plan.pk)
        )
        for plan in plans
    }


def _standing(
    plan: Plan, known: InputRecord, key_changed_at: datetime | None, waiver_ended: str | None
) -> Standing:
    if not plan.is_for_review:
        return Standing("pending", 0, NOT_FOR_REVIEW, outdated=NOT_FOR_REVIEW)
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
    denial = known.denial(plan)
    if not denial and (before := max((pk for pk in known.denials if pk < plan.pk), default=None)):
        standing = replace(standing, required=max(standing.required, 1), denied_before=before)
    standing = _count_approvals(plan, standing, known.approvals(plan), waiver_ended)
    withheld = replace(standing, state="pending", basis=None, expires_at=None)
    outdated = _why_outdated(plan, key_changed_at)
    # A merged plan keeps its approval, so that the gate passes the deployment that follows.
    is_valid = standing.state == "approved" and not (outdated or denial)
    if plan.closed and not (plan.closed == Closed.MERGED and is_valid):
        reason = f"{Closed(plan.closed).label} The plan's review is closed."
        return replace(withheld, state="expired", refusal=reason, outdated=reason)
    if outdated:
        state: ReviewState = "pending" if standing.state == "pending" else "expired"
        return replace(withheld, state=state, refusal=outdated, outdated=outdated)
    if denial:
        return replace(withheld, refusal=f"The plan is denied. {denial}", denial=denial)
    if policy.awaits_recheck(plan) and standing.state != "expired":
        return replace(withheld, refusal=RECHECKING, is_rechecking=True)
    return standing


def _rejected_elsewhere(rejection: Review) -> str:
    return f"The same input was rejected by {rejection.reviewer} in plan {rejection.plan_id}."


def _count_approvals(
    plan: Plan, standing: Standing, given: list[Review], waiver_ended: str | None
) -> Standing:
    assert plan.finished_at is not None
    now, override = timezone.now(), standing.override
    quotas = policy.quotas(plan, standing.required, given)
    valid = [review for review in given if _end(plan, review) > now]
    (needed, usual), *of_rules = policy.quotas(plan, standing.required, valid)
    names = [[review.reviewer.username for review in reviews] for _, reviews in of_rules]
    standing = replace(
        standing,
        required=max([standing.required, *(number for number, _ in of_rules)]),
        approvals=valid,
        missing_usual=max(needed - len(usual), 0),
        asks=list(zip(policy.asks(plan), names, strict=True)),
    )
    # When each way of being approved runs out, the ordinary way first.
    ends: dict[Basis, datetime] = {}
    if all(len(reviews) >= number for number, reviews in quotas):
        ends["reviews"] = min(
            sorted(_end(plan, review) for review in reviews)[-number]
            for number, reviews in quotas
            if number
        )
    if standing.required == 0:
        ends["waiver"] = plan.finished_at + policy.waiver_lifetime(plan)
    is_overridden = override and override.digest == plan.digest and override.reviewer.is_admin
    if override and is_overridden and not standing.rejection:
        ends["override"] = _end(plan, override)
    refusal = "The plan's approval has expired."
    for basis in (basis for basis, end in ends.items() if end > now):
        if basis == "waiver" and waiver_ended:
            why = "needed no approval" if plan.has_changes else "showed no changes"
            refusal = f"The plan {why}, but {waiver_ended} since. Plan again."
            continue
        return replace(standing, state="approved", refusal="", basis=basis, expires_at=ends[basis])
    if ends:
        return replace(standing, state="expired", refusal=refusal)
    unmet = [ask["message"] for ask, _ in standing.asks if ask["group"] in standing.missing_groups]
    return replace(standing, refusal=" ".join([standing.refusal, *unmet]))


def _end(plan: Plan, review: Review) -> datetime:
    """Return when a decision runs out. Raising the target's `approval_hours` revives none."""
    return min(review.expires_at, review.created_at + policy.lifetime(plan))


def _why_outdated(plan: Plan, key_changed_at: datetime | None) -> str:
    if plan.erased_at:
        return ERASED
    if lifted := [result["rule"] for result in plan.rule_results if result["outcome"] == "lifted"]:
        return f"Rule {lifted[0]} blocked the plan when it was made, and has changed. Plan again."
    if plan.target is None:
        return ""
    if plan.uses_target_baseline and plan.created_at < plan.target.server_changed_at:
        cluster = f"the cluster that {plan.target} now points to"
        return f"The plan was not compared with {cluster}. Plan again."
    # Its input now has another digest, so a later rejection of that input could not be found.
    return OLD_KEY if key_changed_at and plan.created_at <= key_changed_at else ""
