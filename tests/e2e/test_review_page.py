"""The pages in Chromium, on a real server with a real worker."""

import json
import re
from functools import cached_property
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dashboard import demo
from tests.support.browser import assert_accessible, loaded
from tests.support.needs import wait_for
from tests.support.pages import MARKUP, config_map, deployment, long_file, marked_up, secret
from tests.support.server import Server, finished, submit

EXAMPLES = Path(demo.__file__).parent / "examples"
PHONE = {"viewport": {"width": 375, "height": 740}}


class Site:
    def __init__(self, server, browser):
        self.url = server.url
        self.api = server.api("alice", "approver")
        page = browser.new_page()
        page.goto(server.login_link("alice"))
        expect(page.get_by_role("heading", name="Plans", exact=True)).to_be_visible()
        self.session = page.context.storage_state()
        page.close()

    def plan(self, desired, base, **fields):
        plan = finished(self.api, submit(self.api, json.dumps(desired), json.dumps(base), **fields))
        return f"/plans/{plan['id']}"

    @cached_property
    def demos(self):
        """The path of each demo plan, by the name of its example."""
        plans = {plan["title"]: plan["id"] for plan in self.api.get("/plans").json()["items"]}
        ids = {t.parent.name: plans[t.read_text().strip()] for t in EXAMPLES.glob("*/title.txt")}
        return {
            name: f"/plans/{finished(self.api, id_)['id']}" for name, id_ in sorted(ids.items())
        }


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    with Server(tmp_path_factory.mktemp("pages"), "--demo") as server:
        yield Site(server, browser)


@pytest.fixture
def visit(site, new_page):
    def open_page(path, **options):
        page = new_page(storage_state=site.session, **options)
        page.goto(site.url + path)
        return page

    return open_page


def as_file(name, objects):
    return {"name": name, "mimeType": "application/json", "buffer": json.dumps(objects).encode()}


def choose_files(page, side, *files):
    page.locator(f"input[name={side}]").first.set_input_files(files)


def drop_folder(page, side, folder):
    zone = page.locator(f"[data-field={side}]")
    box, devtools = zone.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        event = {"type": step, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        devtools.send("Input.dispatchDragEvent", event)
    expect(zone.locator("li").first).to_contain_text(f"{folder.name}/")


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_upload_through_a_worker_to_the_diff(visit):
    old = [
        deployment("web", "shop/web:1.4", MODE="a"),
        config_map("gone"),
        secret("db", key="hunter2-a"),
    ]
    new = [deployment("web", "shop/web:1.5"), secret("db", key="hunter2-b")]
    page = visit("/")
    assert_accessible(page)
    page.get_by_role("link", name="New plan").click()
    loaded(page.get_by_role("heading", name="New plan"))
    choose_files(page, "desired", as_file("new.json", new))
    choose_files(page, "base", as_file("old.json", old))
    assert_accessible(page)
    page.get_by_role("button", name="Make the plan").click()

    expect(loaded(page.locator(".verdict h2"))).to_have_text("Updates 2 objects and deletes 1")
    web = page.locator(".change", has_text="Deployment shop/web")
    expect(web.locator("del", has_text="name: MODE")).to_be_visible()
    old_line, new_line = (web.locator(tag, has_text="image:") for tag in ("del", "ins"))
    expect(new_line.locator("mark")).to_have_text("5")
    assert old_line.bounding_box()["y"] == new_line.bounding_box()["y"]
    expect(page.locator(".change", has_text="Secret").locator("ins")).to_contain_text("(sensitive)")
    assert "hunter2" not in page.content()


def test_an_error_costs_neither_the_files_nor_the_typing(visit):
    page = visit("/plans/new")
    page.get_by_label("Title").fill("Second try")
    transfer = page.evaluate_handle("new DataTransfer()")
    old = json.dumps(config_map("a", mode="old"))
    transfer.evaluate("(t, text) => t.items.add(new File([text], 'old.json'))", old)
    page.dispatch_event("[data-field=base]", "drop", {"dataTransfer": transfer})
    page.get_by_label("Or paste the new version").fill("kind: [")
    page.get_by_role("button", name="Make the plan").click()

    expect(page.locator(".alert.cause")).to_contain_text("pasted.yaml:")
    expect(page.get_by_label("Or paste the new version")).to_have_value("kind: [")
    expect(page.locator("[data-field=base] li")).to_have_text("old.json")
    page.get_by_label("Or paste the new version").fill(json.dumps(config_map("a", mode="new")))
    page.get_by_role("button", name="Make the plan").click()
    expect(page.locator(".diff del")).to_have_text("mode: old")
    expect(page.locator("h1")).to_contain_text("Second try")


def test_a_failure_in_the_worker_shows_under_the_form(visit):
    too_large_to_check_at_once = "# padding\n" * 30_000 + "kind: [\n"
    page = visit("/plans/new")
    broken = {
        "name": "big.yaml",
        "mimeType": "text/yaml",
        "buffer": too_large_to_check_at_once.encode(),
    }
    choose_files(page, "desired", broken)
    page.get_by_role("button", name="Make the plan").click()
    expect(page.locator("#status .cause")).to_contain_text("big.yaml:")
    expect(page.locator("[data-field=desired] li")).to_have_text("big.yaml")
    expect(page.get_by_role("button", name="Make the plan")).to_be_visible()


def test_a_folder_with_several_overlays_is_planned_with_no_question(visit):
    page = visit("/plans/new")
    page.locator("input[name=desired]").last.set_input_files(EXAMPLES / "40-kustomize/desired")
    drop_folder(page, "base", EXAMPLES / "40-kustomize/base")
    page.get_by_role("button", name="Make the plan").click()
    expect(page.get_by_role("heading", level=1).first).not_to_have_text("New plan")

    renamed = loaded(page.locator(".change", has_text="restarts the pods of").first)
    expect(renamed.locator(".action")).to_contain_text("replace")
    renamed.locator(".remarks a").first.click()
    expect(page.locator(".change:target > summary")).to_contain_text("Deployment")


def test_a_review_by_keyboard_with_its_filters_in_the_url(site, visit):
    def side(version):
        files = [config_map(f"app{n:02}", note=f"{version}-{n}") for n in range(60)]
        return [*files, deployment("web", f"shop/web:{version}")]

    page = visit(site.plan(side("2"), side("1")))
    cards = page.locator(".change")
    for key in "jjo":
        page.keyboard.press(key)
    expect(cards.nth(1).locator("> summary")).to_be_focused()
    expect(cards.nth(1).locator(".diff")).to_be_hidden()

    page.get_by_role("link", name="Show more changes").press("Enter")
    expect(cards.nth(50).locator("> summary")).to_be_focused()
    page.keyboard.press("o")
    expect(cards.nth(50).locator("ins")).to_have_text('note: "2-50"')

    for key in "u/":
        page.keyboard.press(key)
    page.keyboard.type("web:2")
    expect(page).to_have_url(re.compile(r"\?q=web%3A2&view=unified$"))
    page.reload()
    expect(cards).to_have_count(1)
    old, new = (cards.locator(tag).bounding_box() for tag in ("del", "ins"))
    assert (old["x"], old["y"] < new["y"]) == (new["x"], True)
    cards.get_by_role("button", name="unchanged lines").first.click()
    expect(cards.locator(".diff").get_by_text("apiVersion: apps/v1").last).to_be_visible()


def test_a_risk_leads_to_its_diff_and_back(site, visit):
    page = visit(site.demos["10-cluster-api"])
    page.locator("#risks .chip").first.click()
    expect(page.locator(".change:target .diff")).to_be_visible()
    page.locator(".change:target").get_by_role("link", name="Link").click()
    expect(page.locator(".change")).to_have_count(1)
    page.go_back()
    expect(page.locator(".change:target .diff")).to_be_visible()
    page.locator("#clusters .rest button").click()
    expect(page.locator("#clusters tbody tr")).to_have_count(12)


def test_a_diff_of_twenty_thousand_lines_reaches_the_browser_in_pages(site, visit):
    new, old = long_file(20_000, lambda n: n % 5 == 0), long_file(20_000)
    page = visit(site.plan([config_map("big", f=new)], [config_map("big", f=old)]))
    page.locator(".change > summary").click()
    expect(page.locator(".diff .more")).to_contain_text("3,920 changed lines to go")
    page.locator(".diff .more").click()
    expect(page.locator(".diff .more")).to_contain_text("3,840 changed lines to go")
    assert page.locator(".diff [data-n]").count() == 1600


def test_markup_stays_text_on_the_page_and_in_the_exported_file(site, visit, tmp_path):
    page = visit(site.plan(marked_up("2"), marked_up("1"), title=MARKUP))
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="HTML, one file").click()
    download.value.save_as(tmp_path / "plan.html")
    for url in (page.url, (tmp_path / "plan.html").as_uri()):
        page.goto(url)
        expect(page.locator("h1")).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)
        page.get_by_label("Unified").check()
        expect(page.locator(".sides").first).to_be_hidden()
    assert_accessible(page)


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.iterdir()))
def test_each_demo_plan_is_accessible_and_fits_a_phone(site, visit, example):
    # Colours are shared, so each example need be checked in only one scheme.
    is_dark = list(site.demos).index(example) % 2
    page = visit(site.demos[example], color_scheme="dark" if is_dark else "light")
    expect(page.locator(".diff").first).to_be_visible()
    assert_accessible(page)
    page.set_viewport_size(PHONE["viewport"])
    assert fits_the_screen(page)


def test_the_list_and_the_form_on_a_phone(site, visit):
    page = visit("/", color_scheme="dark", **PHONE)
    assert fits_the_screen(page)
    page.get_by_label("Search plans").fill("node image")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page).to_have_url(re.compile(r"q=node(%20|\+)image"))
    page.get_by_role("link", name="New plan").click()
    page.get_by_label("A snapshot of the cluster").check()
    expect(page.get_by_label("Or paste the snapshot")).to_be_visible()
    assert fits_the_screen(page)
    assert_accessible(page)


def test_a_search_is_shown_though_the_list_was_refreshed_meanwhile(visit):
    page, searches = visit("/"), []
    page.route(re.compile("q=node"), lambda route: searches.append(route))
    with page.expect_request(re.compile("q=node")):
        page.get_by_label("Search plans").fill("node image")
    # As the list does by itself while any plan is being made.
    page.evaluate("htmx.ajax('GET', '/', {source: '#plans', target: '#plans', swap: 'outerHTML'})")
    wait_for(lambda: page.title() and searches, "the search")[0].continue_()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_print_drops_the_controls_and_unfolds_what_is_closed(site, visit):
    page = visit(site.plan([config_map("a", v="2")], [config_map("a", v="1")]), color_scheme="dark")
    page.locator(".change > summary").click()
    page.emulate_media(media="print")
    expect(page.locator(".topbar")).to_be_hidden()
    assert page.locator(".diff ins").evaluate("line => line.checkVisibility()")
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "light"


def test_the_tree_loads_on_demand_and_filters_the_list_in_place(site, visit):
    def side(version):
        return [
            *(config_map(f"c{n}", v=f"{version}.{n}") for n in range(12)),
            deployment("web", version),
        ]

    page = visit(site.plan(side("2"), side("1")))
    tree, cards = page.locator(".tree"), page.locator(".change")
    expect(tree.get_by_text("shop/c7")).to_have_count(0)
    tree.get_by_label("Contents of ConfigMap").click()
    tree.get_by_role("link", name="shop/c7").click()
    expect(cards).to_have_count(1)
    expect(page).to_have_url(re.compile(r"address=ConfigMap%2Fshop%2Fc7"))
    expect(tree.locator("[aria-current]")).to_contain_text("shop/c7")
    assert_accessible(page)
    page.go_back()
    expect(cards).to_have_count(13)
