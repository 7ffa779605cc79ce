"""A private repository on a real Gitea, from connecting it in Chromium to a protected merge."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, loaded
from tests.support.gitea import PASSWORD
from tests.support.needs import wait_for
from tests.support.repositories import commit, git, settings
from tests.support.server import Server

CONTEXT = "topoplan/prod"
FILES = {
    "base/kustomization.yaml": "resources: [settings.yaml]\n",
    "base/settings.yaml": settings(mode="old"),
    "envs/prod/kustomization.yaml": "resources: [../../base]\nnamespace: prod\n",
    "envs/staging/kustomization.yaml": "resources: [../../base]\nnamespace: staging\n",
}


class Project:
    """A private repository, its owner's checkout, and an account for topoplan."""

    def __init__(self, gitea, folder):
        self.owner, self.bot, self.folder = gitea.account(), gitea.account("bot"), folder
        self.path = f"/repos/{self.owner.name}/deploy"
        self.url = f"{gitea.url}/{self.owner.name}/deploy"
        self.owner.api("POST", "/user/repos", {"name": "deploy", "private": True})
        self.api("PUT", f"/collaborators/{self.bot.name}", {"permission": "write"})
        fields = {"name": "topoplan", "scopes": ["write:repository", "write:issue"]}
        self.token = self.bot.api("POST", f"/users/{self.bot.name}/tokens", fields)["sha1"]
        commit(folder, FILES)
        self._remote = self.url.replace("://", f"://{self.owner.name}:{PASSWORD}@")
        git(folder, "push", "-q", self._remote, "main")
        wait_for(lambda: not self.api("GET", "")["empty"], "Gitea to take in the push")
        checks = {"enable_status_check": True, "status_check_contexts": [CONTEXT]}
        self.api("POST", "/branch_protections", {"rule_name": "main", **checks})

    def api(self, method, path, fields=None):
        return self.owner.api(method, self.path + path, fields)

    def push(self, branch, files):
        git(self.folder, "checkout", "-qB", branch)
        commit(self.folder, files)
        git(self.folder, "push", "-q", self._remote, branch)
        return git(self.folder, "rev-parse", "HEAD").strip()

    def open(self, branch):
        return self.api("POST", "/pulls", {"head": branch, "base": "main", "title": branch})[
            "number"
        ]

    def wait_for_status(self, head, state, words=""):
        def look():
            found = self.api("GET", f"/commits/{head}/status")["statuses"] or ()
            own = (s for s in found if (s["context"], s["status"]) == (CONTEXT, state))
            return next((status for status in own if words in status["description"]), None)

        return wait_for(look, f"{state} on {head}")

    def wait_for_comment(self, number, head, words):
        """Wait for the comment on this head. A status comes first, so an older one may linger."""

        def look():
            texts = [c["body"] for c in self.api("GET", f"/issues/{number}/comments")]
            return any(head in text and words in text for text in texts) and texts

        (comment,) = wait_for(look, f"a comment with {words}")
        return comment

    def merge(self, number):
        """Return Gitea's refusal, or "merged". It first checks for conflicts in the background."""

        def attempt():
            try:
                self.api("POST", f"/pulls/{number}/merge", {"Do": "merge"})
            except AssertionError as refusal:
                return "try again later" not in str(refusal) and str(refusal)
            return "merged"

        return wait_for(attempt, "Gitea's check of the merge")


def review(api, pull, decision="approve"):
    plan = api.get("/plans", params={"repository": "deploy", "pull": pull}).json()["items"][0]
    body = {"decision": decision, "digest": plan["digest"], "comment": "Because."}
    return api.post(f"/plans/{plan['id']}/reviews", json=body).status_code


@pytest.fixture
def server(tmp_path):
    # No poll comes in time, so each later push must arrive by Gitea's own signed webhook.
    with Server(tmp_path / "server", POLL_SECONDS=3600) as running:
        yield running


def test_from_connecting_to_a_protected_merge_through_an_outage(gitea, server, new_page, tmp_path):
    project, watcher = Project(gitea, tmp_path / "checkout"), gitea.account("watcher")
    project.api("PUT", f"/collaborators/{watcher.name}", {"permission": "read"})
    mention = f"@{watcher.name}"
    first = project.push("edit", {"base/settings.yaml": settings(mode=f"new {mention}")})
    pull = project.open("edit")
    admin, bob = server.api("root", "admin"), server.api("bob", "approver")

    page = new_page()
    page.goto(server.login_link("root"))
    page.get_by_role("link", name="Repositories").click()
    page.get_by_label("Web address").fill(project.url)
    page.get_by_label("Forge").select_option("gitea")
    page.get_by_label("Token").fill(project.token)
    assert_accessible(page)
    page.get_by_role("button", name="Test and connect").click()
    expect(page.get_by_label("Root 1", exact=True)).to_have_value("envs/prod")
    page.get_by_label("Target of root 1").fill("prod")
    page.get_by_role("button", name="Save and start planning").click()
    loaded(page.get_by_role("link", name="Needs 1 approval."))
    page.get_by_role("button", name="Make a new secret").click()
    expect(page.locator(".secret")).to_have_count(2)
    assert_accessible(page)
    url, secret = page.locator(".secret").all_inner_texts()
    hook = {"url": url, "secret": secret, "content_type": "json"}
    events = ["push", "pull_request"]
    project.api(
        "POST", "/hooks", {"type": "gitea", "config": hook, "events": events, "active": True}
    )

    status = project.wait_for_status(first, "pending", "Needs 1 approval")
    assert status["target_url"] in project.wait_for_comment(pull, first, f"+   mode: new {mention}")
    assert "status checks" in project.merge(pull)
    assert review(server.api(project.owner.name, "approver"), pull) == 403
    page.goto(status["target_url"])
    source = page.get_by_role("link", name="base/settings.yaml:4").first.get_attribute("href")
    assert source == f"{project.url}/src/commit/{first}/base/settings.yaml#L4"
    # Of a private repository's pages, only the raw ones take a password.
    project.owner.request("GET", source.removeprefix(gitea.url).replace("/src/", "/raw/"))
    assert review(bob, pull) == 201
    project.wait_for_status(first, "success")

    harmless = project.push("edit", {"README.md": "Why"})
    project.wait_for_status(harmless, "success", "Approved by bob")
    project.wait_for_status(first, "pending")
    later = project.push("edit", {"base/settings.yaml": settings(mode="newer")})
    project.wait_for_status(later, "pending", "Needs 1 approval")
    assert "status checks" in project.merge(pull)

    def problems():
        return admin.get("/repositories/deploy").json()["problems"]

    gitea.stop()
    try:
        assert review(bob, pull) == 201
        # A call that was under way as Gitea stopped may leave another problem first, such as a 500.
        wait_for(lambda: any("cannot be reached" in text for text in problems()), "the outage")
        server.stop()
    finally:
        gitea.resume()
    server.start()
    admin.post("/repositories/deploy/sync")
    project.wait_for_status(later, "success")
    assert "mode: newer" in project.wait_for_comment(pull, later, "Approved by bob")
    assert project.merge(pull) == "merged"
    wait_for(lambda: admin.get("/plans?state=merged").json()["items"], "the merge")
    arguments = ("-f", project.folder, "--root", "envs/prod", "--target", "prod")
    gate = server.run(
        "gate", *arguments, "--url", server.url, token=server.token("bob", "approver")
    )
    assert gate.returncode == 0, gate.stderr

    page.goto(f"{server.url}/plans/new")
    page.get_by_role("link", name="Plan a branch or commit").click()
    page.get_by_label("Branch, tag or commit").fill("main")
    assert_accessible(page)
    page.get_by_role("button", name="Make the plan").click()
    expect(page.locator("#changes")).to_contain_text("newer")

    assert watcher.api("GET", "/notifications") == []
    assert project.token not in server.log
    assert "ERROR" not in server.log
