"""What a connected repository adds to a target's rules, its drift checks and its page."""

from dashboard.drift.models import DriftCheck
from tests.support import live
from tests.support.pulls import OVERLAY, OVERLAYS, edit, end_pauses, settle
from tests.support.rules import rule
from tests.support.team import Member


def test_rules_decide_a_commit_status_also_after_they_change(site, forge):
    Member("dana", "approver", ["dba"])
    site.admin.add_target(rules=rule("waive", "change.kind == 'ConfigMap'", below="medium"))
    pull = forge.open(edit())
    site.connect()
    assert forge.states(pull) == {"prod": "success"}
    for rules, state in ((rule("require", group="dba"), "pending"), (rule("deny"), "failure")):
        site.admin.patch("/targets/prod", rules=rules)
        settle()
        assert forge.states(pull) == {"prod": state}


def test_a_live_target_is_compared_with_the_main_branch(site_with, api_server):
    cluster = live.Site(api_server)
    site = site_with(OVERLAYS | {"envs/prod/kustomization.yaml": OVERLAY.format(cluster.namespace)})
    admin = site.admin
    admin.add_target(kubeconfig=api_server.kubeconfig().read_text())
    cluster.apply(live.config_map("settings", mode="old"), manager="deployer")
    pull = site.forge.open(edit())
    site.connect()

    def check():
        assert admin.post("/targets/prod/drift").status_code == 202
        while not DriftCheck.objects.get().is_finished:
            end_pauses()
        return admin.get("/targets/prod/drift").json()

    clean = check()
    assert (clean["drifted"], clean["error"]) == (False, None)
    assert clean["compared_with"].startswith("main of deploy, at ")
    site.forge.merge(pull)
    site.sync()
    assert check()["drifted"] is True
    (row,) = admin.get("/targets/prod/drift/objects").json()["items"]
    assert [(f["wanted"], f["manager"]) for f in row["fields"]] == [('"new"', "deployer")]
    (merged,) = admin.browser.get("/targets/prod").context["happenings"]
    assert (merged.label, merged.note) == ("Merged", f"deploy#{pull}")
