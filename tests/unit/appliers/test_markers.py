"""What the markers on plain manifests do, with and without --applier."""

import pytest

from diffs.model.errors import TopoplanError
from diffs.report.text import render_text
from tests.support.appliers import (
    ARGO_HOOK,
    FLUX,
    HELM_HOOK,
    HELM_KEEP,
    SYNC_OPTIONS,
    actions,
    claim,
    codes,
    job,
    marked,
    risks,
    unnamed,
)
from tests.support.objects import config_map, deployment, named
from tests.support.plans import plan_of

FORCE = {f"{FLUX}force": "enabled"}


@pytest.mark.parametrize(
    ("markers", "section", "keepers"),
    [
        (HELM_KEEP, "annotations", {"auto", "helm"}),
        (HELM_KEEP, "labels", set()),
        ({f"{FLUX}prune": "disabled"}, "annotations", {"auto", "flux"}),
        ({f"{FLUX}prune": "Disabled"}, "labels", {"auto", "flux"}),
        ({f"{FLUX}reconcile": "disabled"}, "annotations", {"auto", "flux"}),
        ({f"{FLUX}prune": "enabled"}, "annotations", set()),
        ({SYNC_OPTIONS: "Validate=false, Prune=false"}, "annotations", {"auto", "argo-cd"}),
        ({SYNC_OPTIONS: "Delete=false"}, "annotations", set()),
        ({HELM_HOOK: "pre-upgrade"}, "annotations", {"auto", "helm", "argo-cd"}),
        ({SYNC_OPTIONS: "Validate=false", **HELM_KEEP}, "annotations", {"auto", "helm"}),
    ],
)
def test_a_keep_marker_counts_only_for_its_own_tool(markers, section, keepers):
    base = [config_map(), marked(claim(), markers, section)]
    for applier in ("auto", "kubectl", "helm", "flux", "argo-cd"):
        plan = plan_of(config_map(), base, applier=applier)
        is_kept = applier in keepers
        assert actions(plan)["data"] == ("forget" if is_kept else "delete"), applier
        assert risks(plan) == (set() if is_kept else {"volume-deleted"})
        assert "Terraform" not in render_text(plan, False)


def test_the_field_manager_names_the_tool():
    base = [config_map(), marked(claim(), HELM_KEEP)]
    assert actions(plan_of(config_map(), base, field_manager="helm"))["data"] == "forget"
    by_flux = plan_of(config_map(), base, field_manager="kustomize-controller")
    assert actions(by_flux)["data"] == "delete"


def test_a_marker_that_was_never_applied_does_not_stop_its_tool():
    base = [config_map(), marked(claim(), {f"{FLUX}prune": "disabled"})]
    plan = plan_of(config_map(), base, [config_map(), claim()], applier="flux")
    assert actions(plan)["data"] == "delete"


def test_no_marker_protects_from_the_deletion_of_the_namespace():
    inside = marked(claim(), HELM_KEEP)
    inside["metadata"]["namespace"] = "shop"
    plan = plan_of(config_map(), [config_map(), named("v1", "Namespace", "shop"), inside])
    assert actions(plan)["data"] == "delete"
    assert "kept-but-deleted" in codes(plan)
    assert "volume-deleted" in risks(plan)


@pytest.mark.parametrize(
    "markers",
    [
        FORCE,
        {SYNC_OPTIONS: "Force=true"},
        {SYNC_OPTIONS: "Replace=true, Force=true"},
        {HELM_HOOK: "pre-install,pre-upgrade"},
        {ARGO_HOOK: "PostSync"},
    ],
)
def test_an_immutable_edit_is_a_recreation_with_its_data_risk(markers):
    old, new = ([marked(job(tag=v), markers), marked(claim("data", v), markers)] for v in "ab")
    plan = plan_of(new, old)
    assert actions(plan) == {"migrate": "replace", "data": "replace"}
    assert not plan.blocked
    assert [risk.message for risk in plan.risks] == [
        "Deletes and recreates PersistentVolumeClaim default/data; the stored data can be lost."
    ]
    assert [field.after for field in plan.changes[0].fields] == ["tools:b"]
    assert set(actions(plan_of(new, old, applier="kubectl")).values()) == {"rejected"}


def test_a_recreated_workload_is_a_risk():
    old, new = (marked(deployment(name), FORCE) for name in ("web", "other"))
    new["metadata"]["name"] = "web"
    assert risks(plan_of(new, old)) == {"recreated"}


def test_force_leaves_an_accepted_edit_an_update():
    old, new = (marked(config_map(a=value), FORCE) for value in "12")
    assert actions(plan_of(new, old)) == {"settings": "update"}


def test_force_on_an_invalid_object_warns_that_it_is_deleted_first():
    plan = plan_of(marked(deployment(replicas=-1), FORCE), marked(deployment(), FORCE))
    assert actions(plan) == {"web": "rejected"}
    assert [d.severity for d in plan.diagnostics if d.code == "recreated"] == ["warning"]


def test_replace_alone_cannot_change_an_immutable_field():
    old, new = (marked(job(tag=tag), {SYNC_OPTIONS: "Replace=true"}) for tag in "12")
    assert actions(plan_of(new, old)) == {"migrate": "rejected"}


@pytest.mark.parametrize("markers", [{ARGO_HOOK: "PreSync"}, {HELM_HOOK: "pre-upgrade"}])
def test_a_hook_needs_no_name(markers):
    old, new = (marked(unnamed(job(tag=tag)), markers) for tag in "12")
    assert actions(plan_of(new, old)) == {"run-xxxxx": "create"}
    assert not plan_of(old, old).has_changes
    assert actions(plan_of(new, old, applier="kubectl")) == {"run-xxxxx": "rejected"}


def test_an_unedited_hook_runs_only_if_something_else_changes():
    hook = marked(job(), {HELM_HOOK: "post-upgrade"})
    account = marked(named("v1", "ServiceAccount", "runner"), {HELM_HOOK: "post-upgrade"})
    base = [hook, account, config_map(a="1")]
    assert not plan_of(base, base, applier="helm").has_changes
    plan = plan_of([hook, account, config_map(a="2")], base, applier="helm")
    assert actions(plan) == {"migrate": "replace", "runner": "unchanged", "settings": "update"}


def test_a_claim_that_every_sync_recreates_is_lost_to_an_edit_elsewhere():
    doomed = marked(claim(), {SYNC_OPTIONS: "Force=true,Replace=true"})
    assert not plan_of([doomed, config_map()], [doomed, config_map()]).has_changes
    assert "volume-deleted" in risks(plan_of([doomed, config_map(a="2")], [doomed, config_map()]))


@pytest.mark.parametrize(
    ("markers", "on_install"),
    [
        ({HELM_HOOK: "test"}, None),
        ({HELM_HOOK: "pre-delete"}, None),
        ({HELM_HOOK: "post-install"}, "create"),
        ({ARGO_HOOK: "Skip"}, None),
        ({ARGO_HOOK: "SyncFail"}, None),
        ({f"{FLUX}ssa": "IfNotPresent"}, "create"),
        ({f"{FLUX}ssa": "Ignore"}, None),
    ],
)
def test_an_edit_that_the_tool_skips_is_said_to_have_no_effect(markers, on_install):
    old, new = ([config_map(), marked(job(tag=tag), markers)] for tag in "12")
    plan = plan_of(new, old)
    assert (plan.has_changes, codes(plan)) == (False, {"no-effect"})
    assert actions(plan_of(new)).get("migrate") == on_install


def test_a_skip_marker_does_not_hide_what_kubectl_applies():
    skipped = marked(config_map(a="2"), {ARGO_HOOK: "Skip"})
    assert plan_of(skipped, config_map(a="1"), field_manager="kubectl").has_changes
    assert plan_of(skipped, current=config_map(a="1")).has_changes
    assert plan_of(skipped, current=config_map("other")).has_changes
    assert not plan_of(skipped, current=marked(config_map(a="1"), {ARGO_HOOK: "Skip"})).has_changes


def test_an_object_that_is_no_longer_skipped_is_new():
    assert actions(plan_of(job(), marked(job(), {ARGO_HOOK: "Skip"}))) == {"migrate": "create"}


def test_the_applier_is_checked():
    with pytest.raises(TopoplanError, match="auto, kubectl, helm, flux, argo-cd"):
        plan_of(config_map(), applier="spinnaker")
