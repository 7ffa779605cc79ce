"""Gathers the decisions, authors and denials of all the plans that have the same input.

A rejection belongs to the input: the same objects for the same target. It closes every plan of
that input that had finished by then. A later plan of the input shows the rejection, and only
reviewers' approvals can pass that plan; a waiver or an override cannot.

A rule's denial follows the input too. It stops the earlier plans of that input, which knew less.
A later plan that no rule denies needs a reviewer, since its author may have hidden the cause.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Q

from dashboard.core.jobs.models import Status
from dashboard.plans.models import Plan
from dashboard.reviews import policy
from dashboard.reviews.models import Decision, Review


@dataclass
class InputRecord:
    """Holds what is known of one input for one target, across all its plans."""

    # Oldest first.
    reviews: list[Review] = field(default_factory=list)
    submitters: dict[int | str, datetime] = field(default_factory=dict)
    # What the target's present rules say of each plan that they deny, by the plan's id.
    denials: dict[int, str] = field(default_factory=dict)

    def denial(self, plan: Plan) -> str:
        later = max((pk for pk in self.denials if pk > plan.pk), default=None)
        if own := policy.denial(plan):
            return own
        return f"Plan {later} has the same input. {self.denials[later]}" if later else ""

    def closing_rejection(self, plan: Plan) -> Review | None:
        """Return the plan's own rejection, or else the first that came after it had finished."""
        assert plan.finished_at is not None
        rejections = [review for review in self.reviews if review.decision == Decision.REJECT]
        # Going by the order of decisions too makes this hold when machines' clocks disagree.
        first = next((review.pk for review in self.reviews if review.plan_id == plan.pk), None)
        later = [
            r for r in rejections if r.created_at >= plan.finished_at or (first and r.pk >= first)
        ]
        return min(later, key=lambda review: review.plan_id != plan.pk, default=None)

    def unanswered_rejection(self) -> Review | None:
        """Return the latest rejection, unless reviewers have approved the input since."""
        latest = next((r for r in reversed(self.reviews) if r.decision == Decision.REJECT), None)
        if latest is None:
            return None
        for plan in {review.plan for review in self.reviews if review.pk > latest.pk}:
            quotas = policy.quotas(plan, policy.required_approvals(plan), self.approvals(plan))
            is_approved = all(len(given) >= needed for needed, given in quotas)
            if is_approved and not self.closing_rejection(plan):
                return None
        return latest

    def approvals(self, plan: Plan) -> list[Review]:
        """Return the latest approval of each reviewer who is still entitled to give one."""
        latest = {
            review.reviewer_id: review
            for review in self.reviews
            if review.plan_id == plan.pk
            and review.decision == Decision.APPROVE
            and review.digest == plan.digest
            and policy.why_not_reviewer(review.reviewer, plan) is None
            # Submitting the same files later does not undo an approval that was fair when given.
            and not self._was_barred(review)
        }
        return list(latest.values())

    def _was_barred(self, review: Review) -> bool:
        since = policy.barred_since(review.reviewer, self.submitters)
        return since is not None and since < review.created_at


def load_records(plans: list[Plan]) -> Mapping[tuple[int | None, str], InputRecord]:
    inputs: dict[tuple[int | None, str], InputRecord] = defaultdict(InputRecord)
    targets = {plan.target_id: plan.target for plan in plans}
    alike = Plan.objects.for_review().filter(
        Q(target__in=targets.keys() - {None}) | Q(target=None),
        status=Status.DONE,
        intent_digest__in={plan.intent_digest for plan in plans},
    )
    by_input = defaultdict(list)
    columns = ("target", "intent_digest", "author", "co_authors", "git_authors", "created_at")
    for plan in alike.only(*columns, "rules_version", "rule_results"):
        key, plan.target = (plan.target_id, plan.intent_digest), targets.get(plan.target_id)
        by_input[key].append(plan)
        denying = [result for result in plan.rule_results if result["outcome"] == "deny"]
        if denying and plan.target and not policy.awaits_recheck(plan):
            inputs[key].denials[plan.pk] = denying[0]["message"]
    for key, found in by_input.items():
        inputs[key].submitters = policy.submitters(found)
    reviews = Review.objects.filter(plan__in=alike).select_related("reviewer", "plan")
    for review in reviews.prefetch_related("reviewer__groups"):
        review.plan.target = targets.get(review.plan.target_id)  # Its groups are loaded.
        inputs[review.plan.target_id, review.plan.intent_digest].reviews.append(review)
    return inputs
