"""Forms that were opened earlier, are sent twice, or come back with an error."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.accounts.models import ApiToken
from dashboard.targets.models import Target
from dashboard.webhooks.models import Webhook
from tests.support.loopback import kubeconfig_text, serving, status
from tests.support.pages import parse
from tests.support.team import config_map

pytestmark = pytest.mark.django_db

EDIT = "/targets/prod/edit"
SNAPSHOT = json.dumps(config_map())
# Storing a kubeconfig makes no connection.
KUBECONFIG = kubeconfig_text({"server": "https://cluster.invalid"}, {"token": "hunter2"})


def filled_in(response):
    """Returns what a browser would send for the fields on this page."""
    data = {}
    for field in parse(response.content).walk():
        attributes, kind = field.attributes, field.attributes.get("type")
        if field.tag == "textarea":
            value = "\r\n".join(field.text.splitlines()[1:])
        elif field.tag == "select":
            options = field.all("option")
            value = next((o for o in options if "selected" in o.attributes), options[0])["value"]
        elif kind in ("checkbox", "radio"):
            value = attributes.get("value", "on") if "checked" in attributes else None
        else:
            value = attributes.get("value", "") if field.tag == "input" and kind != "file" else None
        if value is not None:
            data.setdefault(field["name"], []).append(value)
    return data


def errors(response):
    return " ".join(parse(response.content).texts(".errorlist"))


def test_a_target_form_opened_earlier_saves_only_its_own_edits(admin):
    admin.add_target(ignore_rules="- kind: Job\n  path: spec\n")
    opened = filled_in(admin.browser.get(EDIT))
    admin.post("/groups", name="sre")
    newer = {"visible_to": ["sre"], "plan_only": True, "ignore_rules": "", "approval_hours": 1}
    admin.patch("/targets/prod", kubeconfig=KUBECONFIG, **newer)
    failed = admin.browser.post(EDIT, opened | {"description": "Mine", "required_approvals": 21})
    saved = admin.browser.post(EDIT, filled_in(failed) | {"required_approvals": 2})
    assert saved.status_code == 302
    expected = newer | {"source": "kubeconfig", "description": "Mine", "required_approvals": 2}
    assert expected.items() <= admin.get("/targets/prod").json().items()


def test_a_user_form_opened_earlier_does_not_reactivate(admin, bob):
    opened = filled_in(admin.browser.get("/users/bob"))
    admin.patch("/users/bob", is_active=False)
    admin.browser.post("/users/bob", opened | {"role": "planner"})
    bob.user.refresh_from_db()
    assert (bob.user.role, bob.user.is_active) == ("planner", False)


def test_two_edits_of_one_setting_are_shown_before_the_later_one_wins(admin):
    admin.add_target()
    opened = filled_in(admin.browser.get(EDIT))
    admin.patch("/targets/prod", required_approvals=3, description="Theirs")
    refused = admin.browser.post(EDIT, opened | {"required_approvals": 2})
    assert "it was set to: 3" in errors(refused)
    assert Target.objects.get().required_approvals == 3
    admin.browser.post(EDIT, filled_in(refused))
    assert Target.objects.values_list("required_approvals", "description").get() == (2, "Theirs")


def test_a_pasted_kubeconfig_does_not_erase_a_snapshot_that_was_stored_meanwhile(admin):
    admin.add_target(kubeconfig=KUBECONFIG)
    opened = filled_in(admin.browser.get(EDIT))
    admin.patch("/targets/prod", snapshot=SNAPSHOT)
    assert "set to: snapshot" in errors(
        admin.browser.post(EDIT, opened | {"kubeconfig": KUBECONFIG})
    )
    assert Target.objects.get().source == "snapshot"


@pytest.mark.parametrize("stored", [{"kubeconfig": KUBECONFIG}, {"snapshot": SNAPSHOT}])
def test_what_is_stored_is_erased_only_with_a_tick(admin, stored):
    admin.add_target(**stored)
    (source,) = stored
    form = filled_in(admin.browser.get(EDIT)) | {"source": "none"}
    assert f"erases the stored {source}" in errors(admin.browser.post(EDIT, form))
    assert Target.objects.get().source == source
    admin.browser.post(EDIT, form | {"erase": "on"})
    assert Target.objects.get().source == "none"


@pytest.mark.parametrize("source", ["kubeconfig", "snapshot"])
def test_a_replacement_that_was_lost_to_an_error_is_not_reported_as_saved(admin, source):
    admin.add_target(**{source: KUBECONFIG if source == "kubeconfig" else SNAPSHOT})
    new = KUBECONFIG if source == "kubeconfig" else SimpleUploadedFile("a.json", SNAPSHOT.encode())
    form = filled_in(admin.browser.get(EDIT)) | {source: new, "approval_hours": 0}
    failed = admin.browser.post(EDIT, form)
    warned = admin.browser.post(EDIT, filled_in(failed) | {"approval_hours": 1})
    assert f"The {source} that you gave was not saved" in errors(warned)
    assert admin.browser.post(EDIT, filled_in(warned)).status_code == 302


@pytest.mark.parametrize(
    "pasted", [KUBECONFIG[:-9], "users: [token: hunter2", "hunter2", "*hunter2"]
)
def test_testing_a_broken_kubeconfig_neither_saves_nor_quotes_it(admin, pasted):
    with serving(lambda request: status(401)) as url:
        admin.add_target(kubeconfig=kubeconfig_text({"server": url}, {"token": "old"}))
        form = {"source": "kubeconfig", "kubeconfig": f"{pasted}\n\t]"}
        answer = admin.browser.post("/targets/prod/test", form, follow=True)
    assert "Tested the pasted kubeconfig" in parse(answer.content).texts(".error")[0]
    assert "hunter2" not in answer.text
    assert Target.objects.get().server == url


@pytest.mark.parametrize(
    ("path", "typed", "model"),
    [
        ("/account", {"name": "CI"}, ApiToken),
        ("/webhooks", {"url": "http://receiver.invalid/"}, Webhook),
    ],
)
def test_a_form_sent_twice_adds_once(admin, path, typed, model):
    form, before = filled_in(admin.browser.get(path)) | typed, model.objects.count()
    first, second = (admin.browser.post(path, form) for _ in range(2))
    assert "not shown again" in first.text
    assert "was sent before" in second.text
    assert model.objects.count() == before + 1
    admin.browser.post(path, filled_in(second))
    assert model.objects.count() == before + 2
