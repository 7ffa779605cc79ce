"""What an Application's sources give, and what a sync does with that."""

import json

import pytest

from diffs.report.document import plan_to_json
from tests.support.argo_cd import (
    URL,
    after,
    application,
    cluster_secret,
    effects,
    manifest,
    plan_argo,
    said,
)
from tests.support.repositories import CLAIM, codes, commit, git, run, settings, without, write

SHOP = {"boot/shop.yaml": application("shop", "shop"), "shop/a.yaml": settings(size="1")}
EDITED = {"shop/a.yaml": settings(size="2")}
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
    "chart/templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"
    "data: {{ toJson .Values }}\n",
}


def deployment(image="shop:1", replicas=1):
    pod = {"metadata": {"labels": {"app": "web"}}}
    pod["spec"] = {"containers": [{"name": "web", "image": image}]}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": pod}
    return manifest("apps/v1", "Deployment", "web", {"namespace": "shop"}, spec=spec)


def shop(path="shop", **more):
    return {"boot/shop.yaml": application("shop", path, **more)}


@pytest.mark.parametrize("revision", ["v1.4.0", "1.x", ">=1.0.0", "3f6c1b0", "shop-1.2.3"])
@pytest.mark.parametrize("roots", [(), ("boot",)])
def test_a_pinned_application_is_not_reached(revision, roots):
    old = SHOP | shop(source={"targetRevision": revision})
    plan = plan_argo(old | EDITED, old, roots=roots)
    assert (effects(plan), codes(plan)) == ([], [("note", "pinned-revision")])


@pytest.mark.parametrize("revision", ["staging", "release-1.4", "refs/heads/v2"])
def test_another_branch_is_assumed_to_get_the_edit(revision):
    old = SHOP | shop(source={"targetRevision": revision})
    plan = plan_argo(old | EDITED, old)
    assert effects(plan) == ["update ConfigMap settings"]
    assert revision.removeprefix("refs/heads/") in said(plan, "assumed-branch")


@pytest.mark.parametrize("moves", [("v1.0.0", "v2.0.0"), ("main", "staging")])
def test_a_moved_pin_without_history_is_unknown(moves):
    old, new = (SHOP | shop(source={"targetRevision": revision}) for revision in moves)
    plan = plan_argo(new, old)
    assert effects(plan) == ["update Application shop"]
    assert "--source" in said(plan, "unknown-build")


def test_a_moved_pin_is_read_from_the_history(tmp_path):
    for tag, size in (("stable", "1"), ("next", "2")):
        commit(
            tmp_path,
            shop(source={"targetRevision": "stable"}) | {"shop/a.yaml": settings(size=size)},
        )
        git(tmp_path, "tag", tag)
    write(tmp_path, shop(source={"targetRevision": "next"}) | {"shop/a.yaml": settings(size="3")})
    done = run(tmp_path, "plan", "-f", ".", "--base-ref", "HEAD", "--repo-url", URL, "-o", "json")
    (change,) = (c for c in json.loads(done.stdout)["changes"] if c["kind"] == "ConfigMap")
    assert (change["before"]["data"], change["after"]["data"]) == ({"size": "1"}, {"size": "2"})


def test_a_pinned_parent_may_have_children_that_follow_the_branch():
    parent = application("all", "apps", source={"targetRevision": "v1.0.0"})
    old = without(SHOP, "boot") | {"boot/all.yaml": parent, "apps/a.yaml": SHOP["boot/shop.yaml"]}
    assert "shop/a.yaml" in said(plan_argo(old | EDITED, old), "unknown-unread")


def test_override_files_beat_the_application_but_keep_its_path():
    old = shop(source={"kustomize": {"images": ["shop:2"]}}) | {
        "shop/web.yaml": deployment(),
        "shop/kustomization.yaml": "resources: [web.yaml]",
        "shop/.argocd-source.yaml": "kustomize: {images: ['shop:3']}",
    }
    own = {"shop/.argocd-source-shop.yaml": "path: other\nkustomize:\n  images: [shop=new/shop:4]"}
    (change,) = (c for c in plan_argo(old | own, old).changes if c.action == "update")
    (field,) = change.fields
    assert (field.before, field.after) == ("shop:3", "new/shop:4")
    assert "shop/.argocd-source-shop.yaml" in [cause.file for cause in field.because]


def test_values_files_expand_globs_and_variables(helm):
    files = ["/env/z.yaml", "/env/*.yaml", "/apps/$ARGOCD_APP_NAME.yaml", "gone.yaml"]
    options = {"valueFiles": files, "ignoreMissingValueFiles": True, "values": "inline: x"}
    old = CHART | shop("chart", source={"helm": options}) | {
        "env/z.yaml": "{first: z, last: z}",
        "env/a.yaml": "{last: a}",
        "apps/shop.yaml": "{own: shop}",
    }  # fmt: skip
    plan = plan_argo(old | {"env/b.yaml": "{last: b}"}, old)
    expected = {"first": "z", "last": "b", "own": "shop", "inline": "x"}
    assert after(plan, "ConfigMap", "settings")["data"] == expected


def test_the_revision_changes_with_every_file_that_the_source_reads(helm):
    parameters = [{"name": "commit", "value": "$ARGOCD_APP_REVISION"}]
    options = {"parameters": parameters, "valueFiles": ["/env.yaml"]}
    old = CHART | shop("chart", source={"helm": options}) | {"env.yaml": "# one"}
    assert effects(plan_argo(old | {"env.yaml": "# two"}, old)) == ["update ConfigMap settings"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"path": "../outside"}, "leads out of the repository"),
        ({"path": "gone"}, "there is no folder gone"),
        ({"path": "chart", "helm": {"valueFiles": ["../../x.yaml"]}}, "outside the repository"),
        ({"path": "chart", "helm": {"valueFiles": ["gone.yaml"]}}, "no values file gone.yaml"),
        ({"path": "chart", "helm": {"valueFiles": ["secrets://a.yaml"]}}, "a Helm plugin"),
        ({"helm": {"releaseName": "a"}, "directory": {"recurse": True}}, "not both"),
        ({"helm": {"valueFiles": "a.yaml"}}, "must be a list"),
    ],
)
def test_a_broken_source_is_named_and_deletes_nothing(source, words):
    plan = plan_argo(SHOP | CHART | shop(source=source), SHOP | CHART)
    assert effects(plan) == ["update Application shop"]
    assert words in said(plan, "unknown-build")
    assert "boot/shop.yaml:4" in said(plan, "unknown-build")


def test_a_link_out_of_the_checkout_is_not_read(tmp_path):
    write(tmp_path, {"private.yaml": settings("private", size="9")})
    commit(checkout := tmp_path / "checkout", SHOP)
    (checkout / "shop/b.yaml").symlink_to(tmp_path / "private.yaml")
    done = run(checkout, "plan", "-f", "boot", "--base-ref", "HEAD", "--repo-url", URL)
    assert (done.returncode, "leads out of the repository" in done.stdout) == (3, True)


def test_a_folder_that_the_base_lacks_had_deployed_nothing():
    assert effects(plan_argo(SHOP, shop())) == ["create ConfigMap settings"]


def test_jsonnet_is_unknown_if_the_edit_reaches_an_import():
    old = shop() | {"shop/a.jsonnet": "import '../lib/a.libsonnet'", "lib/a.libsonnet": "{}"}
    assert "Jsonnet" in said(plan_argo(old | {"lib/a.libsonnet": "[]"}, old), "unknown-build")
    assert not plan_argo(old | {"lib/other.libsonnet": "[]"}, old).has_errors


@pytest.mark.parametrize("roots", [(), ("boot",)])
def test_a_file_that_leaves_a_plugin_deletes_nothing(roots):
    new = SHOP | shop(source={"plugin": {"name": "fill"}})
    plan = plan_argo(new, new | {"shop/claim.yaml": CLAIM}, roots=roots)
    assert (effects(plan), "plugin fill" in said(plan, "unknown-build")) == ([], True)


def test_a_move_to_another_cluster_leaves_the_objects_behind():
    plan = plan_argo(SHOP | shop(destination={"server": None, "name": "paris"}), SHOP)
    assert effects(plan) == [
        "forget ConfigMap settings",
        "paris: create ConfigMap settings",
        "update Application shop",
    ]
    assert "another cluster" in said(plan, "objects-left-behind")


def test_a_cluster_is_one_scope_however_it_is_named():
    by_server = SHOP | shop(destination={"server": "https://paris.k8s.example:6443"})
    known = by_server | {"boot/paris.yaml": cluster_secret("paris")}
    assert effects(plan_argo(known, by_server)) == ["create Secret cluster-paris"]
    by_name = known | shop(destination={"server": None, "name": "paris"})
    assert effects(plan_argo(by_name, known)) == ["update Application shop"]


@pytest.mark.parametrize(("allows", "action"), [(False, "forget"), (True, "delete")])
def test_automated_sync_prunes_everything_only_if_allowed(allows, action):
    old = SHOP | shop(syncPolicy={"automated": {"allowEmpty": allows}})
    assert effects(plan_argo(old | {"shop/a.yaml": "# Gone."}, old)) == [
        f"{action} ConfigMap settings"
    ]


@pytest.mark.parametrize("policy", [None, {"automated": {"enabled": False}}])
def test_a_manual_sync_is_planned_without_pruning(policy):
    old = SHOP | shop(syncPolicy=policy)
    plan = plan_argo(old | EDITED, old | {"shop/claim.yaml": CLAIM})
    assert effects(plan) == ["forget PersistentVolumeClaim uploads", "update ConfigMap settings"]
    assert "by hand" in said(plan, "manual-sync")


def test_renaming_a_parent_with_the_finalizer_recreates_all_below_it():
    tree = {"apps/shop.yaml": application("shop", "shop", finalizer=True), "shop/a.yaml": CLAIM}
    old, new = ({"boot/a.yaml": application(n, "apps", finalizer=True)} | tree for n in "ab")
    assert "replace PersistentVolumeClaim uploads" in effects(plan_argo(new, old))


def test_two_applications_that_claim_one_deployment_are_a_warning():
    old = shop() | {"shop/web.yaml": deployment()}
    rival = {"boot/b.yaml": application("b", "b"), "b/web.yaml": deployment("shop:2")}
    plan = plan_argo(old | rival, old)
    assert "Deployment.apps/shop/web" in said(plan, "duplicate-object")
    assert effects(plan) == ["create Application b", "update Deployment web"]


def test_a_jq_path_keeps_a_stored_value():
    path = '.spec.template.spec.containers[] | select(.name == "web") | .image'
    ignored = [{"group": "*", "kind": "Deployment", "jqPathExpressions": [path]}]
    files = shop(
        ignoreDifferences=ignored, syncPolicy={"syncOptions": ["RespectIgnoreDifferences=true"]}
    )
    old, new = (files | {"shop/a.yaml": deployment(f"shop:{n}", n)} for n in (1, 2))
    (change,) = (c for c in plan_argo(new, old).changes if c.action == "update")
    assert [field.path for field in change.fields] == [("spec", "replicas")]


def test_applications_that_lead_to_each_other_give_a_plan():
    old = SHOP | {
        "shop/b.yaml": application("b", "b"),
        "b/back.yaml": application("back", "shop"),
        "b/self.yaml": application("self", "b"),
    }
    assert effects(plan_argo(old | EDITED, old)) == ["update ConfigMap settings"]


def test_credentials_in_a_url_reach_no_plan():
    secret = "made-up-password-5521"
    source = {"repoURL": f"https://bot:{secret}@git.example.com/other.git"}
    new = shop(source=source, destination={"server": f"https://bot:{secret}@paris.example"})
    assert secret not in json.dumps(plan_to_json(plan_argo(new, SHOP)))


@pytest.mark.parametrize(
    ("finalizer", "text", "level"),
    [(True, CLAIM, "critical"), (True, settings(), "medium"), (False, CLAIM, "medium")],
)
def test_a_removal_is_rated_by_what_goes_with_it(finalizer, text, level):
    new = {"boot/other.yaml": settings("other"), "shop/a.yaml": text}
    plan = plan_argo(new, new | shop(finalizer=finalizer))
    address = "Application.argoproj.io/argocd/shop"
    assert [risk.level for risk in plan.risks if address in risk.addresses] == [level]
