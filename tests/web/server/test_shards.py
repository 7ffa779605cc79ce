import json
from dataclasses import asdict
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from unittest.mock import Mock

import pytest
from django.apps import apps
from django.db import OperationalError

from dashboard.audit.models import Entry
from dashboard.core.crypto import encrypt
from dashboard.core.jobs.runner import execute
from dashboard.plans.inputs import upload_checks
from dashboard.plans.jobs import merge_shards, shards, store
from dashboard.plans.jobs.shard_results import seal, unseal
from dashboard.plans.models import ChangeRow, Document, Plan, PlanJob, Section
from diffs.model.findings import Findings
from diffs.model.provenance import Cause
from diffs.planning.planner import Planner
from diffs.report.document import dump
from tests.support.fleets import Fleet, converged
from tests.support.jobs import run_jobs
from tests.support.needs import REPOSITORY
from tests.support.plans import inputs_of, plan_of
from tests.support.team import files
from tests.support.uploads import config_maps, post_plan


@pytest.fixture(autouse=True)
def _nobody_waits(monkeypatch):
    monkeypatch.setattr(merge_shards, "WAIT_SECONDS", 0)


def underestimate(monkeypatch):
    monkeypatch.setattr("dashboard.plans.services.screen", lambda *_: upload_checks.Extent(0, 0, 0))


@pytest.fixture(params=["on upload", "by the worker"])
def fleet(request, ann, settings, monkeypatch):
    """Both sides of a plan that has been split in three, none of which has run."""
    settings.PLAN_SHARDS = 3
    monkeypatch.setattr(shards, "UNITS_PER_SHARD", 2)
    if request.param == "by the worker":
        underestimate(monkeypatch)
    fleet = Fleet(*"abcdef")
    base = fleet.objects()
    fleet.swap_worker_image("os:2")
    desired, base = (files(side)[0][1].decode() for side in (fleet.objects(), base))
    post_plan(ann, desired, base=base)
    if request.param == "by the worker":
        execute(PlanJob.claim(PlanJob.objects.get().pk))
    return desired, base


def run_shard(number, short_of_time=False):
    job = PlanJob.claim(PlanJob.objects.get(shard=number).pk)
    job.started_at -= timedelta(seconds=job.time_limit / 2 * short_of_time)
    execute(job)


def batches_taken():
    return [len(job.batches) for job in PlanJob.objects.order_by("shard")]


def assert_as_planned_alone(user, sides):
    plan, expected = Plan.objects.get(), dump(plan_of(*sides))
    assert user.get(f"/plans/{plan.pk}/export").content == expected
    listed = user.get(f"/plans/{plan.pk}/changes?limit=1000").json()["items"]
    assert listed == json.loads(expected)["changes"]
    assert plan.sections.filter(name="overview").exists()
    assert Entry.objects.filter(action="plan.finished").count() == 1
    assert set(PlanJob.objects.values_list("status", "sealed_findings")) == {("done", b"")}


@pytest.fixture
def before(monkeypatch):
    """Has something happen just before the next call of a function."""

    def interrupt(owner, name, interruption):
        function = getattr(owner, name)

        def interrupted(*arguments):
            monkeypatch.setattr(owner, name, function)
            interruption()
            return function(*arguments)

        monkeypatch.setattr(owner, name, interrupted)

    return interrupt


def kill(number):
    PlanJob.objects.get(shard=number).retry("Killed.")


def hand_in_and_die(number, before):
    """As a shard that is waiting for the others, or was killed while it did."""
    before(merge_shards, "_wait_for_all_results", lambda: kill(number))
    run_shard(number, short_of_time=True)


def parts_taken():
    return list(PlanJob.objects.order_by("shard").values_list("parts", flat=True))


def test_shards_that_find_no_free_worker_are_dismissed(ann, fleet):
    assert list(PlanJob.objects.values_list("status", "queue")) == [("queued", "bulk")] * 3
    run_shard(2)
    assert (batches_taken(), run_jobs()) == ([0, 0, 150], 0)
    assert_as_planned_alone(ann, fleet)


def test_a_shard_that_is_short_of_time_leaves_the_rest_to_one_that_waits(ann, fleet):
    for number in (2, 0, 1):
        assert not Plan.objects.get().is_finished
        run_shard(number, short_of_time=True)
    assert batches_taken() == [25, 100, 25]
    assert_as_planned_alone(ann, fleet)


def test_a_slow_shard_keeps_only_its_first_claim_and_joins_the_others(ann, fleet, before):
    before(Planner, "run", run_jobs)
    run_shard(1)
    assert batches_taken() == [125, 25, 0]
    assert_as_planned_alone(ann, fleet)


def test_a_retry_plans_again_what_its_first_attempt_claimed(ann, fleet, before):
    before(Planner, "run", lambda: kill(1))
    run_shard(1)
    run_shard(0)
    assert not Plan.objects.get().is_finished
    run_shard(1)
    assert_as_planned_alone(ann, fleet)


@pytest.mark.parametrize("killed", [False, True])
def test_two_shards_store_the_parts_between_them_and_the_last_publishes(ann, fleet, before, killed):
    def meanwhile():
        run_shard(0)
        assert not Plan.objects.get().is_finished
        if killed:
            kill(1)

    hand_in_and_die(0, before)
    before(store, "_section_rows", meanwhile)
    run_shard(1)
    assert parts_taken() == [[1, 2, 3, 4, 5, 6], [0], []]
    assert run_jobs() == killed
    assert_as_planned_alone(ann, fleet)


def test_a_shard_that_died_after_handing_in_is_not_waited_for(ann, fleet, before):
    hand_in_and_die(0, before)
    run_shard(1)
    assert (parts_taken(), run_jobs()) == ([[], list(store.PARTS), []], 0)
    assert_as_planned_alone(ann, fleet)


def test_a_retry_that_claims_more_withdraws_what_it_had_handed_in(ann, fleet, before):
    hand_in_and_die(0, before)
    before(shards, "_claim", lambda: before(Planner, "run", run_jobs))
    run_shard(0)
    assert batches_taken() == [50, 100, 0]
    assert_as_planned_alone(ann, fleet)


def test_a_retry_stores_the_findings_that_the_others_were_given(ann, fleet, before, monkeypatch):
    """Planning again may end otherwise, as when a template runs out of CPU time only once."""
    hand_in_and_die(0, before)
    before(store, "_section_rows", lambda: run_shard(0))
    run = Planner.run

    def forgetful(planner, batch, *arguments):
        is_second_attempt = PlanJob.objects.get(shard=0).status == "running"
        return Findings() if is_second_attempt else run(planner, batch, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Planner, "run", forgetful)
        run_shard(1)
    assert parts_taken() == [[1, 2, 3, 4, 5, 6], [0], []]
    assert_as_planned_alone(ann, fleet)


def test_a_retry_with_fewer_changes_leaves_no_row_of_the_first_attempt(ann, root, before):
    fleet = Fleet()
    objects = files(fleet.objects())[0][1]
    fleet.groups().append({"class": "standard", "name": "retired", "replicas": 1})
    root.add_target("prod", snapshot=json.dumps(converged(fleet.objects())))
    post_plan(ann, objects, target="prod")
    before(store, "_header", Mock(side_effect=OperationalError))
    run_shard(0)
    first_attempt = ChangeRow.objects.count()
    root.patch("/targets/prod", snapshot=json.dumps(converged(Fleet().objects())))
    PlanJob.objects.update(not_before=None)
    run_shard(0)
    exported = ann.get(f"/plans/{Plan.objects.get().pk}/export").json()["changes"]
    assert ChangeRow.objects.count() == len(exported) < first_attempt


def test_a_plan_cancelled_between_its_parts_keeps_nothing(ann, fleet, before):
    def meanwhile():
        run_shard(0)
        assert ann.post(f"/plans/{Plan.objects.get().pk}/cancel").json()["status"] == "failed"

    hand_in_and_die(0, before)
    before(store, "_section_rows", meanwhile)
    run_shard(1)
    assert not any(model.objects.exists() for model in (ChangeRow, Document, Section))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda own: own._replace(batches=dict([own.batches.popitem()])), "was lost"),
        (lambda own: own._replace(unit_count=1), "same version"),
    ],
)
def test_results_that_do_not_add_up_fail_the_plan(fleet, damage, cause):
    run_shard(0, short_of_time=True)
    first = PlanJob.objects.filter(shard=0)
    first.update(sealed_findings=seal(damage(unseal(first.get().sealed_findings))))
    run_jobs()
    assert cause in Plan.objects.get().error


def test_a_retry_that_divides_the_plan_differently_fails_it(fleet, before):
    hand_in_and_die(0, before)
    first = PlanJob.objects.filter(shard=0)
    first.update(sealed_findings=seal(unseal(first.get().sealed_findings)._replace(unit_count=1)))
    run_shard(0)
    assert "same version" in Plan.objects.get().error


def test_a_plan_that_release_0_1_left_half_done_is_finished(ann, fleet):
    PlanJob.objects.filter(shard=0).update(status="done", sealed_findings=b"a fixed third")
    migration = import_module("dashboard.plans.migrations.0002_shards_claim_batches")
    migration.restart_shards(apps, None)
    run_jobs()
    assert_as_planned_alone(ann, fleet)


def test_one_failed_shard_fails_the_plan_and_stops_the_others(fleet):
    run_shard(0, short_of_time=True)
    PlanJob.claim(PlanJob.objects.get(shard=1).pk).fail("Out of time.")
    assert (Plan.objects.get().error, run_jobs()) == ("Out of time.", 0)
    assert not PlanJob.objects.exclude(sealed_findings=b"").exists()


def test_shards_never_mix_two_snapshots(ann, root, settings, monkeypatch):
    settings.PLAN_SHARDS = 3
    monkeypatch.setattr(shards, "UNITS_PER_SHARD", 1)
    root.add_target("prod", snapshot=config_maps(1, "old"))
    post_plan(ann, files(Fleet(*"abc").objects())[0][1], target="prod")
    run_shard(1, short_of_time=True)
    root.patch("/targets/prod", snapshot=config_maps(1, "new"))
    run_jobs()
    assert "was replaced" in Plan.objects.get().error


def test_a_shard_result_that_version_0_2_0_stored_still_makes_the_plan(monkeypatch):
    """It is that version's result for the Cluster API example, before encryption."""
    result = unseal(encrypt(Path(__file__).with_name("shard-0.2.0.pickle.zlib").read_bytes()))
    (findings,) = result.batches.values()
    assert asdict(findings)["changes"]  # Reads every field, so a new one without a value fails.
    monkeypatch.chdir(REPOSITORY / "dashboard/demo/examples")
    inputs = inputs_of(Path("10-cluster-api/desired"), base=Path("10-cluster-api/base"))
    plan = Planner(inputs).finish([findings])
    assert plan.headline == "Replaces 109 machines in 5 of 12 clusters"
    change = next(
        c
        for c in plan.changes
        if c.address.endswith("@shop-staging/web") and c.patch and c.kind == "MachineDeployment"
    )
    assert (change.action, change.origin.role, change.ignored) == ("update", "web", False)
    cause = Cause(file="10-cluster-api/desired/clusterclass.yaml", line=66, patch="node-image")
    assert change.fields[0].because == (cause,)


def queues():
    return list(PlanJob.objects.order_by("pk").values_list("queue", flat=True))


@pytest.mark.parametrize("side", ["desired", "base"])
def test_a_plan_of_many_plain_objects_leaves_the_default_queue_to_small_plans(ann, side):
    post_plan(ann, **{"desired": config_maps(), side: config_maps(3000)})
    post_plan(ann, config_maps(500))
    assert queues() == ["bulk", "default"]


def test_a_plan_that_proves_large_once_built_moves_to_the_bulk_queue(ann, monkeypatch):
    underestimate(monkeypatch)
    post_plan(ann, config_maps(1000))
    assert queues() == ["default"]
    execute(PlanJob.claim(PlanJob.objects.get().pk))
    assert (queues(), Plan.objects.get().is_finished) == (["bulk"], False)
    run_jobs()
    assert Plan.objects.get().summary["create"] == 1000
