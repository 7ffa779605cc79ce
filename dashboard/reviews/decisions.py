"""Approving, rejecting and overriding."""

from django.db import transaction
from django.utils import timezone

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.audit.rekeying import is_before_digest_key
from dashboard.core.errors import ConflictError, ForbiddenError, InvalidError
from dashboard.core.fields import storable
from dashboard.plans.lifecycle import log
from dashboard.plans.models import Plan
from dashboard.plans.services import require_result
from dashboard.reviews import events, policy
from dashboard.reviews.models import MAX_TEXT, Decision, Review
from dashboard.reviews.standing import Standing, standing_of
from dashboard.webhooks.models import Event

_ACTIONS = {
    Decision.APPROVE: "review.approved",
    Decision.REJECT: "review.rejected",
    Decision.OVERRIDE: "review.overridden",
}


def lock(plan: Plan) -> None:
    """Decisions and applies of one plan take turns. SQLite's transactions already do."""
    Plan.objects.select_for_update(no_key=True).filter(pk=plan.pk).exists()


def decide(
    user: User,
    plan: Plan,
    decision: Decision,
    *,
    digest: str,
    comment: str = "",
    accept_unknown: bool = False,
) -> Review:
    """`digest` is that of the plan which the user read."""
    if decision == Decision.OVERRIDE:
        require_role(user, Role.ADMIN)
    elif reason := policy.why_not_reviewer(user, plan):
        raise ForbiddenError(reason)
    require_result(plan)
    if digest != plan.digest:
        raise ConflictError("That digest is not this plan's. Read the plan again.")
    review = Review(
        plan=plan,
        reviewer=user,
        decision=decision,
        digest=digest,
        comment=clean_text(comment),
        accept_unknown=accept_unknown and plan.has_unknowns,
        expires_at=timezone.now() + policy.lifetime(plan),
    )
    _check_complete(review)
    with transaction.atomic():
        lock(plan)
        plan.refresh_from_db(fields=["applied_at"])
        before = standing_of(plan)
        _check_open(review, before)
        review.save()
        if decision == Decision.OVERRIDE:
            plan.override_reason = f"{review.comment} (by {user})"
            plan.save(update_fields=["override_reason"])
        after = standing_of(plan)
        details = {"accept_unknown": review.accept_unknown, "review_state": after.state}
        log(user.username, _ACTIONS[decision], plan, review.comment, digest=digest, **details)
        if after.state != before.state and after.state in ("approved", "rejected"):
            events.notify(Event.DECIDED, plan, after, by=user.username, comment=review.comment)
    return review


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
            "Parts of this plan could not be predicted. Accept them (accept_unknown) to go on.",
            field="accept_unknown",
        )


def _check_open(review: Review, standing: Standing) -> None:
    if review.plan.applied_at:
        raise ConflictError("The plan has been applied, so its review is closed.")
    if standing.state == "superseded":
        raise ConflictError("A newer revision has superseded this plan. Review that one.")
    # A rejection here would not stop a later plan of the same input, whose digest differs.
    if review.plan.target_id and is_before_digest_key(review.plan.created_at):
        raise ConflictError("The digest key has changed since this plan. Review a newer one.")
    if standing.rejection:
        raise ConflictError(f"{standing.rejection.reviewer} has rejected this plan.")
    if review.decision == Decision.OVERRIDE and standing.state == "approved":
        raise ConflictError("The plan is approved, so it needs no override.")
    if review.decision == Decision.APPROVE and standing.is_approved_by(review.reviewer):
        raise ConflictError("You have already approved this plan.")
