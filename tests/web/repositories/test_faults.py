"""What a forge or a worker can do wrong. Each fault is one sentence, and none loses an update."""

import os
import random
import subprocess
import time

import pytest

from dashboard.repositories import checks
from dashboard.repositories.models import PullRequest, Repository
from tests.support.forges import TOKEN
from tests.support.leaks import leaked
from tests.support.loopback import status
from tests.support.pulls import edit, end_pauses, settle
from tests.support.repositories import git


def failing(forge, reply, when=lambda request: True):
    forge.interfere = lambda request, answer: reply if when(request) else answer()


def mend(forge):
    failing(forge, None, lambda request: False)


def test_a_rejection_during_an_outage_reaches_the_forge_afterwards(site, forge, bob):
    pull = forge.open(edit())
    site.connect()
    site.approve(bob, pull)
    failing(forge, (502, b"<html>", {}))
    site.approve(bob, pull, decision="reject", comment="No.")
    site.sync()
    assert site.problems == [f"{forge.url.split('/')[2]} is failing, and answered 502."]
    mend(forge)
    site.sync()
    assert (forge.states(pull), site.problems) == ({"prod": "failure"}, [])


def test_a_write_whose_answer_is_lost_is_neither_doubled_nor_forgotten(site, forge, bob):
    def lose_writes_to(word):
        def interfere(request, answer):
            reply = answer()
            return None if request.method == "POST" and word in request.path else reply

        forge.interfere = interfere

    pull = forge.open(edit())
    lose_writes_to("comments")
    site.connect()
    (first,) = forge.comments_on(pull)
    forge.add_comment(pull, f"{first}\nA copy by somebody else")
    lose_writes_to("statuses")
    end_pauses()
    site.approve(bob, pull)
    assert forge.states(pull) == {"prod": "success"}
    mend(forge)
    approved = forge.pulls[pull]["head"]
    forge.push(pull, edit("newer"))
    site.sync()
    assert forge.states(approved) == {"prod": "pending"}
    own, copy = forge.comments_on(pull)
    assert ("mode: newer" in own, "mode: newer" in copy) == (True, False)

    del forge.comments[min(forge.comments)]
    site.approve(bob, pull)
    assert ["Approved by bob" in text for text in forge.comments_on(pull)] == [False, True]


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (status(429, Retry_After="120"), 120),
        (status(403, "You have exceeded a secondary rate limit"), 60),
        (status(403, X_RateLimit_Remaining="0", X_RateLimit_Reset=int(time.time()) + 10**6), 3600),
    ],
)
def test_nothing_is_sent_until_a_rate_limit_ends(site, forge, reply, seconds):
    site.connect()
    failing(forge, reply)
    site.sync()
    calls = len(forge.calls)
    site.sync()
    assert len(forge.calls) == calls
    assert "rate limit" in site.problems[0]
    left = Repository.objects.get().limited_until.timestamp() - time.time()
    assert seconds - 50 < left <= seconds
    mend(forge)
    end_pauses()
    assert site.problems == []


def test_a_locked_conversation_holds_up_no_other_pull_request(site, forge):
    locked, other = forge.open(edit()), forge.open(edit("other"))
    failing(forge, status(403, "Issue is locked"), lambda r: f"/issues/{locked}/" in r.path)
    site.connect()
    assert len(forge.comments_on(other)) == 1
    assert site.problems[0].startswith("The comment on #1 cannot be written")


def test_a_forge_that_fails_on_one_pull_request_still_hears_of_the_others(site, forge):
    unlisted, unwritten, other = (forge.open(edit(mode)) for mode in "abc")
    broken = (f"/pulls/{unlisted}/commits", f"/statuses/{forge.pulls[unwritten]['head']}")
    failing(forge, status(500), lambda request: any(part in request.path for part in broken))
    site.connect()
    assert forge.states(other) == {"prod": "pending"}
    mend(forge)
    site.sync()
    assert (forge.states(unlisted), forge.states(unwritten)) == ({"prod": "pending"},) * 2


def test_a_revoked_token_is_named_and_never_shown(site, forge, bob, caplog, monkeypatch, tmp_path):
    commands, start = [], subprocess.Popen.__init__

    def watched(self, command, *more, **options):
        commands.append(str(command))
        start(self, command, *more, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", watched)
    pull = forge.open(edit())
    shown = [site.connect()]
    failing(forge, status(403, f"{TOKEN} may not"))
    site.sync()
    shown += [site.page]
    mend(forge)
    forge.token = "another-token"
    site.approve(bob, pull)
    site.sync()
    (problem,) = site.problems
    assert "expired or revoked" in problem
    assert site.page.count(problem) == 1
    refusal = site.admin.patch("/repositories/deploy", token=TOKEN)
    assert refusal.status_code == 422
    assert site.admin.patch("/repositories/deploy", token=forge.token).status_code == 200
    settle()
    assert (site.problems, forge.states(pull)) == ([], {"prod": "success"})
    shown += [refusal.text, site.admin.get("/audit").text, caplog.text, commands]
    shown += [path.read_bytes() for path in (tmp_path / "mirrors").rglob("*") if path.is_file()]
    assert any("fetch" in command for command in commands)
    assert not leaked([TOKEN, f"x-access-token:{TOKEN}", forge.token], str(shown))


def test_a_token_that_cannot_fetch_or_a_deleted_main_branch_is_named(site, forge):
    failing(forge, (403, b"", {}), lambda request: ".git/" in request.path)
    site.connect()
    assert site.problems[0].endswith("lets the token fetch no code; check its permissions.")
    git(forge.folder, "branch", "-m", "main", "trunk")
    mend(forge)
    site.sync()
    assert site.problems == ["The main branch main does not exist; restore it, or name another."]
    site.admin.patch("/repositories/deploy", branch="trunk")
    settle()
    assert site.problems == []


def test_an_oversized_repository_is_named_and_not_kept(site, forge, settings, tmp_path):
    settings.MAX_REPOSITORY_MB = 1
    (forge.folder / "large").write_bytes(os.urandom(1_200_000))
    forge.commit("main", {})
    site.connect()
    assert site.problems[0].startswith("The repository is larger than 1 MB")
    assert list((tmp_path / "mirrors").iterdir()) == []


def test_a_killed_fetch_or_a_lost_mirror_mends_itself(site, forge, tmp_path):
    pull = forge.open(edit())
    site.connect()
    (mirror,) = (tmp_path / "mirrors").iterdir()
    (mirror / "refs/heads/edit/1.lock").touch()
    forge.push(pull, edit("newer"))
    site.sync()
    for pack in (mirror / "objects/pack").iterdir():
        pack.unlink()
    forge.push(pull, edit("newest"))
    site.sync()
    site.sync()
    assert (site.problems, len(site.plans(pull))) == ([], 3)


def test_a_pull_request_that_crashes_or_kills_the_worker_fails_alone(site, forge, monkeypatch):
    site.connect()
    deadly, crashing, fine = (forge.open(edit(mode)) for mode in "abc")
    Repository.objects.get().pulls.create(number=deadly, unfinished_starts=2)
    real = checks.Edit

    def crash(url, roots, new, *others):
        return (
            1 / 0
            if new.content.digest == forge.pulls[crashing]["head"]
            else real(url, roots, new, *others)
        )

    monkeypatch.setattr(checks, "Edit", crash)
    site.sync()
    assert [forge.states(pull)["prod"] for pull in (deadly, crashing, fine)] == [
        "failure",
        "failure",
        "pending",
    ]
    assert "stopped twice" in site.plan(deadly).error
    assert "ZeroDivisionError" in site.plan(crashing).error
    assert not PullRequest.objects.filter(unfinished_starts__gt=0).exists()


def test_after_any_events_only_an_approved_head_is_green_and_there_is_one_comment(site, forge, bob):
    rng, pull = random.Random(3), forge.open(edit())
    site.connect()

    def flaky(request, answer):
        fate = rng.choices(["answered", "refused", "lost"], [8, 1, 1])[0]
        reply = status(503) if fate == "refused" else answer()
        return None if fate == "lost" else reply

    events = [
        lambda: forge.push(pull, edit(rng.choice("abc"))),
        lambda: forge.push(pull, {"README.md": str(rng.random())}),
        lambda: bob.review(site.plan(pull)),
        lambda: bob.review(site.plan(pull)),
        lambda: bob.review(site.plan(pull), "reject", comment="No."),
    ]
    outcomes = set()
    for _ in range(6):
        forge.interfere = flaky
        for event in rng.choices(events, k=2):
            event()
            site.sync()
        mend(forge)
        site.sync()
        commits = {posted["commit"] for posted in forge.statuses}
        green = [commit for commit in commits if forge.states(commit)["prod"] == "success"]
        outcomes.add(is_approved := bob.state_of(site.plan(pull)) == "approved")
        assert green == [forge.pulls[pull]["head"]] * is_approved
        assert len(forge.comments_on(pull)) == 1
    assert outcomes == {True, False}
