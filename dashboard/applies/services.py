"""Starting an apply, and saying why one cannot start."""

from django.db import transaction

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.applies.models import PARTIAL, Apply
from dashboard.audit.rekeying import is_before_digest_key
from dashboard.core.errors import ConflictError, NotFoundError
from dashboard.core.jobs.models import UNFINISHED, Status
from dashboard.core.jobs.queues import DEFAULT_QUEUE, TERRAFORM_QUEUE
from dashboard.plans.lifecycle import log
from dashboard.plans.models import Plan
from dashboard.reviews.decisions import lock
from dashboard.reviews.standing import Standing, standing_of
from dashboard.workspaces.access import require_allowed, why_not_allowed

_NOT_APPROVED = {
    "pending": "The plan is not approved.",
    "expired": "The plan's approval has expired.",
    "rejected": "The plan was rejected.",
    "superseded": "A newer revision has superseded the plan.",
}


def why_never_applicable(plan: Plan) -> str | None:
    """What stands in the way whatever the reviewers say."""
    target = plan.target
    if target is None:
        return "The plan has no target to be applied to."
    if not target.is_live:
        return f"{target} is not connected to a cluster."
    if target.plan_only:
        return f"{target} is plan-only: topoplan never writes to it."
    if plan.status != Status.DONE:
        return f"The plan is {plan.status}."
    if not plan.uses_target_baseline or plan.created_at < target.server_changed_at:
        return f"The plan was not compared with the cluster that {target} points to. Plan again."
    if is_before_digest_key(plan.created_at):
        return "The plan was made before the server's digest key was changed. Plan again."
    if plan.has_errors:
        return "The plan is blocked by errors, so it cannot be applied."
    if plan.workspace and plan.workspace != target.workspace:
        return f"{target} no longer names the workspace of this plan."
    if plan.workspace:
        return why_not_allowed(plan.author)
    if plan.is_terraform_only:
        return "A Terraform plan that was uploaded in JSON is applied with Terraform, not here."
    return None


def why_not_now(plan: Plan, standing: Standing) -> str | None:
    """A plan with unknown parts is approved only by those who accepted them."""
    return why_never_applicable(plan) or _NOT_APPROVED.get(standing.state)


def start_apply(user: User, plan: Plan) -> Apply:
    require_role(user, Role.PLANNER)
    if plan.workspace:
        require_allowed(user)
    with transaction.atomic():
        lock(plan)
        if earlier := plan.applies.filter(status__in=[*UNFINISHED, Status.DONE]).first():
            was = "has been" if earlier.is_finished else "is being"
            raise ConflictError(f"The plan {was} applied by {earlier.started_by}.")
        if plan.applies.filter(status=PARTIAL).exists():
            raise ConflictError("The manifests have been written. Apply the rest with Terraform.")
        standing = standing_of(plan)
        if reason := why_not_now(plan, standing):
            raise ConflictError(reason)
        assert plan.target is not None
        authority = standing.authority()
        queue = TERRAFORM_QUEUE if plan.workspace else DEFAULT_QUEUE
        apply = plan.applies.create(
            target=plan.target, started_by=user, authority=authority, queue=queue
        )
        log(user.username, "apply.started", plan, apply=apply.pk, digest=plan.digest, **authority)
        apply.send()
    return apply


def latest_apply(plan: Plan) -> Apply | None:
    return plan.applies.select_related("started_by").defer("differences").order_by("pk").last()


def get_apply(plan: Plan, apply_id: int | None = None) -> Apply:
    """The latest attempt, or an earlier one by its id."""
    apply = latest_apply(plan) if apply_id is None else plan.applies.filter(pk=apply_id).first()
    if apply is None:
        raise NotFoundError("No apply of this plan has been started.")
    return apply
