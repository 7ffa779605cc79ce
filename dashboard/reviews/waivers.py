"""Finds the waived plans whose waiver has ended early, because their target changed."""

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from dashboard.plans.models import ChangeRow, Plan
from dashboard.reviews import policy
from dashboard.reviews.models import Decision, Review


def ended_waivers(plans: list[Plan]) -> dict[int, str]:
    """Say what has changed under each waived plan, which could now be an unreviewed rollback."""
    now, made = timezone.now(), OuterRef("created_at")
    waived = [
        plan
        for plan in plans
        if plan.finished_at and policy.is_waived(plan)
        if plan.finished_at + policy.waiver_lifetime(plan) > now
    ]
    if not waived:
        return {}
    approvals = Review.objects.filter(decision__in=[Decision.APPROVE, Decision.OVERRIDE])
    # The database finds these few once, and so need not scan every plan for each waiver.
    first = min(plan.created_at for plan in waived)
    is_approved = Q(pk__in=approvals.filter(created_at__gt=first).values("plan"))
    recent = Plan.objects.filter(is_approved | Q(applied_at__gt=first)).values("pk")
    approved_since = Exists(approvals.filter(plan=OuterRef("pk"), created_at__gt=OuterRef(made)))
    later = Plan.objects.filter(approved_since | Q(applied_at__gt=made), pk__in=recent)
    later = later.filter(target=OuterRef("target")).exclude(pk=OuterRef("pk"))
    edits = ChangeRow.objects.filter(plan=OuterRef("pk")).exclude(action="unchanged")
    own = ChangeRow.objects.filter(
        plan=OuterRef(OuterRef(OuterRef("pk"))), address_key=OuterRef("address_key")
    )
    found = Plan.objects.filter(pk__in=[plan.pk for plan in waived]).values_list(
        "pk",
        Exists(later.filter(has_changes=True, erased_at__isnull=False)),
        Exists(later.filter(Exists(edits.filter(Exists(own))))),
    )
    ended = {}
    for pk, may_be_changed, is_changed in found:
        if is_changed:
            ended[pk] = "a change to its objects has been approved or applied"
        elif may_be_changed:
            ended[pk] = (
                "an erased plan, which may have changed its objects, has been approved or applied"
            )
    for plan in waived:
        if plan.target and plan.target.snapshot_at and plan.created_at < plan.target.snapshot_at:
            ended[plan.pk] = "the snapshot has been replaced"
    return ended
