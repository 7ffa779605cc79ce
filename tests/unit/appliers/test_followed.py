"""Objects whose build names their applier."""

from dataclasses import replace

import pytest

from diffs.model.applier import Applier
from diffs.model.paths import Key
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs, PlanOptions
from tests.support.appliers import (
    FLUX,
    HELM_HOOK,
    HELM_KEEP,
    SYNC_OPTIONS,
    actions,
    applied_by,
    claim,
    codes,
    followed_plan,
    job,
    marked,
    risks,
)
from tests.support.objects import config_map, deployment, env, named, secret

ARGO = Applier("argo-cd", owner="Application.argoproj.io/argocd/shop", namespace="shop")
KUSTOMIZATION = Applier("flux", owner="Kustomization.kustomize.toolkit.fluxcd.io/flux/apps")
RELEASE = Applier("helm", "helm-controller", "HelmRelease.helm.toolkit.fluxcd.io/shop/shop")
CRD = named("apiextensions.k8s.io/v1", "CustomResourceDefinition", "data")


def test_each_change_names_its_applier_and_takes_its_namespace():
    plan = followed_plan(ARGO, [config_map("same"), job()], [config_map("same"), claim()])
    assert actions(plan) == {"same": "unchanged", "migrate": "create", "data": "delete"}
    assert {(c.namespace, c.applied_by) for c in plan.changes} == {("shop", ARGO.owner)}


@pytest.mark.parametrize(
    ("applier", "body", "on_leaving", "with_its_owner"),
    [
        (ARGO, claim(), "delete", "delete"),
        (ARGO, marked(claim(), {SYNC_OPTIONS: "Prune=false"}), "forget", "delete"),
        (ARGO, marked(claim(), {SYNC_OPTIONS: "Delete=false"}), "delete", "forget"),
        (ARGO, marked(claim(), HELM_KEEP), "delete", "forget"),
        (ARGO, CRD, "forget", "forget"),
        (replace(ARGO, sync_options=frozenset({"Prune=false"})), claim(), "forget", "delete"),
        (replace(ARGO, sync_options=frozenset({"Delete=false"})), claim(), "delete", "forget"),
        (
            replace(ARGO, sync_options=frozenset({"Prune=false"})),
            marked(claim(), {SYNC_OPTIONS: "Prune=confirm"}),
            "delete",
            "delete",
        ),
        (KUSTOMIZATION, marked(claim(), {f"{FLUX}prune": "disabled"}), "forget", "forget"),
        (KUSTOMIZATION, marked(claim(), HELM_KEEP), "delete", "delete"),
        (KUSTOMIZATION, CRD, "delete", "delete"),
        (replace(KUSTOMIZATION, prunes=False), claim(), "forget", "forget"),
        (RELEASE, marked(claim(), HELM_KEEP), "forget", "forget"),
        (RELEASE, marked(claim(), {f"{FLUX}prune": "disabled"}), "delete", "delete"),
        (RELEASE, marked(claim(), {HELM_HOOK: "test"}), None, None),
        (replace(RELEASE, prunes=False), CRD, "forget", "forget"),
    ],
)
def test_what_is_deleted(applier, body, on_leaving, with_its_owner):
    for is_deleted, action in ((False, on_leaving), (True, with_its_owner)):
        plan = followed_plan(applier, [config_map()], [body], owner_is_deleted=is_deleted)
        assert actions(plan).get("data") == action


def test_a_renamed_owner_deletes_and_recreates_what_is_not_kept():
    bodies = [claim(), marked(claim("kept"), HELM_KEEP)]
    plan = followed_plan(ARGO, bodies, bodies, owner="the old one", owner_is_deleted=True)
    assert actions(plan) == {"data": "replace", "kept": "unchanged"}
    assert risks(plan) == {"volume-deleted"}


def test_a_kustomization_can_force_all_of_its_objects():
    for force, action in ((True, "replace"), (False, "rejected")):
        plan = followed_plan(replace(KUSTOMIZATION, force=force), [job(tag="2")], [job()])
        assert actions(plan) == {"migrate": action}


def test_ignored_fields_keep_their_stored_values():
    image = ("spec", "template", "spec", "containers", Key((("name", "app"),)), "image")
    paths = (("spec", "replicas"), image, ("spec", "paused"), ("spec", "replicas", "deeper"))
    new = deployment(replicas=5, image="other", env=env(A="1"))
    new["spec"]["paused"] = True
    plan = followed_plan(
        replace(ARGO, kept_paths=paths), [new, deployment("new", replicas=3)], [deployment()]
    )
    edited, created = plan.changes
    assert [field.path[-1] for field in edited.fields] == ["env"]
    assert created.after["spec"]["replicas"] == 3
    assert sum(d.code == "no-effect" for d in plan.diagnostics) == 3


def test_an_object_that_is_not_applied_now_stays_as_it_is():
    suspended = replace(KUSTOMIZATION, not_applied="The Kustomization is suspended.")
    plan = followed_plan(suspended, [config_map(a="2"), job()], [config_map(a="1")])
    assert actions(plan) == {"settings": "unchanged"}
    assert codes(plan) == {"no-effect", "not-applied"}


def test_a_client_side_sync_accepts_a_repeated_env_name():
    twice = deployment(env=env(A="1") + env(A="2"))
    assert actions(followed_plan(ARGO, [twice], [deployment()])) == {"web": "update"}
    server_side = replace(ARGO, sync_options=frozenset({"ServerSideApply=true"}))
    assert actions(followed_plan(server_side, [twice], [deployment()])) == {"web": "rejected"}


def test_flux_removes_a_key_that_leaves_string_data():
    plan = followed_plan(KUSTOMIZATION, [secret(a="1")], [secret(a="1", b="2")])
    assert [(field.op, field.path) for field in plan.changes[0].fields] == [
        ("remove", ("data", "b"))
    ]


def test_the_option_overrules_a_chart_but_not_an_owner():
    def plan(applier):
        base = applied_by(applier, config_map(), marked(claim(), HELM_KEEP))
        inputs = PlanInputs(applied_by(applier, config_map()), base)
        return make_plan(inputs, PlanOptions(applier="kubectl"))

    assert actions(plan(Applier("helm")))["data"] == "delete"
    assert actions(plan(RELEASE))["data"] == "forget"
