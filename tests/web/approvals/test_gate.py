import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from dashboard.plans.models import Plan
from dashboard.plans.retention import delete_old_plans
from dashboard.targets.models import Target
from tests.support.team import config_map

pytestmark = pytest.mark.django_db


def secret(password):
    metadata, data = {"name": "db"}, {"password": password}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


INPUT = [config_map(mode="new"), secret("first-password")]


@pytest.fixture
def plan(admin, author):
    return author.plan(INPUT, target=admin.add_target())


def passes(member, objects=INPUT, target="prod", encoding="utf-8", **fields):
    text = "\r\n---\r\n".join(json.dumps(body, indent=2, sort_keys=True) for body in objects)
    upload = SimpleUploadedFile("deploy.yaml", f"# A comment\n{text}".encode(encoding))
    answer = member.upload(f"/targets/{target}/gate", desired=upload, **fields)
    assert answer.status_code in (200, 404), answer.text
    return answer.status_code == 200


def test_both_digests_of_a_plan_find_its_approval(plan, author, bob):
    shown = author.get(f"/plans/{plan.pk}").json()
    paths = [f"/targets/prod/approvals/{shown[key]}" for key in ("digest", "intent_digest")]
    assert [author.get(path).status_code for path in paths] == [404, 404]
    bob.review(plan)
    assert [author.get(path).json()["approved_by"] for path in paths] == [["bob"], ["bob"]]


def test_only_exactly_this_input_for_this_target_passes(plan, admin, author, bob):
    assert not passes(author)
    bob.review(plan)
    assert passes(author)
    assert passes(author, INPUT[::-1], encoding="utf-16")
    assert not passes(author, [INPUT[0], secret("other-password")])
    assert not passes(author, INPUT[:1])
    assert not passes(author, [*INPUT, config_map("extra")])
    assert not passes(author, namespace="elsewhere")
    assert not passes(author, target=admin.add_target("staging"))


def test_a_revision_closes_the_gate(plan, author, bob):
    bob.review(plan)
    author.plan(INPUT, supersedes=plan.pk)
    assert not passes(author)


def test_the_latest_decision_on_an_input_counts(plan, author, bob, cara):
    bob.review(plan)
    again = author.plan(INPUT, target="prod")
    assert passes(author)
    cara.review(again, "reject", comment="Freeze.")
    assert not passes(author)
    bob.review(author.plan(INPUT, target="prod"))
    assert passes(author)


def test_bad_input_is_an_error_and_not_an_answer(plan, author):
    broken = SimpleUploadedFile("deploy.yaml", b"kind: [")
    assert author.upload("/targets/prod/gate", desired=broken).status_code == 422
    assert author.upload("/targets/prod/gate").status_code == 422


KEPT, EDITED = config_map(mode="old"), config_map(mode="new")


@pytest.fixture
def waived(admin, author):
    admin.add_target(snapshot=json.dumps(KEPT), waive_no_changes=True)
    plan = author.plan([KEPT], target="prod")
    assert passes(author, [KEPT])
    return plan


def test_an_approval_does_not_follow_the_target_to_another_cluster(waived, author, bob):
    bob.review(author.plan([EDITED], target="prod"))
    assert passes(author, [EDITED])
    Target.objects.update(server_changed_at=timezone.now())
    assert not passes(author, [EDITED])


def test_a_new_snapshot_ends_a_waiver_but_not_an_approval(waived, admin, author, bob):
    other = [config_map("other")]
    bob.review(author.plan(other, target="prod"))
    assert passes(author, [KEPT])
    admin.patch("/targets/prod", snapshot=json.dumps(EDITED))
    assert not passes(author, [KEPT])
    assert passes(author, other)


@pytest.mark.parametrize("how", ["approved", "overridden", "applied"])
def test_a_waiver_cannot_roll_back_a_later_change(waived, admin, author, bob, how):
    change = author.plan([EDITED], target="prod")
    assert passes(author, [KEPT])
    if how == "approved":
        bob.review(change)
    elif how == "overridden":
        admin.override(change)
    else:
        Plan.objects.filter(pk=change.pk).update(applied_at=timezone.now())
    assert not passes(author, [KEPT])
    author.plan([KEPT], target="prod")
    assert passes(author, [KEPT])


def test_the_gate_overlooks_no_part_of_a_request(plan, author, bob):
    bob.review(plan)

    def file(objects):
        return SimpleUploadedFile("deploy.json", "\n".join(map(json.dumps, objects)).encode())

    extra = config_map("extra")
    for form in (
        {"desired": file(INPUT), "namepsace": "other"},
        {"desired": file(INPUT), "desierd": file([extra])},
        {"desired": [file(INPUT), json.dumps(extra)]},
    ):
        assert author.upload("/targets/prod/gate", **form).status_code == 422


def test_retention_never_revives_an_approval_that_a_rejection_outweighs(
    plan, author, bob, settings
):
    settings.RETENTION_DAYS = 1
    bob.review(author.plan(INPUT, target="prod"))
    bob.review(plan, "reject", comment="Not this week.")
    Plan.objects.filter(pk=plan.pk).update(finished_at=timezone.now() - timedelta(days=2))
    delete_old_plans()
    assert not passes(author)
