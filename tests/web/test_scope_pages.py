import json
import re
from unittest import mock

import pytest

from dashboard.plans.jobs import store, worker
from dashboard.plans.models import Section
from dashboard.reviews import exports
from diffs.report.markdown import render_markdown
from diffs.report.text import render_text
from tests.support.objects import one_change
from tests.support.pages import config_map, parse
from tests.support.pulls import OVERLAYS
from tests.support.repositories import plan_edit
from tests.support.scopes import repository_plan
from tests.support.team import Member

pytestmark = pytest.mark.django_db
HTMX = {"HX-Request": "true"}
RELEASE = "HelmRelease.example.com/shop/release"


@pytest.fixture
def alice():
    return Member("alice", "planner")


@pytest.fixture
def plan(alice):
    return stored(alice, repository_plan())


def stored(member, result):
    def store_instead(job, _, *rest):
        store.store_result(job, result, *rest)

    with mock.patch.object(worker, "store_result", store_instead):
        return member.plan()


def page(member, url, **options):
    response = member.browser.get(url.partition("#")[0], **options)
    assert response.status_code == 200
    return parse(response.content)


def test_the_page_leads_with_the_scopes_and_shows_a_shared_edit_once(alice, plan):
    document = page(alice, plan.get_absolute_url())
    assert document.all(".section")[0]["id"] == "scopes"
    assert "Built5 roots (clusters/dev, clusters/staging and 3 more)" in document.texts(
        ".where div"
    )
    assert document.texts("#results h3") == ["In dev", "In dev, prod-eu and staging", "In prod-us"]
    assert len(document.all(".diff")) == 3
    assert "Changed differently in prod-us." in document.texts(".remarks a")
    assert document.texts(".chain a")[:2] == ["Kustomization shop/apps", "HelmRelease shop/release"]
    assert "idle-" not in document.text
    (later,) = document.all(".others li")
    assert page(alice, later["hx-get"], headers=HTMX).texts("li")[:2] == ["pinned", "idle-0"]


def test_each_node_of_the_tree_lists_as_many_changes_as_it_counts(alice, plan):
    def nodes(document):
        for item in document.all("li"):
            if "hx-get" in item.attributes:
                yield from nodes(page(alice, item["hx-get"], headers=HTMX))
            else:
                yield item.all("a")[0]

    (tree,) = page(alice, plan.get_absolute_url()).all(".tree")
    found = list(nodes(tree))
    assert len(found) == 4 + 4 + 5 + 5  # Scopes, owners, kinds and objects.
    for link in found:
        (expected,) = link.texts(".tally") or ["1"]
        assert len(page(alice, link["href"]).all(".change")) == int(expected)


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("scope=dev", ["apps", "release", "web", "old"]),
        (f"applied_by=dev::{RELEASE}", ["web", "old"]),
        ("scope=staging&applied_by=none", ["apps"]),
        ("scope=nowhere", []),
    ],
)
def test_the_api_filters_by_scope_and_applier(alice, plan, query, names):
    items = alice.get(f"/plans/{plan.pk}/changes?{query}").json()["items"]
    assert [item["name"] for item in items] == names


def test_a_plan_that_was_stored_without_the_new_sections_opens(alice):
    plan = alice.plan()
    section = Section.objects.get(plan=plan, name="overview")
    for key in ("built", "scopes", "other_scopes", "applications", "unread", "tree", "scope_names"):
        del section.data[key]
    section.save()
    assert page(alice, plan.get_absolute_url()).all(".change")


def test_a_large_html_export_is_streamed(alice, plan, monkeypatch):
    url = f"/plans/{plan.pk}/export?format=html"
    monkeypatch.setattr(exports, "_STREAM_FROM_BYTES", 0)
    for response in (alice.get(url), alice.browser.get(url)):
        assert response.streaming
        assert len(parse(response.getvalue()).all(".change")) == 16


def test_no_page_holds_a_direction_override_except_in_a_form_value(alice):
    odd, family = "a\u202eb", "👩\u200d💻"
    thing = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": odd}}
    plan = alice.plan([config_map("c")], [thing], title=f"{odd} {family}")
    assert alice.post(f"/plans/{plan.pk}/comments", text=odd).status_code == 201
    url = plan.get_absolute_url()
    for path in ("/", url, f"{url}/record", f"{url}/export?format=html"):
        response = alice.browser.get(path)
        text = parse(response.content).text
        assert f"a\\u202eb {family}" in text
        assert "\u202e" not in text
        assert int(response["Content-Length"]) == len(response.content)
    searched = page(alice, f"{url}?q={odd}")
    assert [box["value"] for box in searched.all("input") if box["name"] == "q"] == [odd]


def test_terraforms_changes_are_not_listed_under_a_scope(alice):
    files = OVERLAYS | {"plan.json": json.dumps(one_change(before={"size": 1}, after={"size": 2}))}
    result = plan_edit(files)
    for render in (render_text, render_markdown):
        assert re.findall(r"(?:==|####) In ([\w/]+)", render(result))[-1] == "Terraform"
    document = page(alice, stored(alice, result).get_absolute_url())
    assert document.texts("#results h3")[-1] == "In Terraform"
    (node,) = (link for link in document.all(".tree a") if "No scope" in link.text)
    assert page(alice, node["href"]).texts(".change .name b") == ["a.b"]
