import json
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from dashboard.plans.models import Plan
from tests.support.jobs import run_jobs
from tests.support.pages import config_map, parse
from tests.support.team import Member

pytestmark = pytest.mark.django_db
OLD = json.dumps([config_map("kept", a="1", b="2"), config_map("gone")])
NEW = json.dumps([config_map("kept", a="1")])


@pytest.fixture
def alice():
    return Member("alice", "planner")


def upload(text):
    return SimpleUploadedFile("objects.json", text.encode())


def planned(member, **form):
    response = member.browser.post("/plans/new", form)
    assert response.status_code == 302, parse(response.content).texts(".errorlist")
    run_jobs()
    return Plan.objects.latest("pk")


def field(document, name):
    (element,) = document.all(f"#id_{name}")
    return element.text.removeprefix("\n") if element.tag == "textarea" else element["value"]


def test_an_old_and_a_new_file_give_the_removals_with_nothing_else_chosen(alice):
    plan = planned(alice, desired=upload(NEW), base=upload(OLD))
    document = parse(alice.browser.get(plan.get_absolute_url()).content)
    assert plan.summary["delete"] == 1
    assert document.all(".change")[1].texts("del") == ['b: "2"']


@pytest.mark.parametrize(
    ("form", "baseline"),
    [
        ({}, "none"),
        ({"compare": "base", "base_text": " \n"}, "none"),
        ({"compare": "base", "base_text": OLD}, "base"),
        ({"compare": "current", "current_text": OLD}, "snapshot"),
        ({"compare": "base", "current_text": OLD}, "snapshot"),
    ],
)
def test_whatever_is_pasted_is_used(alice, form, baseline):
    assert planned(alice, desired_text=NEW, **form).basis["baseline"] == baseline


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"desired_text": ""}, "Add the new version"),
        ({"desired_text": "kind: [\n"}, "pasted.yaml:"),
        ({"desired_text": "kind: [\n"}, "the new version)"),
        ({"base_text": "kind: [\n"}, "the old version)"),
        ({"compare": "current"}, "Add the snapshot"),
        ({"ticket": "javascript:x"}, "http or https"),
        ({"compare": "target"}, "not one of the available choices"),
        ({"target": "missing"}, "not one of the available choices"),
        ({"namespace": "Not Valid"}, "namespace"),
    ],
)
def test_the_form_names_the_fault_and_keeps_what_was_typed(alice, form, cause):
    typed = {"title": "<b>Mine", "desired_text": NEW, "base_text": OLD, "namespace": "x", **form}
    response = alice.browser.post("/plans/new", typed)
    document = parse(response.content)
    assert response.status_code == 422
    assert cause in " ".join(document.texts(".errorlist") + document.texts(".alert"))
    for name in ("title", "desired_text", "base_text", "namespace"):
        assert field(document, name) == typed[name]
    assert not Plan.objects.exists()


@pytest.mark.parametrize(
    ("form", "baseline"),
    [
        ({"compare": "target", "base_text": OLD}, "snapshot"),
        ({"compare": "base", "base_text": OLD}, "base"),
        ({"compare": "base"}, "snapshot"),
    ],
)
def test_a_targets_own_baseline_is_used_unless_the_old_version_is_chosen(alice, form, baseline):
    admin = Member("root", "admin")
    admin.add_target("prod")
    assert admin.upload("/targets/prod/snapshot", snapshot=upload(OLD)).status_code == 200
    plan = planned(alice, desired_text=NEW, target="prod", **form)
    assert plan.basis["baseline"] == baseline


def test_an_upload_past_the_limit_keeps_the_form(alice, settings):
    settings.LIMITS = replace(settings.LIMITS, max_upload_mb=1)
    response = alice.browser.post("/plans/new", {"title": "Big", "desired": upload("#" * 2**21)})
    document = parse(response.content)
    assert "larger than 1 MB" in document.texts(".alert")[0]
    assert field(document, "title") == "Big"


def test_a_revision_starts_from_the_settings_but_never_the_text_of_its_plan(alice):
    plan = planned(alice, desired_text=NEW, title="First", namespace="shop")
    document = parse(alice.browser.get(f"/plans/new?supersedes={plan.pk}").content)
    values = [
        field(document, name) for name in ("title", "namespace", "supersedes", "desired_text")
    ]
    assert values == ["First", "shop", str(plan.pk), ""]


def test_a_revision_that_fails_under_the_form_can_be_sent_again(alice):
    first, htmx = planned(alice, desired_text=NEW), {"HX-Request": "true"}
    form = {"desired_text": NEW, "supersedes": first.pk}
    alice.browser.post("/plans/new", form, headers=htmx)
    failing = first.newer_revision()
    alice.browser.post(f"{failing.get_absolute_url()}/cancel?under_form=1", headers=htmx)
    assert planned(alice, **form).supersedes == first


def test_a_viewer_is_not_offered_the_form_and_is_told_why():
    viewer = Member("vera", "viewer")
    assert "/plans/new" not in viewer.browser.get("/").text
    response = viewer.browser.post("/plans/new", {"desired_text": NEW})
    assert response.status_code == 403
    assert "planner role" in response.text


def test_an_expired_form_and_an_unknown_address_get_pages_of_ours(alice):
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(alice.user)
    assert parse(strict.post("/plans/new").content).texts("h1") == ["The form has expired"]
    assert parse(strict.get("/nowhere").content).texts("h1") == ["There is nothing here"]
