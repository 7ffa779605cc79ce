"""Records an approval, a rejection or an emergency override."""

from django.db import transaction
from django.utils import timezone

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.core.errors import ConflictError, ForbiddenError, InvalidError
from dashboard.core.fields import storable
from dashboard.plans.lifecycle import lock, log
from dashboard.plans.models import Plan
from dashboard.plans.services import require_not_erased, require_result
from dashboard.reviews import events, history, policy
from dashboard.reviews.models import MAX_TEXT, Decision, Review
from dashboard.reviews.standing import NOT_FOR_REVIEW, OLD_KEY, Standing, standing_of, standings

MERGED = "The pull request was merged, so no approval can be added."
_ACTIONS = {
    Decision.APPROVE: "review.approved",
    Decision.REJECT: "review.rejected",
    Decision.OVERRIDE: "review.overridden",
}


def decide(
    user: User,
    plan: Plan,
    decision: Decision,
    *,
    digest: str,
    comment: str = "",
    accept_unknown: bool = False,
) -> Review:
    """Record the user's decision. `digest` must be the digest of the plan that they read."""
    if decision == Decision.OVERRIDE:
        require_role(user, Role.ADMIN)
    elif reason := policy.why_not_reviewer(user, plan):
        raise ForbiddenError(reason)
    require_result(plan)
    if digest != plan.digest:
        raise ConflictError("That digest is not this plan's. Read the plan again.")
    now = timezone.now()
    review = Review(
        plan=plan,
        reviewer=user,
        decision=decision,
        digest=digest,
        comment=clean_text(comment),
        accept_unknown=accept_unknown and plan.has_unknowns,
        created_at=now,
        expires_at=now + policy.lifetime(plan),
    )
    _check_complete(review)
    with transaction.atomic():
        lock(plan.pk)
        plan.refresh_from_db()
        require_not_erased(plan)
        before = standing_of(plan)
        _check_open(review, before)
        others = _open_plans_of_same_input(plan) if decision == Decision.REJECT else []
        review.save()
        if decision == Decision.OVERRIDE:
            plan.override_reason = f"{review.comment} (by {user})"
            plan.save(update_fields=["override_reason"])
        after = standing_of(plan)
        details = {"accept_unknown": review.accept_unknown, "review_state": after.state}
        log(user.username, _ACTIONS[decision], plan, review.comment, digest=digest, **details)
        if after.state != before.state and after.state in ("approved", "rejected"):
            events.notify_decided(plan, after, user.username, review.comment)
        for other in others:
            log(user.username, "review.input-rejected", other, review.comment, in_plan=plan.pk)
            events.notify_decided(other, standing_of(other), user.username, review.comment)
    return review


def _open_plans_of_same_input(plan: Plan) -> list[Plan]:
    others = history.same_input(plan).filter(applied_at=None).exclude(pk=plan.pk)
    plans = list(others.select_related("author", "target"))
    found = standings(plans)
    return [other for other in plans if found[other.pk].state in ("pending", "approved")]


def clean_text(text: str) -> str:
    text = storable(text).replace("\r\n", "\n").strip()
    if len(text) > MAX_TEXT:
        raise InvalidError(f"Keep it to {MAX_TEXT:,} characters.", field="comment")
    return text


def _check_complete(review: Review) -> None:
    if review.decision != Decision.APPROVE and not review.comment:
        raise InvalidError(f"Give a reason to {review.decision} a plan.", field="comment")
    if (
        review.decision != Decision.REJECT
        and review.plan.has_unknowns
        and not review.accept_unknown
    ):
        raise InvalidError(
            "Parts of this plan could not be predicted. Confirm that you accept them to go on.",
            field="accept_unknown",
        )


def _check_open(review: Review, standing: Standing) -> None:
    plan, is_rejection = review.plan, review.decision == Decision.REJECT
    if plan.applied_at:
        raise ConflictError("The plan has been applied, so its review is closed.")
    if standing.state in ("superseded", "rejected"):
        raise ConflictError(f"{standing.refusal} Its review is closed.")
    # A rejection follows the input to later plans, but cannot across a change of the digest key.
    if standing.outdated and (standing.outdated in (OLD_KEY, NOT_FOR_REVIEW) or not is_rejection):
        raise ConflictError(standing.outdated)
    if plan.closed and not is_rejection:  # Another approval would keep the gate open for longer.
        raise ConflictError(MERGED)
    if standing.denial and not is_rejection:
        raise ConflictError(f"{standing.refusal} No approval or override lifts a denial.")
    if review.decision == Decision.OVERRIDE:
        if standing.state == "approved":
            raise ConflictError("The plan is approved, so it needs no override.")
        if standing.rejection:
            raise ConflictError(f"{standing.refusal} An override does not lift a rejection.")
    elif not is_rejection:
        if reason := standing.why_not_approver(review.reviewer):
            raise ForbiddenError(reason)
        if standing.is_approved_by(review.reviewer):
            raise ConflictError("You have already approved this plan.")
