from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from dashboard.audit.models import Entry
from dashboard.audit.verify import verify
from dashboard.core.jobs import broker
from dashboard.core.jobs.runner import execute
from dashboard.core.jobs.sweeper import sweep
from dashboard.plans.jobs import store
from dashboard.plans.models import ChangeRow, Plan, PlanJob, Upload
from dashboard.plans.retention import delete_old_plans
from diffs.planning.planner import Planner
from tests.support.jobs import run_jobs
from tests.support.uploads import config_maps, planned, post_plan

LONG_AGO = timezone.now() - timedelta(days=100)


@pytest.fixture
def job(ann):
    post_plan(ann, config_maps(3))
    return PlanJob.objects.get()


@pytest.fixture
def sent(monkeypatch):
    messages = []
    monkeypatch.setattr(broker, "publish", lambda *message: messages.append(message) or True)
    return messages


def expire_leases():
    PlanJob.objects.filter(status="running").update(lease_ends_at=LONG_AGO)
    sweep()


def times_logged(action):
    return Entry.objects.filter(action=action).count()


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def test_a_duplicate_message_claims_nothing(job):
    claimed = PlanJob.claim(job.pk)
    assert PlanJob.claim(job.pk) is None
    execute(claimed)
    assert PlanJob.claim(job.pk) is None
    assert times_logged("plan.finished") == 1


def test_the_sweeper_leaves_a_live_lease_alone(job):
    PlanJob.claim(job.pk)
    sweep()
    assert PlanJob.objects.get().status == "running"


def test_a_worker_that_lost_its_lease_writes_nothing(job):
    slow = PlanJob.claim(job.pk)
    expire_leases()
    successor = PlanJob.claim(job.pk)
    execute(slow)
    assert not ChangeRow.objects.exists()
    execute(successor)
    assert (ChangeRow.objects.count(), times_logged("plan.finished")) == (3, 1)


def test_a_job_that_keeps_killing_its_worker_fails_with_the_cause(job):
    for _ in range(PlanJob.max_attempts):
        assert PlanJob.claim(job.pk)
        expire_leases()
    plan = Plan.objects.get()
    assert (plan.status, times_logged("plan.failed")) == ("failed", 1)
    assert "worker stopped" in plan.error


def test_a_lost_message_is_resent_but_not_at_every_sweep(job, sent):
    sweep()
    assert sent == []
    PlanJob.objects.update(sent_at=LONG_AGO)
    sweep()
    sweep()
    assert sent == [("plans.PlanJob", job.pk, "default")]


def test_a_deferred_job_waits_and_keeps_its_attempts(job, sent):
    PlanJob.claim(job.pk).defer(60)
    sweep()
    assert (PlanJob.claim(job.pk), sent) == (None, [])
    PlanJob.objects.update(not_before=LONG_AGO)
    sweep()
    assert (PlanJob.claim(job.pk).attempts, len(sent)) == (1, 1)


def test_rows_left_by_a_database_fault_are_replaced(job, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(store, "sections", raising(OperationalError("database or disk is full")))
        run_jobs()
    assert "disk is full" in PlanJob.objects.get().error
    PlanJob.objects.update(not_before=None)
    run_jobs()
    assert (Plan.objects.get().status, ChangeRow.objects.count()) == ("done", 3)


def test_a_crash_fails_the_plan_without_quoting_the_exception(job, monkeypatch):
    monkeypatch.setattr(Planner, "run", raising(KeyError("hunter2")))
    run_jobs()
    error = Plan.objects.get().error
    assert "KeyError" in error
    assert "hunter2" not in error


def test_retention_deletes_old_plans_and_keeps_the_audit_chain(ann, settings):
    old, recent = (planned(ann, config_maps())["id"] for _ in range(2))
    Plan.objects.filter(pk=old).update(finished_at=LONG_AGO)
    delete_old_plans()
    assert Plan.objects.count() == 2
    settings.RETENTION_DAYS = 30
    delete_old_plans()
    assert {row.plan_id for row in [*ChangeRow.objects.all(), *Upload.objects.all()]} == {recent}
    assert (times_logged("plan.deleted"), verify().problems) == (1, [])


def test_retention_never_revives_a_superseded_plan(ann, settings):
    settings.RETENTION_DAYS = 30
    first = planned(ann, config_maps())["id"]
    second = planned(ann, config_maps(2), supersedes=first)["id"]
    Plan.objects.filter(pk=second).update(finished_at=LONG_AGO)
    delete_old_plans()
    assert ann.get(f"/plans/{first}").json()["review_state"] == "superseded"
