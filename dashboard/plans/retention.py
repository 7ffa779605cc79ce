"""Deletes old plans. Audit log entries name a plan as text, so the hash chain stays intact."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from dashboard.audit.log import SYSTEM
from dashboard.core.jobs.models import UNFINISHED, Job
from dashboard.core.jobs.sweeper import every
from dashboard.plans.lifecycle import log
from dashboard.plans.models import Plan

# Few, because the job sweeper shares this thread and waits meanwhile.
_PLANS_PER_RUN = 20


@every(60)
def delete_old_plans() -> None:
    if not settings.RETENTION_DAYS:
        return
    for pk in list(_expired().order_by("pk").values_list("pk", flat=True)[:_PLANS_PER_RUN]):
        with transaction.atomic():
            Plan.objects.select_for_update().filter(pk=pk).exists()
            if plan := _expired().filter(pk=pk).first():
                Plan.objects.filter(pk=pk).delete()
                reason = f"Plans are kept for {settings.RETENTION_DAYS} days."
                log(SYSTEM, "plan.deleted", plan, reason, digest=plan.digest)


def _expired() -> QuerySet[Plan]:
    cutoff = timezone.now() - timedelta(days=settings.RETENTION_DAYS)
    plans = Plan.objects.filter(finished_at__lt=cutoff)
    plans = plans.exclude(reviews__created_at__gte=cutoff).exclude(applied_at__gte=cutoff)
    # Keep a rejection while it holds back another plan of the same input, which would then pass.
    rejected = Q(reviews__decision="reject")
    same_input = Plan.objects.filter(intent_digest=OuterRef("intent_digest")).exclude(rejected)
    plans = plans.exclude(rejected & Exists(same_input))
    # Keep what a target's drift checks compare its cluster with.
    applied_later = Plan.objects.filter(
        target=OuterRef("target"), applied_at__gt=OuterRef("applied_at")
    )
    is_watched = Q(target__drift_minutes__gt=0, applied_at__isnull=False)
    plans = plans.exclude(is_watched & ~Exists(applied_later))
    for relation in Plan._meta.related_objects:
        if isinstance(model := relation.related_model, type) and issubclass(model, Job):
            busy = model._default_manager.filter(status__in=UNFINISHED)
            plans = plans.exclude(pk__in=busy.values(relation.field.name))
    return plans
