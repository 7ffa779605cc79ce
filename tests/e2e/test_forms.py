"""Forms in Chromium: they keep what was entered, and do only what was asked."""

import json
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.support.pages import config_map
from tests.support.server import Server

_numbers = count()


class Site:
    """Makes users through the API, because each `topoplan` command takes seconds to start."""

    def __init__(self, server):
        self.url, self.api = server.url, server.api("root", "admin")

    def add(self, what, name_key="name", **settings):
        name = f"{what[:-1]}{next(_numbers)}"
        self.api.post(f"/{what}", json={name_key: name, **settings}).raise_for_status()
        return name

    def link(self, user):
        return self.api.post(f"/users/{user}/login-link").json()["url"]

    def items(self, path):
        return self.api.get(path).json()["items"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("forms")) as server:
        yield Site(server)


@pytest.fixture
def admin(site):
    return site.add("users", "username", role="admin")


@pytest.fixture
def visit(site, admin, new_page):
    def open_page(path, **options):
        page = new_page(**options)
        page.goto(f"{site.link(admin)}?next={path}")
        page.wait_for_url(site.url + path)
        return page

    return open_page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def choose(page, path):
    inputs = page.locator("input[name=desired]")
    (inputs.last if path.is_dir() else inputs.first).set_input_files(path)


def planned_names(site, page):
    button(page, "Make the plan").click()
    expect(page.locator(".verdict")).to_be_visible()
    changes = site.items(f"{page.url.removeprefix(site.url)}/changes")
    return sorted(change["name"] for change in changes)


def test_files_of_one_name_are_all_planned_unless_removed_or_added_again(site, visit, tmp_path):
    page = visit("/plans/new")
    zone = page.locator("[data-field=desired]")
    for name in "abc":
        choose(page, write(tmp_path / name / "app.json", config_map(name)))
    expect(zone.locator("li")).to_have_text(["app.json", "app (2).json", "app (3).json"])
    expect(zone).to_contain_text("Another app.json was added as app (3).json")
    button(page, "Remove app (2).json").click()
    for path in (tmp_path / "a/app.json", write(tmp_path / "c/app.json", config_map("edited"))):
        choose(page, path)
        expect(zone).to_contain_text("Replaced the earlier copy of app.json")
        expect(zone.locator("li")).to_have_count(2)
    assert planned_names(site, page) == ["a", "edited"]


def test_folders_of_one_name_stay_apart_and_a_file_can_be_removed_from_one(site, visit, tmp_path):
    page = visit("/plans/new")
    for team in "ab":
        for name in ("one", "two"):
            write(tmp_path / team / f"prod/{name}.json", config_map(f"{team}-{name}"))
        choose(page, tmp_path / team / "prod")
    page.get_by_text("prod (2)/ (2 files)").click()
    button(page, "Remove prod (2)/one.json").click()
    assert planned_names(site, page) == ["a-one", "a-two", "b-two"]


def test_enter_in_the_title_picks_no_overlay(visit, tmp_path):
    for overlay in ("prod", "test"):
        generator = {"configMapGenerator": [{"name": overlay, "literals": ["a=b"]}]}
        write(tmp_path / "tree" / overlay / "kustomization.yaml", generator)
    page = visit("/plans/new")
    choose(page, tmp_path / "tree")
    button(page, "Make the plan").click()
    expect(page.locator(".roots button")).to_have_count(2)
    with page.expect_response("**/plans/new") as answer:
        page.get_by_label("Title").press("Enter")
    assert "Which Kustomize root" in answer.value.text()
