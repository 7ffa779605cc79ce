"""Forms in Chromium: they keep what was entered, and do only what was asked."""

import json
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.loopback import kubeconfig_text, serving, status
from tests.support.pages import config_map
from tests.support.server import Server, finished, submit

_numbers = count()


class Site:
    """Makes users through the API, because each `topoplan` command takes seconds to start."""

    def __init__(self, server):
        self.url, self.api = server.url, server.api("root", "admin")

    def add(self, what, name_key="name", **settings):
        name = f"{what[:-1]}{next(_numbers)}"
        self.api.post(f"/{what}", json={name_key: name, **settings}).raise_for_status()
        return name

    def add_webhook(self):
        """Adds a webhook for a target that gets no plans, so that nothing is sent."""
        return self.add("webhooks", url="http://receiver.invalid/", target=self.add("targets"))

    def link(self, user):
        return self.api.post(f"/users/{user}/login-link").json()["url"]

    def plan(self):
        objects = json.dumps(config_map(f"map{next(_numbers)}"))
        return f"/plans/{finished(self.api, submit(self.api, objects))['id']}"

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
        expect(page).to_have_url(site.url + path)
        page.wait_for_load_state()
        return page

    return open_page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def question_after(page, name, answer):
    """Presses a button, accepts or dismisses the question that follows, and returns its text."""
    page.once("dialog", lambda dialog: getattr(dialog, answer)())
    with page.expect_event("dialog") as asked:
        button(page, name).click()
    return asked.value.message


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


def test_enter_in_the_title_makes_no_second_plan_while_the_first_is_made(site, visit, admin):
    page = visit("/plans/new")
    page.route("**/progress?*", lambda route: route.fulfill(status=204))
    page.get_by_label("Or paste the new version").fill(json.dumps(config_map("once")))
    page.get_by_label("Title").press("Enter")
    expect(page.locator("#status progress")).to_be_visible()
    page.get_by_label("Title").press("Enter")
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    assert len(site.items(f"/plans?q={admin}")) == 1


def test_enter_in_the_title_picks_no_overlay(visit, tmp_path):
    for overlay in ("prod", "test"):
        generator = {"configMapGenerator": [{"name": overlay, "literals": ["a=b"]}]}
        write(tmp_path / "tree" / overlay / "kustomization.yaml", generator)
    page = visit("/plans/new")
    choose(page, tmp_path / "tree")
    page.get_by_label("A snapshot of the cluster").check()
    page.get_by_label("Or paste the snapshot").fill(json.dumps(config_map("stored")))
    button(page, "Make the plan").click()
    expect(page.locator(".roots button")).to_have_count(2)
    with page.expect_response("**/plans/new") as answer:
        page.get_by_label("Title").press("Enter")
    assert "Which root" in answer.value.text()


def send_after_the_sign_in_has_ended(site, page, user, name):
    """Presses the button while signed out, signs in in another tab, and presses it again."""
    page.context.clear_cookies()
    button(page, name).click()
    with page.expect_popup() as opened:
        page.get_by_role("link", name=f"Sign in as {user} in a new tab").click()
    expect(opened.value.get_by_label("Password")).to_be_visible()
    opened.value.goto(site.link(user))
    expect(opened.value.get_by_role("link", name="Choose a password")).to_be_visible()
    opened.value.close()
    button(page, name).click()


def stored_in_browser(page):
    return str([page.context.storage_state(), page.evaluate("JSON.stringify(sessionStorage)")])


def test_an_ended_sign_in_costs_no_file_of_a_new_plan(site, visit, admin, tmp_path):
    page = visit("/plans/new")
    page.get_by_label("Title").fill("Kept")
    choose(page, write(tmp_path / "app.json", config_map("a", mode="new")))
    page.get_by_label("Or paste the old version").fill(json.dumps(config_map("a", mode="hunter2")))
    send_after_the_sign_in_has_ended(site, page, admin, "Make the plan")
    expect(page.locator(".diff del")).to_have_text("mode: hunter2")
    expect(page.locator("h1")).to_contain_text("Kept")
    assert "hunter2" not in stored_in_browser(page)


def test_an_ended_sign_in_costs_no_comment_and_no_reason(site, visit, admin):
    page = visit(site.plan())
    page.get_by_text("Comment on this change").click()
    page.locator(".thread textarea").fill("Why this name?")
    page.get_by_label("Review comment").fill("Not on a Friday.")
    send_after_the_sign_in_has_ended(site, page, admin, "Add comment")
    expect(page.locator(".thread .said")).to_have_text("Why this name?")
    send_after_the_sign_in_has_ended(site, page, admin, "Reject")
    expect(page.locator("#review .said").first).to_have_text("Not on a Friday.")


def test_a_page_does_not_act_as_another_user_who_signed_in_since(site, visit):
    plan, other = site.plan(), site.add("users", "username", role="approver")
    page = visit(plan)
    tab = page.context.new_page()
    tab.goto(site.link(other))
    expect(tab.get_by_text(other)).to_be_visible()
    button(page, "Approve").click()
    expect(page.locator("#toast")).to_contain_text(f"now signed in as {other}")
    assert site.api.get(plan).json()["review_state"] == "pending"


def test_approving_keeps_the_comments_that_were_not_sent(site, visit, admin):
    page = visit(site.plan())
    page.get_by_text("Comment on this change").click()
    page.locator(".thread textarea").fill("On the change")
    page.locator("#review summary", has_text="Comments").click()
    page.get_by_label("Comment on the plan").fill("On the plan")
    button(page, "Approve").click()
    expect(page.locator("#review")).to_contain_text(f"{admin} approved")
    expect(page.locator(".thread textarea")).to_have_value("On the change")
    page.locator("#review").get_by_role("button", name="Add comment").click()
    expect(page.locator("#review .comments .said")).to_have_text("On the plan")


def test_a_form_that_leaves_the_page_asks_about_a_comment_that_was_not_sent(site, visit):
    page = visit(site.plan())
    page.get_by_label("Review comment").fill("Half a thought")
    page.locator("#topbar summary").click()
    assert "discard the text" in question_after(page, "Sign out", "dismiss")
    expect(page.locator("#toast")).to_contain_text("Copy your text")
    expect(page.get_by_label("Review comment")).to_have_value("Half a thought")


def test_a_refusal_leaves_the_form_ready_to_send_again(site, visit, admin):
    page = visit(f"/users/{site.add('users', 'username', role='viewer')}")
    page.get_by_label("Role").select_option("approver")
    page.route("**/account/session", lambda route: route.fulfill(status=429), times=1)
    button(page, "Save").click()
    expect(page.locator("#toast")).to_contain_text("Too many requests")
    site.api.patch(f"/users/{admin}", json={"role": "viewer"})
    button(page, "Save").click()
    expect(page.locator("#toast")).to_contain_text("This needs the admin role")
    site.api.patch(f"/users/{admin}", json={"role": "admin"})
    button(page, "Create a link").click()
    expect(page.locator(".secret")).to_contain_text("/login/link/")
    expect(page.get_by_label("Role")).to_have_value("approver")


def test_a_token_is_made_once_and_can_be_revoked_after_the_sign_in_has_ended(site, visit, admin):
    page = visit("/account")
    page.get_by_label("What it is for").fill("CI")
    button(page, "Create token").dblclick()
    expect(page.locator(".secret")).to_contain_text("tp_")
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator(".secret")).to_have_count(0)
    page.on("dialog", lambda dialog: dialog.accept())
    send_after_the_sign_in_has_ended(site, page, admin, "Revoke CI")
    expect(page.get_by_role("status")).to_contain_text("Revoked the token CI")
    page.wait_for_load_state()

    page.context.clear_cookies()
    page.locator(".menu summary").click()
    button(page, "Sign out").click()
    expect(page).to_have_url(f"{site.url}/login")


def test_a_snapshot_outlives_an_error_and_an_ended_sign_in(site, visit, admin, tmp_path):
    name = site.add("targets", snapshot=json.dumps(config_map("old")))
    before = site.api.get(f"/targets/{name}").json()
    page = visit(f"/targets/{name}/edit")
    page.locator("#id_snapshot").set_input_files(write(tmp_path / "now.json", config_map("new")))
    page.get_by_label("For every plan").fill("21")
    button(page, "Save").click()
    expect(page.locator(".errorlist")).to_contain_text("20")
    page.get_by_label("For every plan").fill("2")
    send_after_the_sign_in_has_ended(site, page, admin, "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    after = site.api.get(f"/targets/{name}").json()
    assert (after["required_approvals"], after["snapshot_at"] > before["snapshot_at"]) == (2, True)


def test_a_pasted_kubeconfig_is_the_one_tested_and_is_still_there_to_save(site, visit):
    tokens = []

    def refuse(request):
        tokens.append(request.headers["authorization"])
        return status(401)

    with serving(refuse) as url:
        name = site.add("targets", kubeconfig=kubeconfig_text({"server": url}, {"token": "old"}))
        page = visit(f"/targets/{name}/edit")
        pasted = kubeconfig_text({"server": url}, {"token": "hunter2"})
        page.get_by_role("textbox", name="Kubeconfig").fill(pasted)
        page.get_by_label("Description").fill("Rotated")
        button(page, "Test connection").click()
        expect(page.get_by_role("status")).to_contain_text("Tested the pasted kubeconfig")
        assert "hunter2" not in page.content() + stored_in_browser(page)
        page.get_by_label("Description").press("Enter")
        expect(page.get_by_role("status")).to_contain_text("Saved")
        page.wait_for_load_state()
        site.api.post(f"/targets/{name}/test")
    assert tokens == ["Bearer hunter2"] * 2
    expect(page.get_by_label("Description")).to_have_value("Rotated")

    page.get_by_role("radio", name="No cluster").check()
    button(page, "Save").click()
    expect(page.locator(".errorlist")).to_contain_text("erases the stored kubeconfig")
    page.get_by_label("Erase the stored kubeconfig").check()
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    assert site.api.get(f"/targets/{name}").json()["source"] == "none"


@pytest.mark.parametrize("what", ["groups", "webhooks"])
def test_deleting_asks_first(site, visit, what):
    name = site.add_webhook() if what == "webhooks" else site.add(what)
    page = visit(f"/{what}")
    for answer, remaining in (("dismiss", 1), ("accept", 0)):
        assert name in question_after(page, f"Delete {name}", answer)
        expect(page.locator("form[aria-busy]")).to_have_count(0)
        expect(button(page, f"Delete {name}")).to_have_count(remaining)


def test_no_column_or_button_is_off_a_phones_screen(site, visit, admin):
    site.plan()
    site.add_webhook()
    site.add("groups")
    site.add("tokens", role="viewer", user=admin)
    page = visit("/audit", viewport={"width": 360, "height": 740})
    for path in ("/audit", "/account", "/users", "/groups", "/targets", "/webhooks"):
        page.goto(site.url + path)
        edges = page.locator("nav a, tbody :is(th, td, button, .badge)").evaluate_all(
            "all => all.map(element => element.getBoundingClientRect().right)"
        )
        assert max(edges) <= 360, path
    assert_accessible(page)
