"""Edits that reach an Application in a roundabout way must not pass for no change."""

import pytest

from diffs.report.text import render_text
from tests.support.argo_cd import (
    URL,
    app_spec,
    application,
    application_set,
    cluster_secret,
    effects,
    listed,
    plan_argo,
    said,
)
from tests.support.repositories import intent_of, settings

CHART = {
    "web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "web/values.yaml": "a: plain\n",
    "web/templates/a.yaml": settings(a="{{ .Values.a }}"),
}
TO_EACH = {"server": "{{server}}"}


@pytest.mark.parametrize(
    ("plugin", "file"),
    [
        ({}, "shop/input.txt"),
        (None, "shop/helmfile.yaml"),
        ({"name": "own", "env": [{"name": "ARGS", "value": "-f ../env/a.yaml"}]}, "env/a.yaml"),
    ],
)
def test_what_a_plugin_may_read_is_unknown(plugin, file):
    app = application("shop", "shop", source={"plugin": plugin})
    old = {"boot/app.yaml": app, "shop/README.md": "", file: "a: 1\n"}
    new = old | {file: "a: 2\n"}
    assert "does not run the plugin" in said(plan_argo(new, old), "unknown-build")
    assert intent_of(new) != intent_of(old)


def test_a_directorys_file_that_holds_no_object_is_named():
    old = {"boot/app.yaml": application("shop", "shop"), "shop/config.yaml": "a: 1\n"}
    plan = plan_argo(old | {"shop/config.yaml": "a: 2\n"}, old)
    assert "shop/config.yaml" in said(plan, "unread")


def test_a_manifest_that_lacks_recurse_is_a_warning():
    old = {"boot/app.yaml": application("shop", "shop"), "shop/a.yaml": settings()}
    plan = plan_argo(old | {"shop/more/b.yaml": settings("more")}, old, roots=())
    assert "shop/more/b.yaml" in said(plan, "not-synced")
    assert not said(plan_argo(old | {"shop/b.yaml": settings("more")}, old, roots=()), "not-synced")


def test_a_chart_may_take_the_applications_version_from_its_values(helm):
    template = application("shop", "shop").replace('"argoproj.io/v1alpha1"', "{{ .Values.api }}")
    old = {
        "boot/Chart.yaml": CHART["web/Chart.yaml"],
        "boot/values.yaml": "api: argoproj.io/v1alpha1\n",
        "boot/templates/a.yaml": template,
        "shop/a.yaml": settings(a="1"),
    }
    new = old | {"shop/a.yaml": settings(a="2")}
    assert effects(plan_argo(new, old)) == ["update ConfigMap settings"]


def test_cluster_secrets_get_the_labels_of_their_own_kustomization():
    generator = {"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}
    labelled = "resources: [paris.yaml]\ncommonLabels: {{env: {}}}\n".format
    old = {
        "boot/kustomization.yaml": "resources: [set.yaml]\n",
        "boot/set.yaml": application_set(
            [generator], "{{name}}", app_spec("shop", destination=TO_EACH)
        ),
        "fleet/kustomization.yaml": labelled("prod"),
        "fleet/paris.yaml": cluster_secret("paris"),
        "shop/a.yaml": settings(),
    }
    new = old | {"fleet/kustomization.yaml": labelled("dev")}
    assert effects(plan_argo(new, old, roots=())) == [
        "delete Application paris",
        "fleet: update Secret cluster-paris",
        "paris: delete ConfigMap settings",
    ]


@pytest.mark.parametrize("is_added", [True, False])
def test_a_values_file_for_unknown_clusters_shows_when_it_comes_or_goes(helm, is_added):
    source = {"helm": {"valueFiles": ["/env/{{metadata.labels.env}}.yaml"]}}
    spec = app_spec("web", destination=TO_EACH, source=source)
    lacking = CHART | {"boot/set.yaml": application_set([{"clusters": {}}], "{{name}}", spec)}
    sides = [lacking | {"env/prod.yaml": "a: prod\n"}, lacking]
    plan = plan_argo(*(sides if is_added else reversed(sides)))
    assert effects(plan) == ["unknown clusters of fleet (prod): update ConfigMap settings"]
    assert said(plan, "unknown-clusters")


def test_a_new_overlay_for_unknown_clusters_is_shown():
    spec = app_spec("env/{{metadata.labels.env}}", destination=TO_EACH)
    old = {
        "boot/set.yaml": application_set([{"clusters": {}}], "{{name}}", spec),
        "env/dev/a.yaml": settings(),
    }
    new = old | {"env/prod/a.yaml": settings()}
    assert effects(plan_argo(new, old)) == [
        "unknown clusters of fleet (prod): create ConfigMap settings"
    ]
    assert effects(plan_argo(old, new)) == []


@pytest.mark.parametrize("kind", ["directories", "files"])
def test_a_manifest_that_a_generator_only_looks_at_is_still_planned(kind):
    pattern = "teams/*" if kind == "directories" else "teams/*/quota.yaml"
    generator = {"git": {"repoURL": URL, "revision": "HEAD", kind: [{"path": pattern}]}}
    old = {
        "boot/set.yaml": application_set([generator], "{{path.basename}}", app_spec("shop")),
        "shop/a.yaml": settings(),
        "teams/red/quota.yaml": settings("quota", pods="1"),
    }
    new = old | {"teams/red/quota.yaml": settings("quota", pods="2")}
    assert effects(plan_argo(new, old, roots=())) == ["update ConfigMap quota"]


def test_applications_share_a_rendering_only_if_their_inputs_are_equal(helm):
    source = {"helm": {"releaseName": "web", "valueFiles": ["/env/{{env}}.yaml"]}}
    places = {"paris": "prod", "lyon": "prod", "nice": "dev"}
    generator = {"list": {"elements": [{"name": n, "env": env} for n, env in places.items()]}}
    spec = app_spec("web", destination={"server": "https://{{name}}"}, source=source)
    old = CHART | {"boot/set.yaml": application_set([generator], "{{name}}", spec)}
    old |= {f"env/{env}.yaml": f"a: {env}\n" for env in ("prod", "dev")}
    plan = plan_argo(old | {"web/templates/a.yaml": settings(b="{{ .Values.a }}")}, old)
    assert {c.scope: c.after["data"]["b"] for c in plan.changes if c.is_notable} == places


@pytest.mark.parametrize("root_namespace", [None, "argocd"])
def test_applications_without_a_namespace_are_followed_once_from_their_own_folder(root_namespace):
    def unplaced(text, namespace=None):
        return text.replace('"namespace": "argocd"', f'"namespace": "{namespace or ""}"', 1)

    old = {
        "boot/root.yaml": unplaced(application("root", "boot", namespace="argocd"), root_namespace),
        "boot/set.yaml": unplaced(application_set([listed("shop")], "{{name}}", app_spec("shop"))),
        "shop/a.yaml": settings(a="1"),
    }
    new = old | {"boot/set.yaml": old["boot/set.yaml"].replace('[{"name": "shop"}]', "[]")}
    plan = plan_argo(new, old)
    assert [c.namespace for c in plan.changes if c.kind == "Application"] == ["argocd"] * 2
    assert "delete Application shop" in effects(plan)
    assert not said(plan, "duplicate-object")


def test_how_to_get_missing_charts_is_said_once():
    def files(version):
        source = {"repoURL": "https://charts.example", "path": None, "targetRevision": version}
        return {f"boot/{n}.yaml": application(n, "", source=source | {"chart": n}) for n in "ab"}

    text = render_text(plan_argo(files("2.0.0"), files("1.0.0")))
    assert (text.count("--fetch"), text.count("2.0.0 from https://charts.example is not")) == (1, 2)
