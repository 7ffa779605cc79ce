"""Tells webhooks, and receivers of `plan_announced`, what has happened to a plan."""

from typing import Any

from django.db import transaction

from dashboard.audit.log import SYSTEM
from dashboard.core.jobs.sweeper import every
from dashboard.core.web import public_url
from dashboard.plans.lifecycle import lock, log
from dashboard.plans.models import Plan
from dashboard.reviews import policy
from dashboard.reviews.signals import plan_announced
from dashboard.reviews.standing import Standing, standing_of, standings
from dashboard.reviews.states import needs_review, state_of
from dashboard.targets.rule_results import StoredResult
from dashboard.webhooks.models import Event
from dashboard.webhooks.services import announce
from diffs.model.wording import some_of


def notify(event: Event, plan: Plan, standing: Standing, **more: Any) -> None:
    about = {
        "id": plan.pk,
        "title": plan.title,
        "url": public_url(plan.get_absolute_url()),
        "author": plan.author.username,
        "target": plan.target.name if plan.target else None,
        "ticket": plan.ticket or None,
        "digest": plan.digest,
        "summary": plan.summary,
        "blocked": plan.blocked,
        "risk": plan.risk or None,
        "state": state_of(plan, standing).value,
    }
    review = {"state": standing.state, **standing.authority()}
    data = {"plan": about, "review": review, **more}
    announce(event, plan.target, data)
    plan_announced.send(Plan, event=event, plan=plan, standing=standing, data=data)


def notify_decided(plan: Plan, standing: Standing, by: str | None, comment: str) -> None:
    """Announce a decision, and note an approval so that its end is announced too."""
    if standing.state == "approved":
        Plan.objects.filter(pk=plan.pk).update(approval_announced=True)
    notify(Event.DECIDED, plan, standing, by=by, comment=comment)


def on_plan_finished(plan: Plan, **_: object) -> None:
    standing = standing_of(plan)
    if standing.state == "approved":
        _announce_approval(plan, standing)
    else:
        _announce_refusal(plan, standing)


def on_rules_checked(plan: Plan, *, was_denied: bool, asked_before: list[StoredResult]) -> None:
    """Announce what the target's changed rules have done to a plan, if anything."""
    standing = standing_of(plan)
    if plan.applied_at or standing.is_rechecking:
        return
    if standing.state == "approved":
        if not plan.approval_announced:
            _announce_approval(plan, standing)
        return
    has_new_group = standing.missing_groups.keys() - {ask["group"] for ask in asked_before}
    if plan.approval_announced or has_new_group or was_denied != bool(standing.denial):
        Plan.objects.filter(pk=plan.pk).update(approval_announced=False)
        _announce_refusal(plan, standing)


def _announce_approval(plan: Plan, standing: Standing) -> None:
    """Announce an approval that follows from the target's policy, not from a new decision."""
    if standing.basis == "waiver":
        who = "The target's policy"
        if rules := policy.waiving_rules(plan):
            who = f"Rule {some_of(rules)}"
        reason = f"{who} asks for no approval of this plan."
        log(SYSTEM, "review.waived", plan, reason, digest=plan.digest)
    else:
        reason = "The plan has the approvals that the target's rules now ask for."
    notify_decided(plan, standing, None, reason)


def _announce_refusal(plan: Plan, standing: Standing) -> None:
    if needs_review(plan, standing):
        notify(Event.NEEDS_REVIEW, plan, standing, reason=standing.refusal)
    elif standing.denial and not plan.applied_at:
        # The log cannot be erased, and the cause of a rule's failure may quote the plan.
        rules = [r["rule"] for r in plan.rule_results if r["outcome"] in policy.DENYING]
        log(SYSTEM, "review.denied", plan, digest=plan.digest, rules=rules)
        notify_decided(plan, standing, None, standing.refusal)


@every(15)
def announce_ended_approvals() -> None:
    """Ask for review again when an approval expires, a reviewer leaves or the policy tightens."""
    announced = Plan.objects.filter(approval_announced=True)
    for pk, seen in standings(announced.select_related("target")).items():
        if seen.state == "approved" or seen.is_rechecking:
            continue
        with transaction.atomic():
            lock(pk)
            # Another scheduler, or a new approval, may have come first.
            plan = announced.filter(pk=pk).first()
            if plan and (standing := standing_of(plan)).state != "approved":
                announced.filter(pk=pk).update(approval_announced=False)
                _announce_refusal(plan, standing)
