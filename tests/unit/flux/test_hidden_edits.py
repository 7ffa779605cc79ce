"""Edits that reach the cluster by a way that is easy to miss."""

import pytest
import yaml

from tests.support.flux import URL, after, cluster, data_object, flux_object, said
from tests.support.repositories import actions, flux_kustomization, intent_of, plan_edit, settings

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
