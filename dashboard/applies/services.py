"""Starts an apply, says why one cannot start, and lists the attempts of a plan."""

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.applies.models import PARTIAL, WROTE, Apply
from dashboard.core.errors import ConflictError, NotFoundError
from dashboard.core.jobs.models import UNFINISHED, Status
from dashboard.core.jobs.queues import DEFAULT_QUEUE, TERRAFORM_QUEUE
from dashboard.plans.lifecycle import lock, log
from dashboard.plans.models import ApplyState, Plan
from dashboard.plans.services import require_not_erased
from dashboard.reviews.standing import Standing, standing_of
from dashboard.workspaces.access import require_allowed, why_not_allowed


def why_never_applicable(plan: Plan) -> str | None:
    """Say what stops an apply whatever the reviewers decide, or return None."""
    target = plan.target
    if target is None:
        return "The plan has no target to be applied to."
    if not target.is_live:
        return f"{target} is not connected to a cluster."
    if target.plan_only:
        return f"{target} is plan-only: topoplan never writes to it."
    if plan.status != Status.DONE:
        return f"The plan is {plan.status}."
    if not plan.uses_target_baseline:
        return f"The plan was not compared with the cluster that {target} points to. Plan again."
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
    """Say what stops an apply now. Unknown parts do not: each approver had to accept them."""
    return why_never_applicable(plan) or standing.refusal or None


def start_apply(user: User, plan: Plan) -> Apply:
    require_role(user, Role.PLANNER)
    if plan.workspace:
        require_allowed(user)
    with transaction.atomic():
        lock(plan.pk)
        plan.refresh_from_db()
        require_not_erased(plan)
        if earlier := plan.applies.filter(status__in=[*UNFINISHED, Status.DONE]).first():
            was = "has been" if earlier.is_finished else "is being"
            raise ConflictError(f"The plan {was} applied by {earlier.started_by}.")
        if any(attempt.is_manifests_only for attempt in plan.applies.filter(status=PARTIAL)):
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
        set_apply_state(plan, ApplyState.APPLYING)
        log(user.username, "apply.started", plan, apply=apply.pk, digest=plan.digest, **authority)
        apply.send()
    return apply


def attempts(plan: Plan) -> QuerySet[Apply]:
    """Return every attempt to apply the plan, oldest first."""
    found = plan.applies.select_related("started_by").defer("differences").order_by("pk")
    writes = Count("journal", filter=Q(journal__state__in=WROTE))
    return found.annotate(writes=writes)  # type: ignore[no-redef]


def get_apply(plan: Plan, apply_id: int | None = None) -> Apply:
    """Return the latest attempt, or an earlier one by its id."""
    found = attempts(plan)
    apply = (found if apply_id is None else found.filter(pk=apply_id)).last()
    if apply is None:
        raise NotFoundError("No apply of this plan has been started.")
    return apply


def set_apply_state(plan: Plan, state: ApplyState) -> None:
    plan.apply_state = state
    plan.save(update_fields=["apply_state"])
