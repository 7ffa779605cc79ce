"""Runs a target's rules over plans that exist: after the rules change, and as a trial before."""

import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Final

import orjson
from django.db.models import F, QuerySet
from django.utils import timezone

from dashboard.accounts.models import User
from dashboard.core.errors import ConflictError
from dashboard.core.jobs.models import Status
from dashboard.core.jobs.sweeper import every
from dashboard.plans.lifecycle import lock
from dashboard.plans.models import Document, Plan
from dashboard.plans.results import stored_json
from dashboard.reviews import events, policy
from dashboard.reviews.models import Recheck
from dashboard.targets import rule_results
from dashboard.targets.models import Target
from dashboard.targets.rule_results import StoredResult
from dashboard.targets.rules import checked_rules, saved_rules
from dashboard.targets.services import managed_target
from diffs.assess.team_rules.definition import TeamRule
from diffs.model.plan import Plan as Result

TRIAL_PLANS: Final = 10
# A trial runs in a web request, and a recheck gives way to other jobs after this long.
_SECONDS: Final = 5.0
_PLANS_PER_TURN: Final = 200


def queue_recheck(target: Target, **_: object) -> None:
    if not target.rechecks.filter(status=Status.QUEUED).exists() and _unchecked(target).exists():
        target.rechecks.exclude(status=Status.RUNNING).delete()
        target.rechecks.create().send()


def on_plan_finished(plan: Plan, **_: object) -> None:
    if plan.target and policy.awaits_recheck(plan):
        queue_recheck(plan.target)


@every(60)
def queue_missed_rechecks() -> None:
    """Catch a plan that finished while the rules were being saved, and a recheck that failed."""
    behind = Target.objects.filter(plans__rules_version__lt=F("rules_version")).distinct()
    for target in behind.exclude(rechecks__status=Status.RUNNING):
        queue_recheck(target)


def run_recheck(job: Recheck) -> None:
    target, deadline = job.target, time.monotonic() + _SECONDS
    for plan in _unchecked(target).order_by("-pk")[:_PLANS_PER_TURN]:
        try:
            results = _results_now(plan, saved_rules(target.rules))
        except (ConflictError, Document.DoesNotExist):  # Erased or deleted meanwhile.
            continue
        with job.holding():
            lock(plan.pk)
            still = _unchecked(target).filter(pk=plan.pk)
            if still.update(rules_version=target.rules_version, rule_results=results):
                was_denied, asked = bool(policy.denial(plan)), policy.asks(plan)
                plan.refresh_from_db()
                events.on_rules_checked(plan, was_denied=was_denied, asked_before=asked)
        if time.monotonic() > deadline:
            break
    with job.holding():
        target.refresh_from_db()
        if _unchecked(target).exists():
            job.defer()
        else:
            job.finish()


def _unchecked(target: Target) -> QuerySet[Plan]:
    """Return the plans that earlier rules judged, apart from those that closed long ago."""
    cutoff = timezone.now() - timedelta(hours=target.approval_hours)
    plans = Plan.objects.for_review().filter(target=target, status=Status.DONE, erased_at=None)
    plans = plans.exclude(applied_at__lt=cutoff)
    plans = plans.exclude(superseded_by__isnull=False, finished_at__lt=cutoff)
    return plans.filter(rules_version__lt=target.rules_version)


def _results_now(plan: Plan, rules: tuple[TeamRule, ...]) -> list[StoredResult]:
    from diffs.assess.team_rules.check import results_of  # Loads the engine.

    made = _result(plan)
    results = rule_results.to_json(results_of(made, rules))
    # The plan's own diagnostics never change, so an error among them goes on blocking an apply.
    stopped = [result for result in made.rules if result.outcome in policy.DENYING]
    if stopped and not any(result["outcome"] in policy.DENYING for result in results):
        results.append(rule_results.to_json(stopped)[0] | {"outcome": "lifted"})
    return results


def _result(plan: Plan) -> Result:
    from diffs.report.document import plan_from_json

    return plan_from_json(orjson.loads(stored_json(plan)))


@dataclass
class Trial:
    rules: int
    # Each recent plan, newest first, with what the rules would have said.
    plans: list[tuple[Plan, list[StoredResult]]]
    warnings: list[str]


def try_rules(actor: User, name: str, text: str) -> Trial:
    """Check the rules and run them over the target's recent plans. This saves nothing."""
    from diffs.assess.team_rules.check import results_of  # Loads the engine.

    target = managed_target(actor, name)
    rules, deadline = checked_rules(text), time.monotonic() + _SECONDS
    trial = Trial(len(rules), [], policy.idle_rules(target, rules))
    finished = Plan.objects.for_review().filter(target=target, status=Status.DONE, erased_at=None)
    for plan in finished.order_by("-pk")[: TRIAL_PLANS if rules else 0]:
        if time.monotonic() > deadline:
            trial.warnings.append("The plans are large, so older ones were left out.")
            break
        results = results_of(_result(plan), rules, _SECONDS)
        trial.plans.append((plan, rule_results.to_json(results)))
    return trial
