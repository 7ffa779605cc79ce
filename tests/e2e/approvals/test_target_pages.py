"""A target's rules, its page and its drift in Chromium, against a real kube-apiserver."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, loaded
from tests.support.live import Site, config_map, deployment
from tests.support.needs import wait_for
from tests.support.rules import DOCUMENTED, rule
from tests.support.server import Server, finished, submit

PHONE = {"width": 360, "height": 740}
RULES = DOCUMENTED["image-bumps"] + rule("require", "change.name == 'db'", group="dba")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("targets")) as running:
        yield running


def look(page, name):
    assert_accessible(page)
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], name
    page.set_viewport_size(size)


def test_rules_are_tried_and_saved_and_drift_is_checked(server, api_server, new_page):
    site, admin, author = Site(api_server), server.api("root", "admin"), server.api("ann")
    admin.post("/groups", json={"name": "dba"})
    admin.post("/targets", json={"name": "prod", "kubeconfig": api_server.kubeconfig().read_text()})

    def plan(title, *objects):
        fields = {"title": title, "target": "prod", "namespace": site.namespace}
        return finished(author, submit(author, json.dumps(objects), **fields))

    first = plan("Install the shop", deployment("web"), config_map("settings", mode="safe"))
    path = f"/plans/{first['id']}"
    admin.post(f"{path}/reviews", json={"decision": "approve", "digest": first["digest"]})
    author.post(f"{path}/apply")
    wait_for(lambda: author.get(path).json()["applied_at"], "the apply")
    plan("Release 2", deployment("web", image="example.com/web:2"))
    database = plan("Add a database", config_map("db", size="1"))

    page = new_page()
    page.goto(admin.post("/users/root/login-link").json()["url"])
    page.get_by_role("link", name="Targets").click()
    page.get_by_role("link", name="Settings of prod").click()
    rules, trial = page.get_by_label("The team's rules"), page.locator("#trial")
    loaded(rules).fill(rule("deny", "change.knd == ''"))
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".errorlist")).to_contain_text("Line 1: rule deny: `change` has no key")
    rules.fill(RULES)
    page.context.clear_cookies()
    page.get_by_role("button", name="Try on recent plans").click()
    expect(page.locator("#toast")).to_contain_text("Your sign-in has ended")
    other_tab = page.context.new_page()
    other_tab.goto(admin.post("/users/root/login-link").json()["url"])
    expect(other_tab.get_by_role("heading", name="Plans", exact=True)).to_be_visible()
    other_tab.close()
    page.get_by_role("button", name="Try on recent plans").click()
    expect(trial).to_contain_text("Rule require asks for 1 approval from dba.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved prod.")).to_be_visible()
    expect(trial).to_contain_text("Rule image-bumps asks for no approval")
    look(page, "form")

    wait_for(lambda: author.get(f"/plans/{database['id']}").json()["rules"], "the recheck")
    page.goto(database["url"])
    expect(page.locator("#review")).to_contain_text("Waits for dba.")
    look(page, "panel")

    site.kubectl("set", "image", "deployment/web", "app=example.com/web:hotfix")
    site.kubectl("delete", "configmap", "settings")
    page.get_by_role("link", name="prod", exact=True).click()
    page.get_by_role("button", name="Check now").click()
    expect(page.locator("#drift")).to_contain_text("Set by kubectl-set")
    expect(page.locator("#waiting")).to_contain_text("Add a database")
    look(page, "target")
    page.get_by_role("link", name="See the whole check").click()
    expect(page.get_by_text("It cannot be approved or applied")).to_be_visible()
    page.go_back()
    page.get_by_label("Find an object").fill("web")
    page.get_by_role("button", name="Find").click()
    page.get_by_role("link", name="Deployment.apps").click()
    expect(page.get_by_role("row", name="Release 2")).to_contain_text("example.com/web:2")
    look(page, "history")
