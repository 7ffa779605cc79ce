import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.audit.models import Entry
from dashboard.targets.models import Snapshot, Target
from tests.support.loopback import kubeconfig_text, serving, status
from tests.support.team import config_map

pytestmark = pytest.mark.django_db

CREDENTIAL = "kube-credential-1234"
# Storing a kubeconfig makes no connection.
CLUSTER = {"server": "https://cluster.invalid"}
KUBECONFIG = kubeconfig_text(CLUSTER, {"token": CREDENTIAL})
FORM = {
    "source": "none",
    "required_approvals": 1,
    "approvals_for_deletions": 0,
    "approvals_for_rollouts": 0,
    "approval_hours": 72,
}


def everything_stored():
    return str([*Target.objects.values(), *Snapshot.objects.values(), *Entry.objects.values()])


def test_a_kubeconfig_is_encrypted_and_never_returned(admin):
    created = admin.post("/targets", name="prod", required_approvals=2, kubeconfig=KUBECONFIG)
    assert (created.status_code, created.json()["source"]) == (201, "kubeconfig")
    faulty = {**FORM, "source": "kubeconfig", "kubeconfig": KUBECONFIG, "approval_hours": 0}
    answers = [
        created,
        admin.get("/targets"),
        admin.patch("/targets/prod", kubeconfig=KUBECONFIG, required_approvals="many"),
        admin.browser.get("/targets/prod/edit"),
        admin.browser.post("/targets/prod/edit", faulty),
    ]
    assert CREDENTIAL not in everything_stored() + "".join(answer.text for answer in answers)


@pytest.mark.parametrize(
    "user",
    [{"exec": {"command": "true"}}, {"auth-provider": {"name": "oidc"}}, {"tokenFile": "token"}],
)
def test_a_kubeconfig_that_runs_or_reads_anything_is_refused_by_name(admin, user):
    answer = admin.post("/targets", name="prod", kubeconfig=kubeconfig_text(CLUSTER, user))
    assert answer.status_code == 422
    assert f"{next(iter(user))} is not allowed" in answer.json()["detail"]
    assert not Target.objects.exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "a/b"},
        {"name": "x" * 64},
        {"required_approvals": -1},
        {"required_approvals": 10**15},
        {"approval_hours": 0},
        {"visible_to": ["nobody"]},
        {"visibleTo": []},
        {"source": "kubeconfig"},
        {"source": "snapshot"},
        {"source": "none", "kubeconfig": KUBECONFIG},
        {"kubeconfig": "[1, 2"},
        {"snapshot": "just: text"},
        {"waive_no_changes": True},
        {"ignore_rules": "- colour: red"},
    ],
    ids=lambda settings: str(settings)[:40],
)
def test_bad_settings_store_nothing(admin, settings):
    assert admin.post("/targets", **{"name": "prod", **settings}).status_code == 422
    assert not Target.objects.exists()


def test_a_name_is_taken_once(admin):
    assert admin.post("/targets", name="prod", kubeconfig=None).status_code == 201
    assert admin.post("/targets", name="prod").status_code == 409


def test_an_edit_keeps_what_it_leaves_out_and_is_audited(admin):
    admin.add_target(kubeconfig=KUBECONFIG)
    admin.browser.post("/targets/prod/edit", {**FORM, "source": "kubeconfig", "plan_only": "on"})
    changed = admin.patch("/targets/prod", required_approvals=3).json()
    assert (changed["server"], changed["plan_only"]) == (CLUSTER["server"], True)
    assert [entry.facts for entry in Entry.objects.filter(action="target.updated")] == [
        {"plan_only": [False, True]},
        {"required_approvals": [1, 3]},
    ]
    admin.patch("/targets/prod", source="none")
    assert not Target.objects.get().sealed_kubeconfig


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plans_are_compared_with_a_stored_snapshot(admin, author, encoding):
    def snapshot(mode):
        return SimpleUploadedFile("now.json", json.dumps(config_map(mode=mode)).encode(encoding))

    form = {**FORM, "name": "prod", "source": "snapshot", "snapshot": snapshot("confidential")}
    assert admin.browser.post("/targets/new", form).status_code == 302
    assert "confidential" not in everything_stored()
    assert author.plan(target="prod").summary["update"] == 1
    assert admin.upload("/targets/prod/snapshot", snapshot=snapshot("new")).status_code == 200
    assert author.plan(target="prod").summary["update"] == 0


def test_a_targets_ignore_rules_mark_its_plans_and_leave_the_digest(admin, author):
    base = [config_map(mode="old")]
    plain = author.plan(base=base)
    target = admin.add_target(ignore_rules="- kind: ConfigMap\n  path: data.mode\n")
    quiet = author.plan(base=base, target=target)
    assert [plan.changes.get().ignored for plan in (plain, quiet)] == [False, True]
    assert (quiet.has_changes, quiet.digest) == (True, plain.digest)


def test_the_connection_test_reports_success_and_refusal(admin, api_server):
    admin.add_target(kubeconfig=api_server.kubeconfig().read_text())
    answer = admin.post("/targets/prod/test").json()
    assert answer["connected"]
    assert "as admin" in answer["message"]
    with serving(lambda request: status(401)) as url:
        admin.patch("/targets/prod", kubeconfig=kubeconfig_text({"server": url}, {"token": "old"}))
        assert not admin.post("/targets/prod/test").json()["connected"]
        assert "alert error" in admin.browser.post("/targets/prod/test", follow=True).text


def test_the_in_cluster_account_is_used_only_in_a_pod(admin, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    admin.add_target(source="in-cluster")
    assert "not running in a Pod" in admin.post("/targets/prod/test").json()["message"]


def test_only_a_target_without_plans_can_be_deleted(admin, author):
    author.plan(target=admin.add_target())
    assert admin.call("DELETE", "/targets/prod").status_code == 409
    assert admin.call("DELETE", f"/targets/{admin.add_target('spare')}").status_code == 204
