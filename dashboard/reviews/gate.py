"""Is exactly this input approved for this target?"""

from datetime import datetime

from django.conf import settings
from django.db.models import Q

from dashboard.accounts.models import User
from dashboard.audit.rekeying import is_before_digest_key
from dashboard.core import rates
from dashboard.core.errors import InvalidError, NotFoundError
from dashboard.core.jobs.models import Status
from dashboard.core.uploads import Files
from dashboard.plans.models import ChangeRow, Plan
from dashboard.plans.requests import Options
from dashboard.reviews.models import Decision
from dashboard.reviews.policy import is_waived
from dashboard.reviews.standing import Standing, standings
from dashboard.targets.models import Target

_WHY_NOT = {
    "pending": "is still waiting for approval",
    "expired": "was approved, but the approval has expired",
    "rejected": "was rejected",
    "superseded": "was superseded by a newer revision",
}


def digest_input(user: User, files: Files, options: Options) -> str:
    """The intent digest is keyed, so only the server can work it out."""
    from dashboard.plans.inputs.planner_inputs import (  # Loads the engine.
        build_sides,
        digest_key,
        open_sides,
    )
    from diffs.planning.digests import intent_digest

    rates.count("gate checks", user.pk, settings.UPLOADS_PER_MINUTE)
    if not files:
        raise InvalidError("Add the files to check, as `desired`.", field="desired")
    submission = build_sides(open_sides({"desired": files}), options)["desired"]
    return intent_digest(submission, digest_key(), options.namespace or "default")


def valid_approval(target: Target, digest: str) -> tuple[Plan, Standing]:
    """`digest` is an intent digest, or a plan's own digest, which stands for that plan's input.

    If one input was planned several times, a rejection outweighs the approvals before it.
    """
    finished = Plan.objects.filter(target=target, status=Status.DONE)
    intent = finished.filter(digest=digest).values_list("intent_digest", flat=True).first()
    same_input = finished.filter(intent_digest=intent or digest)
    plans = list(same_input.select_related("author", "target").order_by("-pk"))
    if not plans:
        raise NotFoundError(f"No plan of this input has been made for {target}.", review_state=None)
    found = standings(plans)
    decided = [(at, plan) for plan in plans if (at := _decided_at(plan, found[plan.pk]))]
    plan = max(decided, key=lambda pair: pair[0])[1] if decided else plans[0]
    state = found[plan.pk].state
    if state != "approved":
        message = f"The plan of this input for {target} {_WHY_NOT[state]}."
        raise NotFoundError(message, plan=plan.pk, review_state=state)
    if reason := _why_outdated(plan, found[plan.pk], target):
        message = f"The plan of this input for {target} {reason}. Submit it again."
        raise NotFoundError(message, plan=plan.pk, review_state=state)
    return plan, found[plan.pk]


def _why_outdated(plan: Plan, standing: Standing, target: Target) -> str | None:
    """The gate does not plan again, so it must heed what is known to have changed since."""
    if plan.uses_target_baseline and plan.created_at < target.server_changed_at:
        return "was made before the target was pointed elsewhere"
    if is_before_digest_key(plan.created_at):  # Later rejections of its input cannot be found.
        return "was made before the digest key was changed"
    if standing.basis != "waiver" or not is_waived(plan):
        return None
    # Nobody reviewed it. Against another baseline, "no changes" could be a rollback.
    if target.snapshot_at and plan.created_at < target.snapshot_at:
        return "showed no changes, but the snapshot has been replaced since"
    approved_since = Q(
        reviews__created_at__gt=plan.created_at,
        reviews__decision__in=[Decision.APPROVE, Decision.OVERRIDE],
    )
    later = Plan.objects.filter(approved_since | Q(applied_at__gt=plan.created_at), target=target)
    edits = ChangeRow.objects.filter(plan__in=later).exclude(action="unchanged")
    if edits.filter(address_key__in=plan.changes.values("address_key")).exists():
        return "showed no changes, but a change to its objects has been approved or applied since"
    return None


def _decided_at(plan: Plan, standing: Standing) -> datetime | None:
    if standing.rejection:
        return standing.rejection.created_at
    if standing.state != "approved":
        return None
    return standing.reviews[-1].created_at if standing.reviews else plan.finished_at
