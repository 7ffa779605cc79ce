"""Decisions, revisions and applies in Chromium, against a real kube-apiserver."""

import json
import re

import pytest
from playwright.sync_api import expect

from diffs.report.html.links import anchor
from tests.support.browser import assert_accessible
from tests.support.live import Site, config_map, deployment
from tests.support.needs import wait_for
from tests.support.server import Server, finished, submit

PHONE = {"viewport": {"width": 360, "height": 740}}


class Team:
    def __init__(self, server, api_server):
        self.url, self.admin, self.author = (
            server.url,
            server.api("root", "admin"),
            server.api("ann"),
        )
        target = {"name": "prod", "kubeconfig": api_server.kubeconfig().read_text()}
        self.admin.post("/targets", json=target).raise_for_status()

    def plan(self, objects, base=None, **fields):
        base = base and json.dumps(base)
        return finished(self.author, submit(self.author, json.dumps(objects), base, **fields))

    def decide(self, plan, decision="approve", comment=""):
        body = {"decision": decision, "digest": plan["digest"], "comment": comment}
        self.admin.post(f"/plans/{plan['id']}/reviews", json=body).raise_for_status()

    def apply(self, plan):
        path = f"/plans/{plan['id']}"
        started = self.author.post(f"{path}/apply").raise_for_status().json()
        wait_for(lambda: self.author.get(path).json()["state"] != "applying", "the apply")
        return f"{path}/applies/{started['id']}"


@pytest.fixture(scope="module")
def team(tmp_path_factory, api_server):
    with Server(tmp_path_factory.mktemp("decisions")) as server:
        yield Team(server, api_server)


@pytest.fixture
def visit(team, new_page):
    def open_page(user, path, **options):
        page = new_page(**options)
        page.goto(team.admin.post(f"/users/{user}/login-link").json()["url"])
        expect(page.get_by_role("heading", name="Plans", exact=True)).to_be_visible()
        page.goto(team.url + path)
        return page

    return open_page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_after_kubectl_scale_the_stored_files_are_planned_again_and_forced(team, visit, api_server):
    site, web = Site(api_server), deployment("web")
    web["spec"]["replicas"] = 2
    site.apply(web)
    web["spec"]["replicas"] = 3
    plan = team.plan([web], target="prod", namespace=site.namespace, field_manager="topoplan")
    team.decide(plan)
    site.kubectl("scale", "deployment/web", "--replicas=5")

    page = visit("ann", team.apply(plan))
    expect(page.get_by_text("As the later plan found it")).to_be_visible()
    button(page, "Plan again").click()
    button(page, "Plan again and force conflicts").click()
    expect(page.locator(".outcome")).to_contain_text("Nothing blocks")
    page.get_by_role("link", name="See what differs").click()
    expect(page.locator("main")).to_contain_text("force-conflicts was off, and is now on")
    assert_accessible(page)

    page.go_back()
    page.get_by_text("Revise", exact=True).click()
    page.get_by_role("link", name="Plan them with other options").click()
    page.get_by_label("Take over fields").uncheck()
    assert_accessible(page)
    button(page, "Plan again").click()
    expect(page.locator(".outcome")).to_contain_text("Blocked")


def test_a_rejection_in_another_tab_is_told_and_costs_no_typed_comment(team, visit):
    plan, twin = (team.plan([config_map("twin")]) for _ in range(2))
    page = visit("root", f"/plans/{plan['id']}")
    page.get_by_label("Review comment").fill("Looks fine.")
    team.decide(twin, "reject", "Not during the sale.")
    button(page, "Approve").click()
    expect(page.locator("#review")).to_contain_text(f"rejected by root in plan {twin['id']}")
    expect(page.get_by_label("Review comment")).to_have_value("Looks fine.")

    page.goto(team.url)
    page.get_by_label("State").select_option("rejected")
    expect(page).to_have_url(re.compile("state=rejected"))
    expect(page.locator("tbody tr")).to_have_count(2)
    assert_accessible(page)


def test_a_link_to_a_change_past_the_first_fifty_opens_it(team, visit):
    plan = team.plan([config_map(f"c{n:02}", n=str(n)) for n in range(60)])
    wanted = anchor("ConfigMap/default/c59")
    page = visit("ann", f"/plans/{plan['id']}#{wanted}")
    expect(page.locator(f"#{wanted} .diff")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_role("heading", name="Plans", exact=True)).to_be_visible()


def test_the_journal_and_the_list_fit_a_phone(team, visit, api_server):
    objects = [config_map(f"a-name-that-is-rather-long-for-a-phone-{n}", a="b") for n in range(2)]
    plan = team.plan(objects, target="prod", namespace=Site(api_server).namespace)
    team.decide(plan)
    page = visit("ann", "/", **PHONE)
    for path in (team.apply(plan), f"/plans/{plan['id']}/record", "/"):
        page.goto(team.url + path)
        edges = page.locator(":is(.journal, .plan-list) :is(td, .badge)").evaluate_all(
            "all => all.map(element => element.getBoundingClientRect().right)"
        )
        assert max(edges) <= 360, path
    assert_accessible(page)
