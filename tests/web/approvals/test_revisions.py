"""What a revision takes over from its plan, and how the two are compared."""

import json

import pytest

from dashboard.plans.models import Plan
from dashboard.reviews.differences import Difference
from tests.support.jobs import run_jobs
from tests.support.pages import deployment, parse
from tests.support.team import Member, config_map
from tests.support.uploads import planned

pytestmark = pytest.mark.django_db

NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
OLD, NEW, NEWER = (config_map(mode=mode) for mode in ("old", "new", "newer"))


def latest():
    run_jobs()
    return Plan.objects.latest("pk")


def actions(summary):
    return {action: number for action, number in summary.items() if number}


def revise_on_the_page(member, plan, **changed):
    """Posts the form as the page fills it in, with a new version pasted."""
    form = member.browser.get(f"/plans/new?supersedes={plan.pk}").context["form"]
    filled = {field.name: field.value() for field in form if field.value()}
    answer = member.browser.post(
        "/plans/new", filled | {"desired_text": json.dumps(NEWER)} | changed
    )
    assert answer.status_code == 302, answer.context["form"].errors
    return latest()


def differences(member, plan):
    return member.get(f"/plans/{plan.pk}/revision").json()["differences"]


def edits(difference):
    return [(f["before"], f["after"]) for f in difference["change"]["fields"]]


def scaled(replicas):
    """A Deployment as a snapshot holds it after `kubectl scale`."""
    body = deployment("web", replicas=replicas)
    owner = {"manager": "kubectl", "operation": "Update", "subresource": "scale"}
    fields = {"fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {"f:replicas": {}}}}
    body["metadata"]["managedFields"] = [owner | fields | {"apiVersion": "apps/v1"}]
    return body


@pytest.mark.parametrize("baseline", ["base", "snapshot", "target", "base despite the target"])
def test_a_revision_keeps_the_old_version_and_the_baseline(baseline, admin, author):
    stored = [OLD, NAMESPACE]
    given = {"current": stored} if baseline == "snapshot" else {}
    if "target" in baseline:
        target = admin.add_target(snapshot=json.dumps(stored))
        given = {"target": target, "live": baseline == "target"}
    first = author.plan([NEW], stored, **given)
    form = author.browser.get(f"/plans/new?supersedes={first.pk}").text
    assert f"The old version of plan {first.pk} is used again" in form

    second = revise_on_the_page(author, first)
    planned(author, json.dumps(NEW), supersedes=second.pk)
    for revision in (second, latest()):
        assert actions(revision.summary) == {"update": 1, "delete": 1}
        assert (revision.risk, revision.basis["baseline"]) == ("critical", first.basis["baseline"])
        assert revision.uses_target_baseline == first.uses_target_baseline


def test_a_revision_can_replace_or_drop_what_was_stored(author):
    def first():
        return author.plan([NEW], [OLD, NAMESPACE], [OLD, NAMESPACE])

    replaced = revise_on_the_page(author, first(), base_text=json.dumps(OLD))
    assert (actions(replaced.summary), replaced.basis["baseline"]) == ({"update": 1}, "snapshot")
    dropped = revise_on_the_page(author, first(), drop_base="on", compare="base")
    assert actions(dropped.summary) == {"create": 1}
    by_rest = planned(author, json.dumps(NEW), supersedes=first().pk, keep_baseline="false")
    assert actions(by_rest["summary"]) == {"create": 1}


def test_a_kept_old_version_is_read_from_the_root_that_it_had(author):
    tree = {"prod/a.json": json.dumps(OLD), "test/a.json": json.dumps(NAMESPACE)}
    first = planned(author, tree, base=tree, root="prod")
    second = planned(author, json.dumps(NEW), supersedes=first["id"])
    assert actions(second["summary"]) == {"update": 1}


@pytest.fixture
def conflicted(author):
    plan = author.plan([deployment("web")], current=[scaled(5)], options={"namespace": "shop"})
    assert plan.blocked
    return plan


def test_a_plan_blocked_by_a_conflict_offers_to_force_it(conflicted, author, bob):
    url = conflicted.get_absolute_url()
    text = bob.browser.get(url).text
    assert ("without uploading again" in text, "--force" in text) == (True, False)
    buttons = parse(author.browser.get(url).content).all("button")
    (button,) = (each for each in buttons if "force conflicts" in each.text)
    author.browser.post(f"{url}/again", {button["name"]: button["value"]})
    forced = latest()
    assert not forced.blocked
    assert forced.options == conflicted.options | {"force_conflicts": True}
    assert "force conflicts" not in author.browser.get(forced.get_absolute_url()).text

    said = [difference["sentence"] for difference in differences(bob, forced)]
    assert said[0] == "The option force-conflicts was off, and is now on."
    assert any("is taken over" in sentence for sentence in said)
    assert "No longer reported: 1 error." in said
    assert said[0] in bob.browser.get(f"/plans/{forced.pk}/revision").text


def test_the_form_and_the_api_change_only_the_options_that_they_are_given(conflicted, author):
    changed = {"force_conflicts": True, "field_manager": "ci"}
    assert author.post(f"/plans/{conflicted.pk}/again", **changed).status_code == 202
    second = latest()
    assert second.options == conflicted.options | changed
    url = f"{second.get_absolute_url()}/again"
    assert 'value="ci"' in author.browser.get(url).text
    refused = author.browser.post(url, {"strategy": "other", "namespace": "typed"})
    assert (refused.status_code, 'value="typed"' in refused.text) == (422, True)
    author.browser.post(url, {"force_conflicts": "false", "field_manager": ""})
    assert latest().options == conflicted.options
    assert Member("pat", "planner").post(f"/plans/{latest().pk}/again").status_code == 403


def test_stored_files_can_be_compared_with_the_target_after_all(admin, author):
    plan = author.plan([NEW], current=[NEW], target=admin.add_target(snapshot=json.dumps(OLD)))
    author.browser.post(f"/plans/{plan.pk}/again", {"live": "on"})
    assert actions(latest().summary) == {"update": 1}
    said = "The baseline was an uploaded snapshot, and is now the target's snapshot."
    assert differences(author, latest())[0]["sentence"] == said


@pytest.mark.parametrize(
    ("desired", "found", "expected"),
    [
        ({"mode": "new"}, {"mode": "hot", "x": "1"}, {"drift": [("old", "hot")]}),
        ({"mode": "new"}, {"mode": "old", "x": "2"}, {"drift": [("1", "2")]}),
        ({"mode": "new"}, {"mode": "old"}, {"drift": [("1", None)]}),
        ({"mode": "v3"}, {"mode": "old", "x": "1"}, {"result": [("new", "v3")]}),
        (
            {"mode": "v3"},
            {"mode": "old", "x": "2"},
            {"result": [("new", "v3")], "drift": [("1", "2")]},
        ),
    ],
)
def test_drift_is_told_apart_from_what_the_revision_asks_for(author, desired, found, expected):
    first = author.plan([NEW], current=[config_map(mode="old", x="1")])
    second = author.plan([config_map(**desired)], None, [config_map(**found)], supersedes=first.pk)
    assert {d["kind"]: edits(d) for d in differences(author, second) if d["change"]} == expected
    document = parse(author.browser.get(f"/plans/{second.pk}/revision").content)
    assert not document.all(".change")
    assert ("As the earlier plan found it" in document.texts(".sides span")) == (
        "drift" in expected
    )


def test_the_same_files_and_options_differ_in_nothing(author):
    second = author.plan([NEW], supersedes=author.plan([NEW], [OLD]).pk)
    assert "Nothing differs" in author.browser.get(f"/plans/{second.pk}/revision").text


def test_a_difference_that_version_0_2_stored_is_still_read():
    assert Difference.from_json({"address": "a", "sentence": "b", "change": None}).kind == "edit"
