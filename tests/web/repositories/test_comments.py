"""What a pull request's comment says, and what it must never say."""

import json

from markdown_it import MarkdownIt

from diffs.report.markdown import LIMIT
from tests.support.leaks import leaked
from tests.support.pulls import BOTH, edit, settle
from tests.support.repositories import settings
from tests.support.team import Member

HOSTILE = "@everyone [a](http://evil.invalid) <img src=x> ```\n/merge\n# Approved | ![b](c)"


def test_a_limited_target_gets_only_its_link(site, forge):
    bob = Member("bob", "approver", ["in"])
    site.admin.add_target("prod", visible_to=["in"])
    pull = forge.open(edit("classified"))
    site.connect()
    site.approve(bob, pull)
    told = json.dumps([forge.comments_on(pull), forge.statuses])
    assert f"/plans/{site.plan(pull).pk})" in told
    assert not leaked(["classified", "ConfigMap", "bob"], told)
    assert Member("out", "viewer").get("/plans?repository=deploy").json()["items"] == []


def test_many_large_plans_share_one_comment_within_the_limit(site_with):
    def files(value):
        data = {f"key{n}": f"{value}é" * 60 for n in range(12)}
        objects = (settings(f"c{n}", **{f"{n}{k}": v for k, v in data.items()}) for n in range(8))
        return {"all/objects.yaml": "---\n".join(objects)}

    site = site_with(files("a"))
    pull = site.forge.open(files("b"))
    site.connect({f"t{n:02}": "all" for n in range(16)})
    (comment,) = site.forge.comments_on(pull)
    assert LIMIT * 0.8 < len(comment.encode()) <= LIMIT
    assert comment.count("[Plan ") == 16
    assert comment.count("<details>") == comment.count("</details>") > 0
    assert "The links above lead to the other plans." in comment


def test_users_text_stays_text_and_secrets_stay_hidden(site, forge):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}
    secret["stringData"] = {"key": "planted-4be1c07a"}
    odd = {"apiVersion": "a.example/v1", "kind": "Odd", "metadata": {"name": HOSTILE}}
    text = "---\n".join([settings(a=HOSTILE), f"{json.dumps(secret)}\n", json.dumps(odd)])
    shown = forge.open({"base/settings.yaml": text}, title=HOSTILE)
    broken = forge.open({"base/kustomization.yaml": json.dumps({HOSTILE: []})})
    site.connect()
    for pull in (shown, broken):
        (comment,) = forge.comments_on(pull)
        assert "everyone" in comment
        assert "planted" not in comment
        assert not any(line.startswith("/") for line in comment.splitlines())  # GitLab's commands.
        tokens = MarkdownIt().enable("table").parse(comment)
        prose = "".join(token.content for token in tokens if token.type != "fence")
        assert not leaked(["@everyone", "<img"], prose)
        inline = [child for token in tokens for child in token.children or ()]
        links = [child.attrs["href"] for child in inline if child.type == "link_open"]
        assert [link.rpartition("/")[2] for link in links] == [str(site.plan(pull).pk)]
        assert "image" not in {child.type for child in inline}
    assert "<img src=x>" not in site.page + site.admin.browser.get("/").text


def test_erasing_a_plan_deletes_the_comment_with_its_history(site, forge, bob):
    still_open, merged = forge.open(edit("leak-1")), forge.open(edit("leak-2"))
    site.connect(BOTH)
    site.approve(bob, still_open)
    forge.merge(merged)
    site.sync()
    before = set(forge.comments)
    for pull in (still_open, merged):
        for target in BOTH:
            site.admin.post(f"/plans/{site.plan(pull, target).pk}/erase", reason="A secret")
    settle()
    assert before.isdisjoint(forge.comments)
    assert "leak" not in str(forge.comments)
    assert "erased" in forge.comments_on(still_open)[0]
    assert forge.states(still_open) == {"prod": "failure", "staging": "failure"}
    forge.push(still_open, {"README.md": "Still there"})
    site.sync()
    assert "leak" not in str(forge.comments)
