"""What Flux prunes, when a snapshot stands in for the base."""

import json

import pytest

from diffs.inputs.builder import Builder
from diffs.inputs.options import BuildOptions
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from tests.support.charts import chart, config_map, inside
from tests.support.flux import OWN, cluster, data_object, encrypted, flux_object
from tests.support.repositories import actions, flux_kustomization, upload

KUSTOMIZE, HELM = "kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io"
GONE = "ConfigMap/flux-system/gone"
RELEASE = {"meta.helm.sh/release-name": "web"}
KEPT = data_object("ConfigMap", "kept", a="1")


def owned(text, owner, group=KUSTOMIZE, **metadata):
    metadata["labels"] = {f"{group}/name": owner, f"{group}/namespace": "flux-system"}
    return text.replace("metadata: {", f"metadata: {json.dumps(metadata)[:-1]}, ", 1)


def gone(owner="apps", group=KUSTOMIZE, **metadata):
    return owned(data_object("ConfigMap", "gone", a="1"), owner, group, **metadata)


def deleted(files, *stored, **options):
    sides = {"desired": upload(files), "current": upload({"all.yaml": "---\n".join(stored)})}
    built = Builder().build_all(sides, BuildOptions(**options))
    plan = make_plan(PlanInputs(built["desired"], current=built["current"]))
    return {address for address, action in actions(plan).items() if action == "delete"}


def apps(text=KEPT, **spec):
    return cluster(flux_kustomization("apps", "./apps", **spec)) | {"apps/kept.yaml": text}


def test_a_labelled_object_that_left_the_source_is_deleted():
    assert deleted(apps(), gone(), owned(KEPT, "apps")) == {GONE}


@pytest.mark.parametrize(
    ("files", "stored"),
    [
        (apps(prune=False), gone()),
        (apps(suspend=True), gone()),
        (apps("a: 1"), gone()),
        (apps(sourceRef={"kind": "OCIRepository", "name": "elsewhere"}), gone()),
        (
            apps(
                data_object("ConfigMap", "'${NAME}'"),
                postBuild={"substituteFrom": [{"kind": "Secret", "name": "outside"}]},
            ),
            gone(),
        ),
        (apps(), gone("another")),
        (apps(), gone(annotations={f"{KUSTOMIZE}/prune": "disabled"})),
        (apps(), gone(ownerReferences=[{"kind": "Bundle", "name": "a"}])),
    ],
)
def test_nothing_is_deleted_that_flux_keeps_or_that_may_still_be_built(files, stored):
    assert deleted(files, stored) == set()


def test_nothing_is_deleted_for_an_owner_that_is_not_followed():
    assert deleted(apps(), gone(), follow=False) == set()


@pytest.mark.parametrize(("name", "expected"), [("gone", {GONE}), ("other", set())])
def test_the_stored_inventory_outranks_the_labels(name, expected):
    status = {"inventory": {"entries": [{"id": f"flux-system_{name}__ConfigMap", "v": "v1"}]}}
    owner = f"{flux_kustomization('apps', './apps')}status: {json.dumps(status)}\n"
    assert deleted(apps(), owner, gone()) == expected


@pytest.mark.parametrize(("spec", "more"), [({}, {GONE}), ({"deletionPolicy": "Orphan"}, set())])
def test_a_pruned_owner_takes_its_objects_along(spec, more):
    owner = owned(flux_kustomization("apps", "./apps", **spec), "flux-system")
    expected = {f"Kustomization.{KUSTOMIZE}/flux-system/apps", *more}
    assert deleted(cluster(), owner, gone()) == expected


@pytest.mark.usefixtures("helm")
@pytest.mark.parametrize(
    ("values", "annotations", "expected"),
    [("a: 1", RELEASE, {GONE}), ("a: 1", {}, set()), (encrypted("YQ=="), RELEASE, set())],
)
def test_a_release_deletes_what_it_tracks_if_its_values_are_known(values, annotations, expected):
    release = flux_object(
        "HelmRelease",
        "web",
        chart={"spec": {"chart": "./chart", "sourceRef": OWN}},
        valuesFrom=[{"kind": "Secret", "name": "values"}],
    )
    files = cluster(release, data_object("Secret", "values", **{"values.yaml": values}))
    files |= inside("chart", chart(config_map(a="1")))
    assert deleted(files, gone("web", HELM, annotations=annotations)) == expected
