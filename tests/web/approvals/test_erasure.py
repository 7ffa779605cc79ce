"""An admin erases a plan that shows a secret."""

import json
import zlib
from pathlib import Path

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from dashboard.applies.models import Apply
from dashboard.audit.models import Entry
from dashboard.audit.verify import verify
from dashboard.plans.inputs import saved_plans
from dashboard.plans.models import Plan
from dashboard.plans.requests import PlanRequest
from dashboard.plans.services import submit
from dashboard.webhooks.models import Delivery
from tests.support.jobs import run_jobs
from tests.support.team import config_map, files

pytestmark = pytest.mark.django_db

# Nothing marks it as a secret, so the plan shows it.
LEAK = "overlooked"
OBJECTS = [config_map(LEAK, mode=LEAK)]


def erase(member, plan, reason="It shows a password."):
    return member.post(f"/plans/{plan.pk}/erase", reason=reason)


def tables_with(text):
    def holds(value):
        if isinstance(value, bytes | memoryview) and bytes(value).startswith(b"x\x01"):
            value = zlib.decompress(value)
        return text in str(value)

    return {
        model.__name__
        for model in apps.get_models()
        if any(holds(value) for row in model.objects.values_list() for value in row)
    }


def test_every_table_that_belongs_to_a_plan_is_known_to_the_erasure():
    """Add a new table to dashboard/erasure/services.py, and then here."""
    related = {relation.related_model.__name__ for relation in Plan._meta.related_objects}
    known = {"Upload", "ChangeRow", "Section", "Document", "PlanJob", "Review", "Comment", "Apply"}
    assert related == known | {"Check", "Drift"}


def test_the_content_is_in_no_table_and_the_audit_log_stays(admin, author, bob):
    admin.add_target()
    twin, plan = (author.plan(OBJECTS, target="prod", title="Tune") for _ in range(2))
    # No job runs after this, so nothing is sent.
    admin.post("/webhooks", url="http://127.0.0.1:9/")
    author.post(f"/plans/{plan.pk}/comments", text=LEAK, address=f"ConfigMap/default/{LEAK}")
    saved_plans.keep(plan, b"data", b"{}")
    plan.jobs.update(sealed_findings=b"findings", error=LEAK)
    texts = dict.fromkeys(("message", "error", "log"), LEAK)
    apply = Apply.objects.create(
        **texts,
        plan=plan,
        target=plan.target,
        started_by=author.user,
        status="failed",
        authority={"override": {"by": "root", "reason": LEAK}},
        differences=[LEAK],
        outputs=[LEAK],
    )
    apply.journal.create(position=0, address=LEAK, action="create", state="written", message=LEAK)
    admin.override(plan, "quoted in a reason")
    bob.review(plan, "reject", comment="quoted in a reason")
    assert tables_with("quoted in a reason") == {"Plan", "Review", "Delivery", "Entry"}
    entries = [entry.document() for entry in Entry.objects.all()]

    assert erase(admin, plan).json() == {"other_plans": [twin.pk]}
    assert tables_with("quoted in a reason") == {"Entry"}
    assert admin.get(f"/plans/{twin.pk}/export").status_code == 200
    assert erase(admin, twin).json() == {"other_plans": []}

    assert tables_with(LEAK) == set()
    assert (plan.uploads.count(), Delivery.objects.count()) == (0, 0)
    assert not any(plan.jobs.values_list("sealed_findings", flat=True))
    assert [entry.document() for entry in Entry.objects.all()][:-2] == entries
    logged = Entry.objects.get(action="plan.erased", plan=str(plan.pk))
    assert (logged.actor, logged.reason) == ("root", "It shows a password.")
    assert verify().problems == []
    described = admin.get(f"/plans/{plan.pk}").json()
    assert (described["digest"], described["erasure"]["by"]) == (plan.digest, "root")
    assert described["override_reason"] == "(erased) (by root)"
    assert admin.get(f"/plans/{plan.pk}/apply").json()["writes"] == 1
    assert "<strong>Erased." in admin.browser.get(f"/plans/{plan.pk}/applies/{apply.pk}").text


@pytest.mark.django_db(transaction=True)
def test_the_content_is_not_left_in_the_files_of_sqlite(admin, author):
    plan = author.plan([config_map(mode="left-on-disk " * 2000)], title="Tune")
    if connection.vendor != "sqlite":
        erase(admin, plan)  # PostgreSQL frees its pages later, so only the rows can be checked.
        assert tables_with("left-on-disk") == set()
        return
    database = Path(connection.settings_dict["NAME"])

    def is_on_disk():
        paths = database.parent.glob(f"{database.name}*")
        # Closing the shared memory file would release this process's locks on it.
        return any(b"left-on-disk" in p.read_bytes() for p in paths if "-shm" not in p.name)

    assert is_on_disk()
    erase(admin, plan)
    assert not is_on_disk()


def test_pages_and_exports_say_what_happened(admin, author):
    plan = author.plan(OBJECTS, title="Tune")
    erase(admin, plan, "<b>A password</b>")
    for path in ("", "/record"):
        page = author.browser.get(f"/plans/{plan.pk}{path}").text
        assert "root erased this plan's content" in page
        assert "&lt;b&gt;A password" in page
    assert "Erased by root" in author.browser.get("/?state=erased").text
    for path in ("export?format=json", "export?format=markdown", "export?format=html", "changes"):
        path = f"/plans/{plan.pk}/{path}"
        for response in (author.get(path), author.browser.get(path)):
            assert (response.status_code, "was erased by root" in response.text) == (409, True)


def test_an_erased_plan_cannot_be_used(admin, author, bob, cara):
    admin.add_target()
    plan = author.plan(OBJECTS, target="prod")
    bob.review(plan)
    approval = f"/targets/prod/approvals/{plan.intent_digest}"
    assert author.get(approval).status_code == 200
    erase(admin, plan)
    refused = [
        cara.review(plan),
        admin.override(plan),
        author.post(f"/plans/{plan.pk}/apply"),
        author.post(f"/plans/{plan.pk}/again"),
        author.browser.get(f"/plans/{plan.pk}/again"),
        author.post(f"/plans/{plan.pk}/comments", text="Why?"),
    ]
    assert [(r.status_code, "erased" in r.text) for r in refused] == [(409, True)] * 6
    assert (author.get(approval).status_code, "erased" in author.get(approval).text) == (404, True)
    assert author.get(f"/plans/{plan.pk}").json()["state"] == "erased"
    assert cara.get("/reviews/awaiting").json()["items"] == []


def test_a_rejection_still_counts(admin, author, bob):
    admin.add_target(required_approvals=0)
    plan = author.plan(OBJECTS, target="prod")
    bob.review(plan, "reject", comment="No.")
    erase(admin, plan)
    again = author.get(f"/plans/{author.plan(OBJECTS, target='prod').pk}").json()
    assert (author.state_of(plan), again["review_state"]) == ("rejected", "pending")
    assert (again["rejection"]["by"], again["rejection"]["reason"]) == ("bob", "(erased)")


def test_erasing_an_approved_change_does_not_revive_an_earlier_waiver(admin, author, bob):
    admin.add_target(snapshot=json.dumps(OBJECTS[0]), waive_no_changes=True)
    waived = author.plan(OBJECTS, target="prod")
    assert author.state_of(waived) == "approved"
    change = author.plan([config_map(LEAK, mode="other")], target="prod")
    bob.review(change)
    erase(admin, change)
    assert author.state_of(waived) == "expired"


def test_a_revision_does_not_lose_the_erased_base_in_silence(admin, author):
    plan = author.plan(OBJECTS, base=[config_map("gone")])
    erase(admin, plan)

    def revise(**form):
        desired = SimpleUploadedFile(*files(OBJECTS)[0])
        return author.upload("/plans", desired=desired, supersedes=plan.pk, **form)

    assert "was erased" in revise().json()["detail"]
    revision = revise(base=SimpleUploadedFile(*files([config_map("gone")])[0])).json()["id"]
    run_jobs()
    assert author.browser.get(f"/plans/{revision}").status_code == 200
    assert author.get(f"/plans/{revision}/revision").status_code == 404


def test_an_unfinished_plan_is_cancelled_and_a_failed_one_loses_its_error(admin, author):
    plan = submit(author.user, PlanRequest(files(OBJECTS), title="Tune"))
    failed = submit(author.user, PlanRequest(files(OBJECTS), title="Tune"))
    failed.jobs.update(status="failed")
    Plan.objects.filter(pk=failed.pk).update(status="failed", error=LEAK, root_choices=[LEAK])
    for each in (plan, failed):
        erase(admin, each)
    run_jobs()
    assert tables_with(LEAK) == set()
    assert set(Plan.objects.values_list("status", "error")) == {("failed", "Erased by root")}


def test_a_plan_that_is_being_applied_is_not_erased(admin, author):
    plan = author.plan(OBJECTS, target=admin.add_target())
    Apply.objects.create(plan=plan, target=plan.target, started_by=author.user, status="running")
    assert erase(admin, plan).status_code == 409
    assert plan.changes.exists()


def test_the_page_asks_for_a_reason_and_a_confirmation(admin, author):
    plan = author.plan(OBJECTS)
    path = f"/plans/{plan.pk}/erase"
    assert path in admin.browser.get(plan.get_absolute_url()).text
    assert path not in author.browser.get(plan.get_absolute_url()).text
    for form in ({"reason": "A password."}, {"reason": " ", "confirmed": "on"}):
        assert admin.browser.post(path, form).status_code == 422
    assert plan.changes.exists()
    for _ in range(2):  # As from a second tab.
        assert admin.browser.post(path, {"reason": "A.", "confirmed": "on"}).status_code == 302
    assert (plan.changes.exists(), Entry.objects.filter(action="plan.erased").count()) == (False, 1)
