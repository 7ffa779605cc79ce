"""Finds the other plans whose decisions and comments bear on a plan."""

from django.db.models import Q, QuerySet

from dashboard.core.jobs.models import Status
from dashboard.plans.models import Plan
from dashboard.reviews.models import Review


def same_input(plan: Plan) -> QuerySet[Plan]:
    """Return the finished plans of the same objects for the same target, this plan included."""
    return Plan.objects.for_review().filter(
        status=Status.DONE, target=plan.target, intent_digest=plan.intent_digest
    )


def related(plan: Plan) -> QuerySet[Plan]:
    """Return the plan, its earlier revisions, and the other plans of its input."""
    earlier = plan.revisions().filter(pk__lte=plan.pk).order_by()
    return Plan.objects.filter(Q(pk__in=earlier) | Q(pk__in=same_input(plan)))


def rejections_elsewhere(plan: Plan) -> QuerySet[Review]:
    """Return the rejections of earlier revisions and of other plans of the same input."""
    others = related(plan).exclude(pk=plan.pk)
    found = Review.objects.filter(plan__in=others, decision="reject")
    return found.select_related("reviewer", "plan")
