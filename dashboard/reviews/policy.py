"""Says how many approvals a plan needs, how long they last, and who may give them."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils.text import get_text_list

from dashboard.accounts.models import User
from dashboard.plans.models import Plan
from dashboard.targets.models import Source, Target


def required_approvals(plan: Plan) -> int:
    target = plan.target or Target()
    if is_waived(plan):
        return 0
    # Treat a plan with unknown parts as if it deleted objects and replaced machines.
    is_blind = plan.has_unknowns or skips_target_baseline(plan)
    deletes = is_blind or any(plan.summary.get(a) for a in ("delete", "replace"))
    replaces_machines = is_blind or plan.rollout_count > 0
    return max(
        target.required_approvals,
        target.approvals_for_deletions if deletes else 0,
        target.approvals_for_rollouts if replaces_machines else 0,
        1 if plan.blocked or plan.options.get("destroy") else 0,
    )


def skips_target_baseline(plan: Plan) -> bool:
    """Tell whether the author chose another baseline than the target's cluster or snapshot."""
    return bool(plan.target and plan.target.source != Source.NONE) and not plan.uses_target_baseline


def is_waived(plan: Plan) -> bool:
    """Tell whether the plan needs no approval because it shows no changes.

    An author must not be able to arrange "no changes" by choosing the baseline or the options.
    """
    return (
        plan.target is not None
        and plan.target.waive_no_changes
        and not (plan.has_changes or plan.blocked or plan.options.get("destroy"))
        and plan.uses_target_baseline
        and plan.options.get("strategy", "auto") != "two-way"
        and not any(map(plan.options.get, ("field_manager", "kube_version", "api_versions")))
        and plan.options.get("applier", "auto") == "auto"
    )


def lifetime(plan: Plan) -> timedelta:
    return timedelta(hours=(plan.target or Target()).approval_hours)


def waiver_lifetime(plan: Plan) -> timedelta:
    """Return how long a waiver lasts. Raising the target's `approval_hours` revives no waiver."""
    now = lifetime(plan)
    return min(now, timedelta(hours=plan.approval_hours)) if plan.approval_hours else now


def submitters(plans_of_input: Iterable[Plan]) -> dict[int, datetime]:
    """Return who may not approve this content: each user's id, and when they first submitted it.

    The page, the gate and apply all go by this. To bar more users, such as the author of a pull
    request that a bot submitted, put them in `Plan.co_authors` or add them here.
    """
    since: dict[int, datetime] = {}
    for plan in sorted(plans_of_input, key=lambda plan: plan.created_at):
        for user_id in (plan.author_id, *plan.co_authors):
            since.setdefault(user_id, plan.created_at)
    return since


def why_not_reviewer(user: User, plan: Plan) -> str | None:
    """Say why this user can neither approve nor reject the plan, or return None."""
    if user.pk == plan.author_id:
        return "Nobody can review their own plan."
    if not user.can_approve:
        return f"Reviewing needs the approver role, not {user.acting_role}."
    if plan.target is None:
        return None
    groups = set(user.groups.all())
    audience, approvers = plan.target.visible_to.all(), plan.target.approver_groups.all()
    if audience and groups.isdisjoint(audience) and not user.is_admin:
        return f"Only those who can see {plan.target} review its plans."
    if approvers and groups.isdisjoint(approvers):
        names = get_text_list([group.name for group in approvers], "or")
        return f"Only members of {names} review plans for {plan.target}."
    return None
