"""XRDs and Compositions that come in a Configuration package."""

import hashlib
import json

import pytest
import yaml

from diffs.inputs.archive import pack_files
from diffs.inputs.builder import Builder
from diffs.inputs.options import BuildOptions
from diffs.load.sources import open_upload
from diffs.model.errors import InputError
from diffs.model.limits import DEFAULT_LIMITS
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from diffs.remote.local import LocalSources
from tests.support.compositions import (
    actions,
    composed,
    composite,
    composition,
    converged,
    kcl,
    kcl_bucket,
    messages,
    provider,
    xrd,
)
from tests.support.loopback import serving
from tests.support.plans import plan_of

IMAGE = "registry.example/team/store"
META = {
    "apiVersion": "meta.pkg.crossplane.io/v1",
    "kind": "Configuration",
    "metadata": {"name": "a"},
}
CONTENTS = {
    "v1.0.0": [xrd(), composition(kcl(kcl_bucket("days = 7")))],
    "v2.0.0": [xrd(), composition(kcl(kcl_bucket("days = 30")))],
    "v3.0.0": [xrd(), composition(kcl(kcl_bucket("days = 7"))), xrd("XCache")],
}


def layer(version):
    return pack_files({"package.yaml": yaml.dump_all([META, *CONTENTS[version]]).encode()})


def xpkg(version):
    layers = {"base.tar.gz": layer(version), "more.tar.gz": pack_files({".up/examples.yaml": b""})}
    return pack_files(layers | {"manifest.json": json.dumps([{"Layers": list(layers)}]).encode()})


def installed(version, image=IMAGE, **spec):
    identity = {"apiVersion": "pkg.crossplane.io/v1", "kind": "Configuration"}
    return identity | {
        "metadata": {"name": "store"},
        "spec": {"package": f"{image}:{version}", **spec},
    }


def planned(sources, **sides):
    uploads = {k: open_upload([("a.json", json.dumps(v).encode())]) for k, v in sides.items()}
    return make_plan(PlanInputs(**Builder().build_all(uploads, BuildOptions(sources=sources))))


@pytest.fixture
def on_disk(tmp_path):
    for version in CONTENTS:
        (tmp_path / f"store-{version}.xpkg").write_bytes(xpkg(version))
    return (LocalSources([f"{IMAGE}={tmp_path}"], DEFAULT_LIMITS),)


def stored():
    objects = converged([*CONTENTS["v1.0.0"], composite()])
    written = {"f:spec": {"f:pipeline": {}, "f:mode": {}, "f:compositeTypeRef": {}}}
    entry = {"manager": "crossplane", "operation": "Update", "fieldsV1": written}
    objects[1]["metadata"]["managedFields"] = [entry | {"apiVersion": objects[1]["apiVersion"]}]
    return [*objects, installed("v1.0.0")]


def days(plan):
    assert not plan.blocked, plan.diagnostics
    return provider(composed(plan)["db"])["days"]


def test_an_upgrade_shows_its_effect_on_stored_composites(on_disk):
    assert days(planned(on_disk, desired=[installed("v2.0.0")], current=stored())) == 30
    assert not planned(on_disk, desired=[installed("v1.0.0")], current=stored()).has_changes


def test_an_upgrade_shows_its_effect_on_the_composites_of_a_base(on_disk):
    new, old = ([installed(version), composite()] for version in ("v2.0.0", "v1.0.0"))
    assert days(planned(on_disk, desired=new, base=old)) == 30


def test_a_new_composite_finds_its_composition_in_an_unedited_package(on_disk):
    package = installed("v1.0.0")
    assert days(planned(on_disk, desired=[package, composite()], base=[package])) == 7


def test_an_upgrade_without_the_package_is_unknown():
    new, old = [installed("v2.0.0")], [installed("v1.0.0")]
    assert planned((), desired=new, base=old).has_unknowns
    assert planned((), desired=new, current=stored()).has_unknowns
    assert not planned((), desired=old, base=old).blocked
    assert not planned((), desired=old, current=stored()).blocked


def test_a_revision_that_is_activated_by_hand_changes_nothing_yet(on_disk):
    new = [installed("v2.0.0", revisionActivationPolicy="Manual"), composite()]
    plan = planned(on_disk, desired=new, base=[installed("v1.0.0"), composite()])
    assert (actions(plan), len(messages(plan, "no-effect"))) == ({"db": "unchanged"}, 1)


def test_what_an_upgrade_drops_is_named_and_not_deleted_yet(on_disk):
    plan = planned(on_disk, desired=[installed("v2.0.0")], base=[installed("v3.0.0")])
    assert "xcaches" in messages(plan, "package-drops")[0]
    assert "delete" not in {change.action for change in plan.changes}


def test_a_projects_dependency_is_read_too(on_disk):
    def project(version):
        needed = {"kind": "Configuration", "package": IMAGE, "version": version}
        identity = {"apiVersion": "meta.dev.upbound.io/v2alpha1", "kind": "Project"}
        return [
            identity | {"metadata": {"name": "a"}, "spec": {"dependsOn": [needed]}},
            composite(),
        ]

    assert days(planned(on_disk, desired=project("^2.0.0"), base=project("v1.0.0"))) == 30
    assert planned((), desired=project("v2.0.0"), base=project("v1.0.0")).has_unknowns
    assert not planned((), desired=project("v1.0.0")).blocked


def test_a_package_file_is_an_input(tmp_path):
    (file := tmp_path / "store.xpkg").write_bytes(xpkg("v2.0.0"))
    assert days(plan_of(file, current=stored(), force_conflicts=True)) == 30
    file.write_bytes(pack_files({"a.txt": b""}))
    with pytest.raises(InputError, match="not a Crossplane package"):
        plan_of(file)


@pytest.mark.parametrize("indexed", [False, True])
def test_a_package_is_fetched_from_a_registry(tmp_path, monkeypatch, indexed):
    served = {}

    def publish(kind, data):
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        served[f"/v2/team/store/{kind}/{digest}"] = data
        return {"digest": digest}

    marked = publish("blobs", layer("v2.0.0")) | {"annotations": {"io.crossplane.xpkg": "base"}}
    manifest = json.dumps({"layers": [publish("blobs", b"other"), marked]}).encode()
    attestation = publish("manifests", b"{}") | {"platform": {"os": "unknown"}}
    index = json.dumps({"manifests": [attestation, publish("manifests", manifest)]}).encode()
    served["/v2/team/store/manifests/v2.0.0"] = index if indexed else manifest
    monkeypatch.setenv("TOPOPLAN_CACHE_DIR", str(tmp_path))
    with serving(lambda request: (200, served[request.path], {})) as url:
        package = installed("v2.0.0", f"{url.removeprefix('http://')}/team/store")
        fetching = (LocalSources([], DEFAULT_LIMITS, fetch=True),)
        assert days(planned(fetching, desired=[package], current=stored())) == 30
