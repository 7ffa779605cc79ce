"""HelmReleases, rendered by the real helm."""

import json

import pytest
import yaml

from diffs.api import plan_to_json
from tests.support.charts import chart, config_map, inside
from tests.support.flux import OWN, after, cluster, data_object, encrypted, flux_object, said
from tests.support.repositories import CLAIM, actions, flux_kustomization, plan_edit

pytestmark = pytest.mark.usefixtures("helm")
SETTINGS, UPLOADS = "ConfigMap/flux-system/settings", "PersistentVolumeClaim/flux-system/uploads"
TEMPLATE = config_map(all=".Values | toJson", release=".Release.Name")
LOCAL = {"chart": "./chart", "sourceRef": OWN}


def release(source=LOCAL, **spec):
    return flux_object("HelmRelease", "web", chart={"spec": source}, **spec)


def repository(*objects, template=TEMPLATE, **metadata):
    return cluster(*objects) | inside("chart", chart(template, CLAIM, **metadata))


def values_in(plan):
    return json.loads(after(plan, "settings")["data"]["all"])


def taken_from(kind="ConfigMap", **more):
    return {"kind": kind, "name": "values", **more}


@pytest.mark.parametrize(
    ("inline", "first", "target", "expected"),
    [
        ({"a": 1}, {}, "a", {"a": 1}),
        ({"a": {"b": 1}}, {}, "a.b", {"a": {"b": 2}}),
        ({"a": {"b": 1}}, {"a": {"c": 3}}, "a.b", {"a": {"b": 1, "c": 3}}),
        ({"a": [0, 1]}, {}, "a[1]", {"a": [0, 2]}),
        ({}, {"a": {"b": 1}}, "a.b", {"a": {"b": 2}}),
    ],
)
def test_a_target_path_beats_inline_values_only_where_flux_lets_it(inline, first, target, expected):
    sources = [taken_from(), taken_from(valuesKey="one", targetPath=target)]
    data = data_object("ConfigMap", "values", **{"values.yaml": json.dumps(first), "one": "2"})
    plan = plan_edit(repository(data, release(values=inline, valuesFrom=sources)), repository())
    assert values_in(plan) == expected


def test_values_that_cannot_be_read_block_only_when_they_change():
    def with_values(text, a):
        secret = data_object("Secret", "values", **{"values.yaml": encrypted(text)})
        return repository(secret, release(values={"a": a}, valuesFrom=[taken_from("Secret")]))

    plan = plan_edit(with_values("YQ==", 2), with_values("YQ==", 1))
    assert (values_in(plan), list(said(plan))) == ({"a": 2}, ["outside-git"])
    assert "unknown-values" in said(plan_edit(with_values("Yg==", 1), with_values("YQ==", 1)))


def test_one_encrypted_value_is_unknown():
    def with_value(text):
        source = taken_from("Secret", valuesKey="k", targetPath="a")
        objects = data_object("Secret", "values", k=encrypted(text)), release(valuesFrom=[source])
        return repository(*objects, template=config_map(a=".Values.a"))

    plan = plan_edit(with_value("Yg=="), with_value("YQ=="))
    assert actions(plan)[SETTINGS] == "update"
    assert not plan_to_json(plan)["blocked"]


def test_a_secret_variable_stays_hidden_through_a_release():
    def with_word(word):
        variables = {"substituteFrom": [taken_from("Secret")]}
        objects = (
            data_object("Secret", "values", W=word),
            flux_kustomization("a", "apps", postBuild=variables),
        )
        files = repository(*objects, template=config_map(a=".Values.image | upper"))
        return files | {"apps/web.yaml": release(values={"image": "${W}"})}

    plan = plan_edit(with_word("jvkqw"), with_word("qzxwj"))
    assert actions(plan)[SETTINGS] == "update"
    assert [w for w in ("jvkqw", "qzxwj") if w in str(plan_to_json(plan)).lower()] == []


def test_post_renderers_run_in_order_and_before_the_common_metadata():
    def setting(text):
        patch = {"kind": "ConfigMap", "apiVersion": "v1", "data": {"release": text}}
        patch["metadata"] = {"name": "settings", "labels": {"by": text}}
        return {"kustomize": {"patches": [{"patch": json.dumps(patch)}]}}

    new = release(
        postRenderers=[setting("a"), setting("b")], commonMetadata={"labels": {"by": "c"}}
    )
    plan = plan_edit(repository(new), repository(release()))
    body = after(plan, "settings")
    assert (body["data"]["release"], body["metadata"]["labels"]) == ("b", {"by": "c"})
    change = next(c for c in plan_to_json(plan)["changes"] if c["address"] == SETTINGS)
    assert all("cluster/objects.yaml" in str(field["because"]) for field in change["fields"])
    assert change["applied_by"] == "HelmRelease.helm.toolkit.fluxcd.io/flux-system/web"


@pytest.mark.parametrize(
    ("spec", "metadata"),
    [({"releaseName": "shop"}, {}), ({"storageNamespace": "x"}, {}), ({}, {"name": "other"})],
)
def test_a_rename_uninstalls_the_release(spec, metadata):
    plan = plan_edit(repository(release(**spec), **metadata), repository(release()))
    assert actions(plan)[UPLOADS] == "replace"
    assert "uninstalls the release web" in said(plan)["uninstall"]


def test_a_long_release_name_is_shortened():
    plan = plan_edit(repository(release(releaseName="r" * 54)), repository())
    name = after(plan, "settings")["data"]["release"]
    assert (name[:41], len(name)) == ("r" * 40 + "-", 53)


def test_new_values_render_the_old_templates_until_the_version_changes():
    edited = config_map(all=".Values | toJson", more="1")
    old, new = repository(release()), release(values={"a": 1})
    plan = plan_edit(repository(new, template=edited), old)
    assert after(plan, "settings")["data"] == {"all": '{"a":1}', "release": "web"}
    assert "does not pick up" in said(plan)["no-effect"]
    plan = plan_edit(repository(new, template=edited, version="1.0.1"), old)
    assert after(plan, "settings")["data"] == {"all": '{"a":1}', "more": "1"}


def test_values_files_replace_the_charts_own_and_are_reached():
    source = LOCAL | {"valuesFiles": ["env/prod.yaml"], "reconcileStrategy": "Revision"}
    files = repository(release(source), values={"dropped": 1})
    plan = plan_edit(*(files | {"env/prod.yaml": f"a: {n}"} for n in (2, 1)))
    assert values_in(plan) == {"a": 2}


def test_a_helm_chart_object_names_the_chart():
    pointer = flux_object("HelmRelease", "web", chartRef={"kind": "HelmChart", "name": "c"})
    objects = flux_object("HelmChart", "c", **LOCAL), pointer
    plan = plan_edit(repository(*objects, version="2.0.0", values={"a": 1}), repository(*objects))
    assert values_in(plan) == {"a": 1}


def remote(version="1.0.0", **spec):
    source = {
        "chart": "web",
        "version": version,
        "sourceRef": {"kind": "HelmRepository", "name": "r"},
    }
    return cluster(
        flux_object("HelmRepository", "r", url="https://charts.example.com"),
        release(source, **spec),
    )


def test_a_release_without_its_chart_shows_its_version_and_images():
    old, new = (remote(f"{n}.0.0", values={"image": {"tag": f"v{n}"}}) for n in (1, 2))
    found = said(plan_edit(new, old))
    assert "web 1.0.0 to web 2.0.0, and sets image.tag from v1 to v2" in found["release-summary"]
    assert "--fetch" in found["unknown-build"]


def test_an_edit_that_starts_no_upgrade_needs_no_chart():
    assert said(plan_edit(remote(interval="1h", upgrade={"crds": "Skip"}), remote())) == {}


def test_deleting_a_release_without_its_chart_says_what_goes():
    found = said(plan_edit(cluster(), remote()))
    assert "uninstalls the chart web 1.0.0" in found["uninstall"]
    assert "unknown-build" in found


def test_a_release_whose_source_is_elsewhere_still_shows_its_version():
    source = {"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "r"}}
    old, new = (cluster(release(source | {"version": version})) for version in "12")
    found = said(plan_edit(new, old))
    assert "from the chart web 1 to web 2" in found["release-summary"]
    assert "HelmRepository flux-system/r is not among" in found["unknown-build"]


def test_a_generated_artifact_is_a_chart_with_merged_values():
    copy = [
        {"from": "@repo/chart/", "to": "@artifact/"},
        {"from": "@repo/prod.txt", "to": "@artifact/chart/values.yaml", "strategy": "Merge"},
    ]
    sources, artifacts = [{"alias": "repo", **OWN}], [{"name": "c", "copy": copy}]
    files = repository(
        flux_object("ArtifactGenerator", "g", sources=sources, artifacts=artifacts),
        flux_object("HelmRelease", "web", chartRef={"kind": "ExternalArtifact", "name": "c"}),
        values={"a": 0, "b": 0},
    )
    plan = plan_edit(*(files | {"prod.txt": f"a: {n}"} for n in (2, 1)))
    assert (values_in(plan), actions(plan), plan.unread) == (
        {"a": 2, "b": 0},
        {SETTINGS: "update"},
        (),
    )


def test_an_encrypted_variable_in_the_values_does_not_hide_an_edit_beside_it():
    def with_size(size):
        variables = {"substituteFrom": [taken_from("Secret")]}
        secret = data_object("Secret", "values", HOST=encrypted("YQ=="))
        objects = secret, flux_kustomization("a", "apps", postBuild=variables)
        files = repository(*objects, template=config_map(host=".Values.host", size=".Values.size"))
        return files | {"apps/web.yaml": release(values={"host": "www.${HOST}", "size": size})}

    plan = plan_to_json(plan_edit(with_size(2), with_size(1)))
    change = next(one for one in plan["changes"] if one["address"] == SETTINGS)
    assert ([field["path"] for field in change["fields"]], plan["blocked"]) == (
        ["data.size"],
        False,
    )


def test_values_in_another_kustomization_reach_a_release_that_was_not_edited():
    source = {"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "r"}}
    files = cluster(flux_kustomization("a", "a"), flux_kustomization("b", "b"))
    files["a/web.yaml"] = release(source, valuesFrom=[taken_from()])
    new, old = (
        files
        | {"b/values.yaml": data_object("ConfigMap", "values", **{"values.yaml": f"tag: {n}"})}
        for n in (2, 1)
    )
    assert "sets tag from 1 to 2" in said(plan_edit(new, old))["release-summary"]


def test_preserved_values_outlast_their_removal():
    new, old = (repository(release(values={k: 1}, upgrade={"preserveValues": True})) for k in "ba")
    assert values_in(plan_edit(new, old)) == {"a": 1, "b": 1}


def test_a_kustomization_in_a_releases_values_is_followed():
    def holding(value):
        raw = release(values={"raw": yaml.safe_load(flux_kustomization("apps", "./apps"))})
        files = repository(raw, template="{{ toYaml .Values.raw }}")
        return files | {"apps/a.yaml": data_object("ConfigMap", "settings", a=value)}

    assert actions(plan_edit(holding("2"), holding("1"))) == {SETTINGS: "update"}
