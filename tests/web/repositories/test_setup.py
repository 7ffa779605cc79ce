"""Connecting a repository, its webhook, and its pages."""

import hmac
import random

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from dashboard.repositories import scheduling
from dashboard.repositories.forges import FORGES
from dashboard.repositories.models import Repository, SyncJob
from tests.support.forges import TOKEN
from tests.support.pulls import edit, settle
from tests.support.repositories import settings


def test_bad_settings_are_refused_and_nothing_is_stored(site, forge):
    good = {"name": "deploy", "forge": "github", "url": forge.url, "token": TOKEN}
    for wrong, words in [
        ({"token": "other"}, "refused the token"),
        ({"token": f"{TOKEN}\r\nX: y"}, "no spaces"),
        ({"url": forge.url.replace("://", f"://ann:{TOKEN}@")}, "no user name"),
        ({"url": f"{forge.url}/pulls"}, "web address"),
        ({"url": forge.url.replace("team", "..")}, "web address"),
        ({"url": "file:///team/deploy"}, "web address"),
        ({"url": f"{forge.url}2"}, "no such repository"),
        ({"forge": "gitlab"}, "no such repository"),
        ({"branch": "absent"}, "no branch named 'absent'"),
        ({"name": "a/b"}, "letters"),
        ({"targets": [{"target": "absent", "root": "."}]}, "no target named"),
    ]:
        response = site.admin.post("/repositories", **good | wrong)
        assert (response.status_code, words in response.json()["detail"]) == (422, True), wrong
        assert TOKEN not in response.text
    assert not Repository.objects.exists()
    site.connect(url=f"{forge.url}.git/")
    assert site.admin.post("/repositories", **good).status_code == 409
    moved = site.admin.patch("/repositories/deploy", url=f"{forge.url}2")
    assert "token again" in moved.json()["detail"]
    outside = site.admin.patch("/repositories/deploy", targets=[{"target": "prod", "root": "../a"}])
    assert outside.status_code == 422


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((301, b"", {"Location": "/elsewhere"}), "redirects"),
        ((200, b"<html>Sign in</html>", {}), "did not answer as"),
        ((200, {"default_branch": "main", "permissions": {"push": False}}, {}), "cannot write"),
        (None, "cannot be reached"),
    ],
)
def test_an_answer_that_is_not_a_forges_is_explained(site, forge, reply, words):
    forge.interfere = lambda request, answer: reply
    response = site.admin.post("/repositories", name="a", forge="github", url=forge.url, token="t")
    assert words in response.json()["detail"]
    assert len(forge.calls) == 1


@pytest.mark.parametrize(
    ("kind", "url", "api"),
    [
        ("github", "https://github.com/a/b", "https://api.github.com/repos/a/b"),
        ("github", "https://x.ghe.com/a/b", "https://api.x.ghe.com/repos/a/b"),
        ("github", "https://git.example/a/b", "https://git.example/api/v3/repos/a/b"),
        ("gitlab", "https://git.example/a/b/c", "https://git.example/api/v4/projects/a%2Fb%2Fc"),
        ("gitea", "https://git.example/git/a/b", "https://git.example/git/api/v1/repos/a/b"),
    ],
)
def test_the_api_is_found_from_the_web_address(kind, url, api):
    assert FORGES[kind](url, "token").api.url == api


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_only_a_signed_webhook_starts_a_sync_whatever_its_body(site_with, kind):
    site, rng, client = site_with(kind=kind), random.Random(1), Client(enforce_csrf_checks=True)
    secret = site.connect()["webhook_secret"]
    header = "X-Gitlab-Token" if kind == "gitlab" else "X-Hub-Signature-256"
    types = ["application/json", "multipart/form-data; boundary=a", "a/b; charset=\xff", ""]

    def send(body, proof, name="deploy"):
        path = f"/repositories/{name}/webhook"
        return client.generic("POST", path, body, rng.choice(types), headers={header: proof})

    def sign(body):
        signature = hmac.digest(secret.encode(), body, "sha256").hex()
        return secret if kind == "gitlab" else f"sha256={signature}"

    bodies = [b"", b"[" * 10**5, b'{"ref": "\\ud800"}', *(rng.randbytes(n * 9) for n in range(15))]
    for body in bodies:
        right = sign(body)
        for wrong in ("", right[:-1], f"{right}0", right.upper(), "é\udcff", "sha256="):
            assert send(body, wrong).status_code == 403
        assert send(body, right, "absent").content == send(body, "").content
    pull = site.forge.open(edit())
    settle()
    assert site.plans(pull) == []
    assert {send(body, sign(body)).status_code for body in bodies} == {202}
    settle()
    assert (len(site.plans(pull)), site.forge.fetches) == (1, 2)
    site.admin.post("/repositories/deploy/webhook-secret")
    assert send(b"", sign(b"")).status_code == 403


def test_the_poll_finds_a_pull_request_once_it_is_due(site, forge):
    site.connect()
    pull = forge.open(edit())
    scheduling.poll()
    settle()
    assert len(site.plans(pull)) == 1
    calls = len(forge.calls)
    scheduling.poll()
    settle()
    assert (len(forge.calls), SyncJob.objects.count()) == (calls, 1)


def test_the_pages_connect_map_and_link_to_the_forge(site, forge):
    browser = site.admin.browser
    pull = forge.open({"base/settings.yaml": settings("renamed", mode="new")})
    browser.post("/repositories", {"forge": "github", "url": forge.url, "token": TOKEN})
    assert "to find its roots" in site.page
    settle()
    assert 'value="envs/staging"' in site.page
    form = {"root": ["envs/prod", "envs/staging"], "target": ["prod", ""], "opened_with": "[]"}
    assert browser.post("/repositories/deploy/roots", form).status_code == 302
    assert "Somebody else" in browser.post("/repositories/deploy/roots", form).text
    settle()
    assert f'href="{forge.url}/pull/1"' in browser.get("/?q=deploy%231").text
    text, head = browser.get(site.plan(pull).get_absolute_url()).text, forge.pulls[pull]["head"]
    base = Repository.objects.get().commit
    assert all(f"{forge.url}/blob/{one}/base/settings.yaml#L1" in text for one in (head, base))
    assert "(topoplan)" not in browser.get("/users").text

    def queries():
        with CaptureQueriesContext(connection) as made:
            assert "Needs 1 approval" in site.page
            browser.get("/repositories"), browser.get("/")
        return len(made)

    few = queries()
    for mode in "abc":
        forge.open(edit(mode))
    site.sync()
    assert queries() == few


def test_a_targets_page_names_the_folder_that_it_is_deployed_from(site, bob):
    site.connect()
    page = bob.browser.get("/targets/prod").text
    assert "Deployed from <code>envs/prod</code> of deploy, branch <code>main</code>." in page


def test_an_objects_history_names_the_author_of_the_pull_request(site, forge, bob):
    pull = forge.open(edit(), author="dora")
    site.connect()
    page = bob.browser.get("/targets/prod/history?address=ConfigMap/prod/settings").text
    assert f"#{site.plan(pull).pk} by dora" in page
