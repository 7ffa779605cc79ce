"""Edits that reach the cluster by a way that is easy to miss."""

import pytest
import yaml

from diffs.model.limits import DEFAULT_LIMITS
from diffs.remote.local import LocalSources
from tests.support.flux import URL, after, cluster, data_object, encrypted, flux_object, said
from tests.support.repositories import (
    actions,
    flux_kustomization,
    intent_of,
    plan_edit,
    settings,
    without,
    write,
)

SETTINGS = "ConfigMap/flux-system/settings"
IGNORED = "flux-system, annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}}"


def holding(value):
    return data_object("ConfigMap", "settings", a=value)


@pytest.mark.parametrize(
    ("parent", "edited_child"),
    [
        ({"suspend": True}, flux_kustomization("child", "./other")),
        ({"suspend": True}, flux_kustomization("child", "./apps", suspend=True)),
        ({"suspend": True}, ""),
        ({"prune": False}, ""),
        ({}, flux_kustomization("child", "./other").replace("flux-system}", IGNORED, 1)),
    ],
)
def test_a_child_whose_edit_is_not_applied_goes_on_with_its_old_spec(parent, edited_child):
    def files(child, value):
        return cluster(flux_kustomization("parent", "./children", **parent)) | {
            "children/child.yaml": child,
            "children/more.yaml": data_object("ConfigMap", "more"),
            "apps/settings.yaml": holding(value),
            "other/other.yaml": data_object("ConfigMap", "other"),
        }

    plan = plan_edit(files(edited_child, "2"), files(flux_kustomization("child", "./apps"), "1"))
    assert {a: x for a, x in actions(plan).items() if x != "forget"} == {SETTINGS: "update"}


def through(kind, **spec):
    child = flux_kustomization("apps", "./apps", sourceRef={"kind": kind, "name": "files"})
    return flux_object(kind, "files", **spec), child


TEMPLATE = flux_kustomization("apps", "./<< inputs.folder >>/web")


@pytest.mark.parametrize(
    ("objects", "word"),
    [
        (through("Bucket", bucketName="a"), "Bucket"),
        (through("OCIRepository", url="oci://registry.example.com/a"), "--repo-url"),
        ([flux_object("ResourceSet", "a", resources=[yaml.safe_load(TEMPLATE)])], "ResourceSet"),
        (
            [
                flux_object(
                    "ResourceSet", "a", resourcesTemplate=yaml.dump(yaml.safe_load(TEMPLATE))
                )
            ],
            "ResourceSet",
        ),
    ],
)
def test_an_edit_to_files_that_are_deployed_unseen_is_unknown(objects, word):
    new, old = (cluster(*objects) | {"apps/web/a.yaml": holding(value)} for value in "21")
    assert word in said(plan_edit(new, old))["unknown-unread"]
    assert intent_of(new) != intent_of(old)
    assert list(said(plan_edit(old | {"apps/web/README.md": "a"}, old))) == ["unread"]


def test_an_edit_may_be_meant_for_another_branch():
    objects = through("GitRepository", url=URL, ref={"branch": "dev"})
    new, old = (
        cluster(*objects, ref={"branch": "main"}) | {"apps/a.yaml": holding(n)} for n in "21"
    )
    assert list(said(plan_edit(new, old))) == ["unknown-unread"]


@pytest.mark.parametrize(("field", "codes"), [("inputs", ["unknown-build"]), ("dependsOn", [])])
def test_editing_what_a_resource_set_renders_is_unknown(field, codes):
    new, old = (cluster(flux_object("ResourceSet", "a", **{field: [{"name": n}]})) for n in "ba")
    assert list(said(plan_edit(new, old))) == codes


@pytest.mark.parametrize(
    ("url", "codes"), [(f"{URL}-2", ["unknown-revision"]), ("ssh://git@git.example.com/fleet", [])]
)
def test_syncing_from_another_repository_is_unknown(url, codes):
    def instance(url):
        sync = {"kind": "GitRepository", "url": url, "ref": "refs/heads/main", "path": "cluster"}
        return {"cluster/flux.yaml": flux_object("FluxInstance", "flux", sync=sync)}

    assert list(said(plan_edit(cluster(url=url), cluster()))) == codes
    assert list(said(plan_edit(instance(url), instance(URL)))) == codes


def test_a_generator_that_copies_its_own_folder_is_no_entry_point():
    def copy(folder):
        return {"name": folder, "copy": [{"from": f"@r/{folder}/**", "to": "@artifact/"}]}

    def files(prefix):
        sources = [{"alias": "r", "kind": "GitRepository", "name": "flux-system"}]
        made = {"kind": "ExternalArtifact", "name": "apps"}
        return {
            "cluster/flux.yaml": flux_kustomization("flux", "./flux"),
            "cluster/apps/a.yaml": flux_kustomization("a", ".", sourceRef=made, namePrefix=prefix),
            "flux/generator.yaml": flux_object(
                "ArtifactGenerator", "all", sources=sources, artifacts=[copy("flux"), copy("apps")]
            ),
            "apps/settings.yaml": holding("1"),
        }

    assert (
        actions(plan_edit(files("b-"), files("a-")))["ConfigMap/flux-system/a-settings"] == "delete"
    )


def twice(first, second, more="1"):
    return cluster(flux_kustomization("a", "./apps"), holding(first)) | {
        "apps/settings.yaml": second and holding(second),
        "apps/more.yaml": data_object("ConfigMap", "more", a=more),
    }


@pytest.mark.parametrize("values", [("2", "1"), ("1", "2")])
def test_of_two_owners_copies_the_edited_one_is_planned(values):
    plan = plan_edit(twice(*values, more="2"), twice("1", "1"))
    assert after(plan, "settings")["data"] == {"a": "2"}
    assert list(said(plan)) == ["duplicate-object"]


def test_copies_that_were_not_edited_get_no_warning():
    assert said(plan_edit(twice("1", "2", more="2"), twice("1", "2"))) == {}


def test_one_of_two_owners_may_prune_the_object():
    assert list(said(plan_edit(twice("1", ""), twice("1", "1")))) == ["moved-object"]


@pytest.mark.parametrize(
    ("spec", "codes"), [({}, ["no-namespace"]), ({"targetNamespace": "a"}, [])]
)
def test_flux_refuses_a_new_object_without_a_namespace(spec, codes):
    old = cluster(flux_kustomization("a", "./apps", **spec)) | {"apps/a.yaml": holding("1")}
    assert list(said(plan_edit(old | {"apps/b.yaml": settings("b")}, old))) == codes


def test_an_unedited_broken_overlay_does_not_refuse_the_only_scope():
    old = {
        "apps/kustomization.yaml": "resources: [a.yaml]",
        "apps/a.yaml": holding("1"),
        "staging/kustomization.yaml": "resources: [missing.yaml]",
    }
    plan = plan_edit(old | {"cluster/apps.yaml": flux_kustomization("apps", "./apps")}, old)
    assert actions(plan)[SETTINGS] == "create"
    assert said(plan) == {}


FROM_VARS = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
NO_VARIABLES = "labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}"
SOPS = {"provider": "sops"}
LONG = data_object("Secret", "db", url=encrypted("aHR0cHM6Ly8ke2RvbWFpbn0="))


@pytest.mark.parametrize(
    ("files", "codes"),
    [
        ({"apps/a.yaml": LONG}, ["unknown-values"]),
        ({"apps/a.yaml": LONG, "apps/b.yaml": holding("${domain}")}, ["encrypted-variable"]),
        ({"apps/a.yaml": data_object("Secret", "db", pin=encrypted("MTIzNA=="))}, []),
        ({"apps/a.yaml": LONG.replace("stringData", "data")}, []),
        ({"apps/a.yaml": LONG.replace("}", f", {NO_VARIABLES}}}", 1)}, []),
    ],
)
def test_an_edited_variable_may_be_in_an_encrypted_value(files, codes):
    apps = flux_kustomization("apps", "./apps", postBuild=FROM_VARS, decryption=SOPS)
    new, old = (cluster(apps, data_object("ConfigMap", "vars", domain=d)) | files for d in "ba")
    assert list(said(plan_edit(new, old))) == codes
    assert said(plan_edit(old | {"apps/c.yaml": data_object("ConfigMap", "c")}, old)) == {}


@pytest.mark.parametrize(
    ("spec", "marker", "edited", "expected"),
    [
        ({}, "flux-system}", "b", {"a": "b-2"}),
        ({"suspend": True}, "flux-system}", "b", {"a": "a-2"}),
        ({"suspend": True}, "flux-system}", None, {"a": "a-2"}),
        ({}, IGNORED, "b", {"a": "a-2"}),
    ],
)
def test_a_variable_whose_edit_is_not_applied_keeps_its_value(spec, marker, edited, expected):
    def files(value, number):
        variables = data_object("ConfigMap", "vars", v=value).replace("flux-system}", marker)
        apps = flux_kustomization("apps", "./apps", postBuild=FROM_VARS)
        return cluster(flux_kustomization("vars", "./vars", **spec), apps) | {
            "vars/vars.yaml": variables if value else data_object("ConfigMap", "other"),
            "apps/a.yaml": holding(f"${{v}}-{number}"),
        }

    assert after(plan_edit(files(edited, 2), files("a", 1)), "settings")["data"] == expected


def test_a_remote_kustomization_may_lead_back_to_an_edited_manifest(tmp_path):
    url = "https://git.example.com/platform"
    files = cluster(*through("GitRepository", url=url, ref={"branch": "main"}))
    new, old = (files | {"ours/a.yaml": holding(value)} for value in "21")
    assert "--fetch" in said(plan_edit(new, old))["unknown-unread"]
    assert said(plan_edit(old, old)) == {}

    def with_remote(text):
        write(tmp_path, {"apps/a.yaml": text})
        return plan_edit(new, old, sources=(LocalSources([f"{url}={tmp_path}"], DEFAULT_LIMITS),))

    assert actions(with_remote(flux_kustomization("back", "./ours"))) == {SETTINGS: "update"}
    assert not with_remote(data_object("ConfigMap", "theirs")).blocked


def test_two_cluster_folders_with_equal_kustomizations_stay_two():
    old = {f"clusters/{name}/apps.yaml": flux_kustomization("apps", "./apps") for name in "ab"}
    old |= {"apps/a.yaml": holding("1")}
    found = actions(plan_edit(without(old, "clusters/b"), old))
    assert found[f"clusters/b::{SETTINGS}"] == "delete"
    assert all(address.startswith("clusters/b::") for address in found)


@pytest.mark.parametrize(
    ("before", "now", "expected", "is_unknown"),
    [
        (True, True, {"forget"}, False),
        (False, True, {"forget", "create"}, True),
        (False, False, {"delete", "replace"}, False),
    ],
)
def test_the_bootstrap_files_can_go_once_the_operator_has_taken_over(
    before, now, expected, is_unknown
):
    def files(has_instance):
        instance = flux_object("FluxInstance", "flux", sync={"url": URL, "path": "cluster"})
        return cluster(flux_kustomization("apps", "./apps"), *[instance] * has_instance) | {
            "cluster/flux-system/gotk-components.yaml": data_object("ConfigMap", "controller"),
            "apps/a.yaml": holding("1"),
        }

    plan = plan_edit(without(files(now), "cluster/flux-system"), files(before))
    assert (set(actions(plan).values()), plan.has_unknowns) == (expected, is_unknown)
    assert before or "Flux Operator" in said(plan)["uninstall"]


def test_flux_does_not_refuse_a_label_that_is_not_text():
    def files(labels, value):
        text = holding(value).replace("}", f", labels: {labels}}}", 1)
        return cluster(flux_kustomization("a", "./apps")) | {"apps/a.yaml": text}

    plan = plan_edit(files("{b: true}", "2"), files("{}", "1"))
    assert after(plan, "settings")["metadata"]["labels"]["b"] == "true"
    assert (plan.blocked, list(said(plan))) == (False, ["label-type"])
    assert said(plan_edit(files("{b: true}", "2"), files("{b: true}", "1"))) == {}


def test_a_release_of_the_instance_chart_may_have_taken_over():
    release = flux_object("HelmRelease", "flux", chart={"spec": {"chart": "flux-instance"}})
    old = cluster(flux_kustomization("a", "./apps")) | {"apps/a.yaml": release}
    plan = plan_edit(without(old, "cluster/flux-system"), old)
    assert (set(actions(plan).values()), plan.has_unknowns) == ({"forget"}, True)
