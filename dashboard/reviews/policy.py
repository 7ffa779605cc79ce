"""What a plan's target asks of its reviewers."""

from datetime import timedelta

from dashboard.accounts.models import User
from dashboard.plans.models import Plan
from dashboard.targets.models import Source, Target


def required_approvals(plan: Plan) -> int:
    target = plan.target or Target()
    if is_waived(plan):
        return 0
    # What a plan cannot show, it may do.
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
    """The target has a cluster or a snapshot, but the author chose what to compare with."""
    return bool(plan.target and plan.target.source != Source.NONE) and not plan.uses_target_baseline


def is_waived(plan: Plan) -> bool:
    """An author must not be able to arrange "no changes" by choosing the baseline or options."""
    return (
        plan.target is not None
        and plan.target.waive_no_changes
        and not (plan.has_changes or plan.blocked or plan.options.get("destroy"))
        and plan.uses_target_baseline
        and plan.options.get("strategy", "auto") != "two-way"
        and not plan.options.get("field_manager")
        and plan.options.get("applier", "auto") == "auto"
    )


def lifetime(plan: Plan) -> timedelta:
    return timedelta(hours=(plan.target or Target()).approval_hours)


def waiver_lifetime(plan: Plan) -> timedelta:
    """Shortening the target's takes effect at once. Lengthening it revives no waiver."""
    now = lifetime(plan)
    return min(now, timedelta(hours=plan.approval_hours)) if plan.approval_hours else now


def why_not_reviewer(user: User, plan: Plan) -> str | None:
    """Why this user's approval would not count, or None if it would."""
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
        return f"Only members of {' or '.join(map(str, approvers))} review plans for {plan.target}."
    return None
