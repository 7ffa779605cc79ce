"""From a pull request to its plans, statuses and comment, and through what can happen to it."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.core.errors import ConflictError
from dashboard.repositories.models import PullRequest
from dashboard.reviews.decisions import decide
from dashboard.reviews.models import Decision
from tests.support.clock import hours_later
from tests.support.forges import fake_forge
from tests.support.pulls import BOTH, OVERLAY, OVERLAYS, edit, end_pauses, settle
from tests.support.repositories import git
from tests.support.team import Member, config_map
from tests.support.uploads import tar_gz

ONLY_STAGING = {"envs/staging/kustomization.yaml": OVERLAY.format("test")}


def state(member, plan):
    found = member.get(f"/plans/{plan.pk}").json()
    return found["state"], found["review_state"]


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_a_pull_request_from_opening_to_merging(site_with, kind, bob):
    site = site_with(kind=kind)
    forge, withdrawn = site.forge, "pending" if kind == "github" else "canceled"
    shared, staging, readme = map(forge.open, (edit(), ONLY_STAGING, {"README.md": "x"}))
    for number in range(3):
        forge.add_comment(shared, f"Remark {number}")
    site.connect(BOTH)
    assert (forge.fetches, site.problems) == (1, [])
    assert forge.states(shared) == {"prod": "pending", "staging": "pending"}
    assert forge.states(staging) == {"prod": "success", "staging": "pending"}
    assert forge.states(readme) == {"prod": "success", "staging": "success"}
    assert site.plans(staging) == site.plans(readme) == []
    assert "+   mode: new" in forge.comments_on(shared)[3]

    site.approve(bob, shared)
    first, approved = forge.pulls[shared]["head"], site.plan(shared)
    assert forge.states(shared) == {"prod": "success", "staging": "pending"}

    forge.push(
        shared, ONLY_STAGING | {"base/settings.yaml": f"# Why\n{edit()['base/settings.yaml']}"}
    )
    site.sync()
    assert site.plans(shared) == [approved]
    assert len(site.plans(shared, "staging")) == 2
    assert forge.states(shared) == {"prod": "success", "staging": "pending"}
    assert forge.states(first)["prod"] == withdrawn

    forge.push(shared, edit("newer"))
    site.sync()
    assert forge.states(shared)["prod"] == "pending"
    assert site.plan(shared).supersedes == approved
    assert state(bob, approved) == ("superseded", "superseded")
    (comment,) = forge.comments_on(shared)[3:]
    assert "mode: newer" in comment

    site.approve(bob, shared)
    forge.merge(shared)
    site.sync()
    assert state(bob, site.plan(shared)) == ("merged", "approved")
    assert site.admin.review(site.plan(shared)).status_code == 409
    assert 'value="approve"' not in site.admin.browser.get(f"/plans/{site.plan(shared).pk}").text
    assert state(bob, site.plan(shared, "staging")) == ("merged", "expired")
    assert forge.states(shared)["prod"] == "success"
    assert PullRequest.objects.get(number=shared).merged_by == "max"
    files = git(forge.folder, "ls-files").split()
    upload = tar_gz({name: (forge.folder / name).read_text() for name in files})
    form = {"desired": SimpleUploadedFile("main.tar.gz", upload), "root": "envs/prod"}
    assert bob.upload("/targets/prod/gate", **form).status_code == 200

    calls, fetches = len(forge.calls), forge.fetches
    site.sync()
    end_pauses()
    assert (len(forge.calls) - calls, forge.fetches) == (2, fetches)


def test_a_success_ends_with_its_approval(site, forge, bob):
    pull = forge.open(edit())
    site.connect()
    site.approve(bob, pull)
    with hours_later(73):
        end_pauses()
        assert forge.states(pull) == {"prod": "pending"}
    end_pauses()
    assert forge.states(pull) == {"prod": "success"}
    site.admin.patch("/targets/prod", required_approvals=2)
    end_pauses()
    assert forge.statuses[-1]["description"] == "Needs 1 more approval."
    site.approve(Member("cara", "approver"), pull)
    site.approve(bob, pull, decision="reject", comment="No.")
    assert [status["state"] for status in forge.statuses[-2:]] == ["success", "failure"]
    forge.push(pull, {"README.md": "Try again"})
    site.sync()
    assert forge.states(pull) == {"prod": "failure"}


def test_an_approval_never_turns_an_older_commit_green(site, forge, bob):
    pull = forge.open(edit())
    site.connect()
    forge.push(pull, edit("unseen"))
    site.approve(bob, pull)
    assert "success" not in [status["state"] for status in forge.statuses]
    assert len(site.plans(pull)) == 2


def test_a_second_pull_request_cannot_pass_the_same_commit(site, forge, bob):
    first = forge.open(edit())
    forge.pulls[2] = forge.pulls[first] | {"base": forge.pulls[first]["branch"]}
    forge.pulls[3] = forge.pulls[first] | {"author": "cara"}
    forge.pulls[4] = forge.pulls[first] | {"is_fork": True}
    site.connect()
    assert site.plans(2) == []
    site.approve(bob, 3)
    assert forge.states(first) == {"prod": "pending"}
    site.approve(bob, first)
    assert forge.states(first) == {"prod": "success"}


def test_closing_ends_the_review_and_reopening_starts_another(site, forge, bob):
    approved, waiting = forge.open(edit()), forge.open(edit("other"))
    site.connect()
    site.approve(bob, approved)
    for pull in forge.pulls.values():
        pull["state"] = "closed"
    git(forge.folder, "branch", "-D", forge.pulls[approved]["branch"])
    site.sync()
    assert state(bob, site.plan(approved)) == ("closed", "expired")
    assert bob.get(f"/targets/prod/approvals/{site.plan(approved).digest}").status_code == 404
    assert forge.states(approved) == {"prod": "pending"}
    assert bob.review(site.plan(waiting)).status_code == 409
    assert bob.get("/reviews/awaiting").json()["items"] == []
    assert site.page.count("Its branch was deleted.") == 1

    forge.pulls[waiting]["state"] = "open"
    site.sync()
    assert [state(bob, plan)[0] for plan in site.plans(waiting)] == ["pending", "superseded"]
    assert len(forge.comments_on(waiting)) == 1


def test_a_push_that_breaks_or_undoes_the_edit_closes_its_plan(site, forge, bob):
    pull = forge.open(edit())
    site.connect()
    site.approve(bob, pull)
    forge.push(pull, {"base/settings.yaml": "kind: [\n"})
    site.sync()
    failed, approved = site.plans(pull)
    assert forge.states(pull) == {"prod": "failure"}
    assert "base/settings.yaml" in failed.error
    assert "base/settings.yaml" in forge.comments_on(pull)[0]
    assert state(bob, approved) == ("closed", "expired")
    forge.push(pull, edit("old"), start="main")
    site.sync()
    assert forge.states(pull) == {"prod": "success"}
    assert "Its branch was force-pushed" in site.page


def test_an_unrelated_move_of_the_main_branch_keeps_a_plan_and_a_rewrite_does_not(site, forge, bob):
    forge.commit("main", {"envs/prod/kustomization.yaml": OVERLAY.format("live")})
    pull = forge.open(edit())
    site.connect()
    site.approve(bob, pull)
    forge.commit("main", {"README.md": "Moved on"})
    site.sync()
    assert (len(site.plans(pull)), forge.states(pull)) == (1, {"prod": "success"})
    forge.commit("main", {}, start="main~2")
    site.sync()
    assert forge.states(pull) == {"prod": "pending"}
    assert site.plan(pull).summary["delete"] == 1
    assert "main was force-pushed" in site.page


def test_a_fork_is_planned_only_while_an_admin_allows_it(site, forge, bob):
    pull = forge.open(edit(), is_fork=True)
    site.connect()
    assert (site.plans(pull), forge.comments_on(pull)) == ([], [])
    assert "forks" in forge.statuses[-1]["description"]
    site.admin.patch("/repositories/deploy", allow_forks=True)
    settle()
    site.approve(bob, pull)
    assert forge.states(pull) == {"prod": "success"}
    site.admin.patch("/repositories/deploy", allow_forks=False)
    settle()
    assert (forge.states(pull), bob.state_of(site.plan(pull))) == ({"prod": "pending"}, "expired")


def test_authors_cannot_approve_under_any_of_their_names(site, forge):
    pull = forge.open(edit(), author="Ann")
    forge.pulls[pull]["committers"] = ["dan-gh"]
    forge.push(pull, edit("newer"), author="c.smith")
    site.connect()
    ann, cara, dan, eve = (Member(name, "approver") for name in ("ann", "cara", "dan", "eve"))
    site.admin.patch("/users/dan", forge_names=["@Dan-GH"])
    assert [member.review(site.plan(pull)).status_code for member in (ann, dan)] == [403, 403]
    assert ann.get("/reviews/awaiting").json()["items"] == []

    site.approve(cara, pull)
    site.admin.patch("/users/cara", forge_names=["c.smith@example.com"])
    end_pauses()
    assert forge.states(pull) == {"prod": "pending"}

    # Rewriting the commits under another name does not clear their authors.
    forge.push(pull, edit("newest"), author="nobody", start="main")
    site.sync()
    assert cara.review(site.plan(pull)).status_code == 403
    site.admin.patch("/targets/prod", needs_forge_names=True)
    assert "forge name" in eve.review(site.plan(pull)).json()["detail"]
    site.admin.patch("/users/eve", forge_names=["eve"])
    forge.push(pull, {"README.md": "A typo"}, author="eve")
    site.sync()
    assert eve.review(site.plan(pull)).status_code == 403


def test_only_its_pull_request_revises_a_plan(site, forge, bob):
    pull = forge.open(edit())
    site.connect()
    plan = site.plan(pull)
    with pytest.raises(Exception, match="follows a pull request"):
        bob.plan([config_map()], supersedes=plan.pk)
    for _ in range(2):
        assert bob.post(f"/plans/{plan.pk}/replan").status_code == 202
    settle()
    assert [one.supersedes for one in site.plans(pull)] == [plan, None]
    assert bob.post(f"/plans/{plan.pk}/replan").status_code == 409


def test_other_roots_or_disconnecting_end_what_was_approved(site, forge, bob):
    pull = forge.open(edit())
    site.connect()
    site.approve(bob, pull)
    site.admin.patch("/repositories/deploy", targets=[{"target": "prod", "root": "/envs/staging/"}])
    settle()
    assert (len(site.plans(pull)), forge.states(pull)) == (2, {"prod": "pending"})
    assert site.admin.call("DELETE", "/repositories/deploy").status_code == 204
    assert state(bob, site.plan(pull)) == ("closed", "expired")


@pytest.mark.parametrize("is_down", [False, True])
def test_disconnecting_withdraws_approvals_or_names_what_stays_green(site, forge, bob, is_down):
    comment = {"envs/prod/kustomization.yaml": OVERLAY.format("prod # Live")}
    approved, merged, unreached = map(forge.open, (edit(), comment, {"README.md": "x"}))
    site.connect()
    for pull in (approved, merged):
        site.approve(bob, pull)
    forge.merge(merged)
    site.sync()
    if is_down:
        forge.interfere = lambda request, answer: (503, b"", {})
    page = site.admin.browser.post("/repositories/deploy/delete", follow=True).text
    head = forge.pulls[approved]["head"]
    assert (f"may still let {head[:10]} merge" in page) == is_down
    assert forge.states(approved) == {"prod": "success" if is_down else "pending"}
    assert forge.states(merged) == forge.states(unreached) == {"prod": "success"}
    assert site.admin.get("/repositories").json()["items"] == []


def test_a_new_address_gets_its_own_statuses_and_comment(site, forge, tmp_path):
    pull, fork = forge.open(edit()), forge.open(edit("other"))
    site.connect()
    with fake_forge("github", tmp_path / "moved", OVERLAYS) as moved:
        moved.folder, moved.pulls = forge.folder, forge.pulls
        moved.pulls[fork]["is_fork"] = True
        moved.add_comment(pull, "Looks fine.")  # It has the id that topoplan's had.
        site.admin.patch("/repositories/deploy", url=moved.url, token=moved.token)
        settle()
        forge.push(pull, edit("newer"))
        site.sync()
    theirs, ours = moved.comments_on(pull)
    assert (theirs, "**topoplan**" in ours) == ("Looks fine.", True)
    assert moved.states(pull) == moved.states(fork) == {"prod": "pending"}
    assert site.plan(fork).closed


def test_an_approval_that_crosses_the_merge_is_refused(site, forge, bob):
    pull = forge.open(edit())
    site.connect()
    as_loaded = site.plan(pull)
    forge.merge(pull)
    site.sync()
    with pytest.raises(ConflictError, match="merged"):
        decide(bob.user, as_loaded, Decision.APPROVE, digest=as_loaded.digest)
