"""Says how many approvals a plan needs, how long they last, and who may give them."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Final

from django.utils.text import get_text_list

from dashboard.accounts.models import Group, User
from dashboard.plans.models import Plan
from dashboard.reviews.models import Review
from dashboard.targets.models import Source, Target
from dashboard.targets.rule_results import StoredResult, to_json
from dashboard.targets.rules import saved_rules
from diffs.assess.team_rules.definition import TeamRule
from diffs.model.review import RuleResult
from diffs.model.wording import count

# The outcomes of a rule that stop the gate and apply.
DENYING: Final = ("deny", "failed")


def required_approvals(plan: Plan) -> int:
    """Return how many of the target's usual approvers must approve. Rules may ask for others."""
    target = plan.target or Target()
    if is_waived(plan):
        return 0
    # Treat a plan with unknown parts as if it deleted objects and replaced machines.
    deletes = is_blind(plan) or any(plan.summary.get(a) for a in ("delete", "replace"))
    replaces_machines = is_blind(plan) or plan.rollout_count > 0
    return max(
        target.required_approvals,
        target.approvals_for_deletions if deletes else 0,
        target.approvals_for_rollouts if replaces_machines else 0,
        1 if plan.blocked or plan.options.get("destroy") or plan.git.get("caveats") else 0,
    )


def is_blind(plan: Plan) -> bool:
    return plan.has_unknowns or skips_target_baseline(plan) or bool(plan.git.get("caveats"))


def skips_target_baseline(plan: Plan) -> bool:
    """Tell whether the author chose another baseline than the target's cluster or snapshot."""
    return bool(plan.target and plan.target.source != Source.NONE) and not plan.uses_target_baseline


def is_waived(plan: Plan) -> bool:
    """Tell whether the plan needs no approval, because it shows no changes or a rule says so."""
    shows_nothing = plan.target and plan.target.waive_no_changes and not plan.has_changes
    return (
        bool(shows_nothing or waiving_rules(plan))
        and not (plan.blocked or plan.options.get("destroy") or asks(plan))
        and has_trusted_baseline(plan)
        and not plan.git.get("caveats")
    )


def has_trusted_baseline(plan: Plan) -> bool:
    """Tell whether the author could not arrange the result by choosing a baseline or options."""
    # The server itself takes the base of a pull request from Git.
    is_pull = plan.pull is not None and not skips_target_baseline(plan)
    return (
        (plan.uses_target_baseline or is_pull)
        and not plan.base_may_hide
        and plan.options.get("strategy", "auto") != "two-way"
        and not any(map(plan.options.get, ("field_manager", "kube_version", "api_versions")))
        and plan.options.get("applier", "auto") == "auto"
    )


def waiving_rules(plan: Plan) -> list[str]:
    """Name the rules that would waive approval. Without following, a plan hides what it deploys."""
    results = [] if plan.options.get("no_follow") else plan.rule_results
    return [result["rule"] for result in results if result["outcome"] == "waive"]


def awaits_recheck(plan: Plan) -> bool:
    """Tell whether the target's rules have changed since they were last run over the plan."""
    return plan.target is not None and plan.rules_version < plan.target.rules_version


def denial(plan: Plan) -> str:
    """Say which rule stops the plan, or return an empty string."""
    for result in plan.rule_results:
        if result["outcome"] in DENYING:
            return str(result["message"])
        if result["outcome"] == "undecided" and not plan.has_unknowns:
            # The rule came later, so no approver was asked to accept that it may apply.
            return f"{result['message']} Plan again."
    return ""


def asks(plan: Plan) -> list[StoredResult]:
    """Return the rules that ask for a group. If the plan may hide something, all of them do."""
    found = {r["rule"]: r for r in plan.rule_results if r["outcome"] == "require"}
    if plan.target and plan.target.rules and is_blind(plan) and not awaits_recheck(plan):
        for rule in saved_rules(plan.target.rules):
            if rule.action == "require" and rule.name not in found:
                wanted = f"{count(rule.approvals, 'approval')} from {rule.group}"
                message = f"Rule {rule.name} asks for {wanted}, as the full effect is not known."
                result = RuleResult(rule.name, "require", message, (), rule.group, rule.approvals)
                found[rule.name] = to_json([result])[0]
    return list(found.values())


def quotas(plan: Plan, usual: int, given: list[Review]) -> list[tuple[int, list[Review]]]:
    """Pair each number that must be reached with the approvals that count towards it.

    The target's own number comes first, then each rule's. One approval can count towards several.
    """
    of_rules = [
        (ask["approvals"] or 1, [r for r in given if is_in(r.reviewer, ask["group"])])
        for ask in asks(plan)
    ]
    counted = [review for review in given if is_usual_approver(review.reviewer, plan)]
    return [(usual if of_rules else max(usual, 1), counted), *of_rules]


def idle_rules(target: Target, rules: Iterable[TeamRule]) -> list[str]:
    """Say which rules cannot work as their author intends, given the target and its people."""
    members = User.objects.filter(is_active=True).prefetch_related("groups")
    audience, sentences = set(target.visible_to.all()), []
    for rule in rules:
        if rule.action == "waive" and target.source == Source.NONE:
            why = "It has no cluster or snapshot, so an author could make an upload look harmless"
            sentences.append(f"Rule {rule.name} waives only pull requests on {target}. {why}.")
        able = sum(
            user.can_approve and _can_see(user, audience)
            for user in (members.filter(groups__name=rule.group) if rule.group else ())
        )
        if rule.group and able < rule.approvals:
            have = f"{rule.group} has {count(able, 'approver')} who can see {target}"
            sentences.append(f"Rule {rule.name} cannot be met yet: {have}.")
    return sentences


def lifetime(plan: Plan) -> timedelta:
    return timedelta(hours=(plan.target or Target()).approval_hours)


def waiver_lifetime(plan: Plan) -> timedelta:
    """Return how long a waiver lasts. Raising the target's `approval_hours` revives no waiver."""
    now = lifetime(plan)
    return min(now, timedelta(hours=plan.approval_hours)) if plan.approval_hours else now


def submitters(plans_of_input: Iterable[Plan]) -> dict[int | str, datetime]:
    """Return who may not approve this content, and since when.

    A number is the id of a user who submitted it, and a text the name of an author in Git. Names
    are matched with users late, so that a forge name that is added afterwards still counts.
    """
    since: dict[int | str, datetime] = {}
    for plan in sorted(plans_of_input, key=lambda plan: plan.created_at):
        for user_id in (plan.author_id, *plan.co_authors):
            since.setdefault(user_id, plan.created_at)
        for name, text in plan.git_authors.items():
            known_at = datetime.fromisoformat(text)
            since[name] = min(known_at, since.get(name, known_at))
    return since


def barred_since(user: User, submitters: Mapping[int | str, datetime]) -> datetime | None:
    keys: list[int | str] = [user.pk, user.username.lower(), *user.forge_names]
    return min((submitters[key] for key in keys if key in submitters), default=None)


def why_not_reviewer(user: User, plan: Plan) -> str | None:
    """Say why this user can neither approve nor reject the plan, or return None."""
    if user.pk == plan.author_id:
        return "Nobody can review their own plan."
    if not user.can_approve:
        return f"Reviewing needs the approver role, not {user.acting_role}."
    if plan.target is None:
        return None
    if not _can_see(user, set(plan.target.visible_to.all())):
        return f"Only those who can see {plan.target} review its plans."
    if plan.repository and plan.target.needs_forge_names and not user.forge_names:
        return f"{plan.target} needs reviewers to have a forge name. Ask an admin to add yours."
    asked = [str(ask["group"]) for ask in asks(plan)]
    if not (is_usual_approver(user, plan) or any(is_in(user, group) for group in asked)):
        usual = [group.name for group in plan.target.approver_groups.all()]
        names = get_text_list(list(dict.fromkeys([*usual, *asked])), "or")
        return f"Only members of {names} review plans for {plan.target}."
    return None


def is_usual_approver(user: User, plan: Plan) -> bool:
    """Tell whether the user's approval counts towards the target's own number."""
    approvers = plan.target.approver_groups.all() if plan.target else ()
    return not approvers or not set(approvers).isdisjoint(user.groups.all())


def is_in(user: User, group_name: str | None) -> bool:
    return any(group.name == group_name for group in user.groups.all())


def _can_see(user: User, audience: set[Group]) -> bool:
    return user.is_admin or not audience or not audience.isdisjoint(user.groups.all())
