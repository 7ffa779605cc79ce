"""Prometheus metrics. Those about plans and jobs come from the database, not this process."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Avg, Count, F, Max, Min
from django.http import HttpResponse
from django.utils import timezone
from ninja import Router
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dashboard.api.auth import ApiRequest
from dashboard.core.jobs.models import UNFINISHED, Status, job_models
from dashboard.plans.models import Plan

router = Router(tags=["operations"])

_RECENT = timedelta(minutes=15)


@router.get("/metrics", openapi_extra={"responses": {200: {"content": {"text/plain": {}}}}})
def metrics(request: ApiRequest) -> HttpResponse:
    """Any token may read them: they name no plan, target or user."""
    text = generate_latest(REGISTRY) + generate_latest(_Database())
    return HttpResponse(text, "text/plain; version=0.0.4; charset=utf-8")


class _Database(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _plans()
        yield from _jobs()


def _plans() -> Iterator[Metric]:
    plans = GaugeMetricFamily("topoplan_plans", "Stored plans.", labels=["status"])
    counts = dict(Plan.objects.values_list("status").annotate(Count("pk")))
    for status in Status.values:
        plans.add_metric([status], counts.get(status, 0))
    yield plans
    durations = GaugeMetricFamily(
        "topoplan_plan_seconds",
        "From upload to result, for plans done in the last 15 minutes.",
        labels=["statistic"],
    )
    took = F("finished_at") - F("created_at")
    recent = Plan.objects.filter(status=Status.DONE, finished_at__gt=timezone.now() - _RECENT)
    for name, value in recent.aggregate(mean=Avg(took), max=Max(took)).items():
        if value is not None:
            durations.add_metric([name], value.total_seconds())
    yield durations


def _jobs() -> Iterator[Metric]:
    jobs = GaugeMetricFamily(
        "topoplan_jobs", "Unfinished jobs.", labels=["kind", "queue", "status"]
    )
    waits = GaugeMetricFamily(
        "topoplan_oldest_queued_job_seconds", "Age of the oldest job that is due.", labels=["kind"]
    )
    for model in job_models():
        kind = model._meta.label_lower
        unfinished = model._default_manager.filter(status__in=UNFINISHED).order_by()
        for queue, status, count in unfinished.values_list("queue", "status").annotate(Count("pk")):
            jobs.add_metric([kind, queue, status], count)
        oldest = model.due().aggregate(at=Min("created_at"))["at"]
        waits.add_metric([kind], (timezone.now() - oldest).total_seconds() if oldest else 0)
    yield jobs
    yield waits
