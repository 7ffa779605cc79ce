"""KCL that lies in the repository or in a module, and the effect of editing it."""

import json
import shutil

import pytest

from diffs.inputs.archive import pack, pack_files
from diffs.inputs.builder import Builder
from diffs.inputs.options import BuildOptions
from diffs.load.sources import open_path, open_upload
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
    verdicts,
    xrd,
)
from tests.support.repositories import (
    commit,
    flux_kustomization,
    git,
    intent_of,
    plan_edit,
    upload,
    without,
    write,
)

EMBEDDED = {"step": "store", "functionRef": {"name": "example-platformstore"}}
MAIN, POLICY = "functions/store/main.k", "functions/store/rules/policy.k"


def repository(step, files=()):
    objects = {"apis/xrd": xrd(), "apis/composition": composition(step), "xrs/shop": composite()}
    return {f"{name}.json": json.dumps(body) for name, body in objects.items()} | dict(files)


PROJECT = repository(
    EMBEDDED,
    {
        "functions/store/kcl.mod": '[package]\nname = "store"\n',
        MAIN: kcl_bucket("days = rules.days", before="import rules"),
        POLICY: "days = 7\n",
    },
)
LONGER = PROJECT | {POLICY: "days = 30\n"}


def days(plan):
    assert not plan.blocked, plan.diagnostics
    return provider(composed(plan)["db"])["days"]


def stand_in(url, folder):
    return {"sources": (LocalSources([f"{url}={folder}"], DEFAULT_LIMITS),)}


def test_an_edit_of_an_imported_file_reaches_the_composite():
    plan = plan_edit(LONGER, PROJECT)
    assert (days(plan), plan.unread) == (30, ())
    assert POLICY in messages(plan, "function-edited")[0]
    (field,) = composed(plan)["db"].fields
    assert (POLICY, 1) in [(cause.file, cause.line) for cause in field.because]
    assert not plan_edit(PROJECT, PROJECT).has_changes


@pytest.mark.parametrize("base", [True, False])
def test_an_edit_reaches_stored_composites(base):
    inline = [xrd(), composition(kcl(kcl_bucket("days = 7"))), composite(), composite("other")]
    stored = [composition(EMBEDDED) if b["kind"] == "Composition" else b for b in converged(inline)]
    sides = {"desired": without(LONGER, "xrs"), "current": {"all.json": json.dumps(stored)}}
    sides |= {"base": without(PROJECT, "xrs")} if base else {}
    built = Builder().build_all({k: upload(v) for k, v in sides.items()}, BuildOptions())
    assert verdicts(make_plan(PlanInputs(**built))) == {"shop": "changed", "other": "changed"}


def test_an_edit_that_no_composite_shows_is_not_taken_for_no_change():
    plan = plan_edit(without(LONGER, "xrs"), without(PROJECT, "xrs"))
    assert POLICY in messages(plan, "unknown-composites")[0]


def test_an_edit_reaches_composites_that_another_flux_kustomization_applies():
    flux = {
        "cluster/flux-system/gotk-sync.yaml": flux_kustomization("flux-system", "./cluster"),
        "cluster/apis.yaml": flux_kustomization("apis", "./apis"),
        "cluster/xrs.yaml": flux_kustomization("xrs", "./xrs"),
    }
    new, old = ({k.replace(".json", ".yaml"): v for k, v in s.items()} for s in (LONGER, PROJECT))
    assert days(plan_edit(new | flux, old | flux)) == 30


def test_a_project_with_alternative_samples_is_planned_from_its_top():
    def project(files, size):
        samples = {"a": composite(), "b": composite(size=size)}
        return without(files, "xrs") | {
            f"examples/{n}.json": json.dumps(b) for n, b in samples.items()
        }

    assert days(plan_edit(project(LONGER, 1), project(PROJECT, 1))) == 30
    assert "examples/b.json" in " ".join(messages(plan_edit(project(PROJECT, 1)), "skipped-file"))
    assert plan_edit(project(PROJECT, 2), project(PROJECT, 1)).has_changes
    assert intent_of(project(PROJECT, 2)) != intent_of(project(PROJECT, 1))


def test_an_approval_covers_the_source():
    assert intent_of(LONGER) != intent_of(PROJECT)
    assert intent_of(LONGER, PROJECT) == intent_of(LONGER | {"README.md": "Hi"})


def test_an_archive_holds_the_source(tmp_path):
    write(tmp_path / "new", LONGER)
    write(tmp_path / "old", PROJECT)
    sides = {"desired": [open_path(tmp_path / "new")], "base": [open_path(tmp_path / "old")]}
    packs = pack(sides, BuildOptions())
    uploads = {side: open_upload([("a.tgz", one.archive)]) for side, one in packs.by_side.items()}
    assert days(make_plan(PlanInputs(**Builder().build_all(uploads, BuildOptions())))) == 30


@pytest.mark.parametrize("source", ["./kcl", "./kcl/main.k", "/kcl", "../kcl"])
def test_a_source_may_be_a_path(source):
    files = {"kcl/main.k": kcl_bucket("days = 7"), "kcl/main_test.k": "assert False"}
    assert days(plan_edit(repository(kcl(source), files))) == 7


def test_one_path_leads_to_each_compositions_own_folder():
    files = {}
    for number, kind in enumerate(["XStore", "XCache"]):
        objects = [xrd(kind), composition(kcl("./kcl"), kind=kind), composite(kind.lower(), kind)]
        files[f"{kind}/all.json"] = json.dumps(objects)
        files[f"{kind}/kcl/main.k"] = kcl_bucket(f"days = {number}", kind)
    found = {role: provider(change) for role, change in composed(plan_edit(files)).items()}
    assert found == {"XStore": {"days": 0}, "XCache": {"days": 1}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_be_saved_in_any_usual_way(tmp_path, encoding):
    write(tmp_path, PROJECT)
    for name in (MAIN, POLICY, "functions/store/kcl.mod"):
        (tmp_path / name).write_bytes(PROJECT[name].replace("\n", "\r\n").encode(encoding))
    built = Builder().build_all({"desired": [open_path(tmp_path)]}, BuildOptions())
    assert days(make_plan(PlanInputs(**built))) == 7


def test_an_error_names_the_file_and_line():
    plan = plan_edit(PROJECT | {POLICY: 'days = 7\nassert days > 9, "too short"\n'}, PROJECT)
    (found,) = (d for d in plan.diagnostics if d.code == "composition-failed")
    assert (found.file, found.line) == (POLICY, 2)
    assert found.message.endswith("KCL line 2: too short.")


def test_a_module_reads_its_own_files_and_no_others():
    def reading(path, content):
        source = kcl_bucket(f"days = file.read({path})", before="import file")
        return PROJECT | {MAIN: source, "functions/store/days.txt": content}

    own = 'file.modpath() + "/days.txt"'
    assert days(plan_edit(reading(own, "30"), reading(own, "7"))) == "30"
    assert messages(plan_edit(reading('"../missing.txt"', "7")), "unknown-function")


def test_a_link_does_not_lead_out_of_the_repository(tmp_path):
    write(tmp_path / "repository", without(PROJECT, POLICY) | {"functions/store/rules/a.k": ""})
    write(tmp_path, {"outside.k": "days = 99"})
    (tmp_path / "repository" / POLICY).symlink_to(tmp_path / "outside.k")
    built = Builder().build_all({"desired": [open_path(tmp_path / "repository")]}, BuildOptions())
    assert "outside the repo" in messages(make_plan(PlanInputs(**built)), "unknown-function")[0]


SHAPES = {
    "kcl.mod": '[package]\nname = "my-shapes"\n',
    "v1/policy.k": "import v1.inner\nschema Policy:\n    days: int = inner.days\n",
    "v1/unused.k": "schema Unused:\n    broken: Missing\n",
    "v1/inner/days.k": "days = 7\n",
}
USES_SHAPES = kcl_bucket("days = v1.Policy {}.days", before="import my_shapes.v1")


def test_a_dependency_at_a_path_is_part_of_the_edit():
    listed = '[package]\n[dependencies]\nmy-shapes = { path = "../../shapes" }\n'
    old = PROJECT | {f"shapes/{name}": text for name, text in SHAPES.items()}
    old |= {MAIN: USES_SHAPES, "functions/store/kcl.mod": listed}
    assert days(plan_edit(old | {"shapes/v1/inner/days.k": "days = 30"}, old)) == 30


@pytest.mark.parametrize(
    ("entry", "url"),
    [
        (
            '{ oci = "oci://registry.example/a/shapes", tag = "1.0" }',
            "oci://registry.example/a/shapes",
        ),
        ('{ git = "https://git.example/a/shapes", tag = "v1" }', "https://git.example/a/shapes"),
    ],
)
def test_a_remote_dependency_comes_from_a_stand_in_or_is_named(tmp_path, entry, url):
    write(tmp_path, SHAPES)
    files = repository(kcl(USES_SHAPES, dependencies=f'my-shapes = {entry}\nunused = "1"'))
    assert days(plan_edit(files, **stand_in(url, tmp_path))) == 7
    assert url in messages(plan_edit(files), "unknown-function")[0]
    assert not plan_edit(files, files).blocked


def test_an_edit_counts_although_a_dependency_is_missing():
    listed = '[package]\n[dependencies]\nmy-shapes = { git = "https://git.example/a" }\n'
    old = PROJECT | {MAIN: f"import my_shapes\n{PROJECT[MAIN]}", "functions/store/kcl.mod": listed}
    assert verdicts(plan_edit(old | {POLICY: "days = 30"}, old)) == {"shop": "unknown"}


def test_an_upgrade_of_a_remote_source_shows_its_effect(tmp_path):
    for version, value in (("1.0.0", 7), ("2.0.0", 30)):
        module = {"kcl.mod": b"[package]", "main.k": kcl_bucket(f"days = {value}").encode()}
        (tmp_path / f"store-{version}.tgz").write_bytes(pack_files(module))
    url = "oci://registry.example/a/store"
    new, old = (repository(kcl(f"{url}:{version}")) for version in ("2.0.0", "1.0.0"))
    assert days(plan_edit(new, old, **stand_in(url, tmp_path))) == 30


def test_a_source_may_be_a_folder_of_a_git_repository(tmp_path):
    commit(tmp_path, {"modules/store/main.k": kcl_bucket("days = 7")})
    git(tmp_path, "tag", "v1")
    commit(tmp_path, {"modules/store/main.k": kcl_bucket("days = 30")})
    files = repository(kcl("git::https://git.example/a/b.git//modules/store?ref=v1"))
    assert days(plan_edit(files, **stand_in("https://git.example/a/b.git", tmp_path))) == 7


def test_an_archive_may_link_to_generated_models_that_it_lacks(tmp_path):
    write(tmp_path / "project", PROJECT)
    (tmp_path / "project/functions/store/model").symlink_to("../../.up/kcl/models")
    archive = open_path(shutil.make_archive(tmp_path / "a", "gztar", tmp_path / "project"))
    built = Builder().build_all({"desired": [archive]}, BuildOptions())
    assert days(make_plan(PlanInputs(**built))) == 7


def test_a_project_is_planned_without_its_generated_models():
    packages = (
        "io.upbound.awsm.s3.v1beta1 as s3",
        "io.upbound.gcp.storage.v1beta2 as storage",
        "org.example.platform.v1 as own",
        "io.k8s.api.core.v1 as core",
        "k8s.apimachinery.pkg.apis.meta.v1 as meta",
    )
    source = "".join(f"import models.{package}\n" for package in packages)
    source += """
oxr = own.XStore {**option("params").oxr}
items = [
    s3.Bucket {
        metadata = meta.ObjectMeta {name = "a"}
        spec.forProvider.region = oxr.status?.region or "eu"
    }
    storage.Bucket {metadata.name = "b", spec = {forProvider.location = oxr.spec?.place or "EU"}}
    core.ConfigMap {metadata = {name = "c", namespace = "a"}, data.a = "1"}
]
"""
    listed = '[package]\n[dependencies]\nmodels = { path = "./model" }\n'
    plan = plan_edit(PROJECT | {MAIN: source, "functions/store/kcl.mod": listed})
    assert actions(plan) == dict.fromkeys("abc", "create")
    found = {role: change.after for role, change in composed(plan).items()}
    versions = ["s3.aws.m.upbound.io/v1beta1", "storage.gcp.upbound.io/v1beta2", "v1"]
    assert [found[role]["apiVersion"] for role in "abc"] == versions
    assert found["a"]["spec"] == {"forProvider": {"region": "eu"}, "managementPolicies": ["*"]}
    assert found["b"]["spec"]["deletionPolicy"] == "Delete"
    assert messages(plan, "kcl-models")
