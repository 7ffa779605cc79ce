"""Every changed file reaches an object, or the plan names it."""

import pytest

from diffs.api import PlanInputs, build, make_plan
from diffs.model.errors import InputError
from tests.support.repositories import (
    CLAIM,
    actions,
    codes,
    flux_kustomization,
    intent_of,
    plan_edit,
    settings,
    upload,
    without,
)

OVERLAYS = {
    "README.md": "Hello",
    "base/kustomization.yaml": "resources: [a.yaml]",
    "base/a.yaml": settings(),
    "prod/kustomization.yaml": "resources: [../base]",
    "staging/kustomization.yaml": "resources: [../base, b.yaml]",
    "staging/b.yaml": settings("b"),
}
FLUX = {
    "README.md": "Hello",
    "clusters/prod/sync.yaml": flux_kustomization("flux-system", "./clusters/prod"),
    "clusters/prod/apps.yaml": flux_kustomization("apps", "./apps/prod"),
    "clusters/staging/sync.yaml": flux_kustomization("flux-system", "./clusters/staging"),
    "clusters/staging/apps.yaml": flux_kustomization("apps", "./apps/staging"),
    "apps/base/kustomization.yaml": "resources: [claim.yaml, a.yaml]",
    "apps/base/claim.yaml": CLAIM,
    "apps/base/a.yaml": settings(),
    "apps/prod/kustomization.yaml": "resources: [../base]",
    "apps/staging/a.yaml": settings(),
}
NO_VOLUME = without(FLUX, "apps/base/claim") | {
    "apps/base/kustomization.yaml": "resources: [a.yaml]"
}
APPLICATION = """apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: till, namespace: argocd}
spec:
  project: default
  destination: {name: in-cluster, namespace: shop}
  sources:
  - {repoURL: "https://git.example.test/fleet", targetRevision: main, ref: here}
  - repoURL: https://charts.example.test
    chart: till
    targetRevision: 1.0.0
    helm: {valueFiles: [$here/settings/till.yaml]}
"""
ARGO = {"app.yaml": APPLICATION, "settings/till.yaml": "replicas: 1"}


@pytest.mark.parametrize(
    ("edit", "roots", "expected"),
    [
        ({"README.md": "Hi", "docs/a.txt": ""}, (), ("note", "unread")),
        ({"staging/b.yaml": settings("b", a="1")}, ("prod",), ("note", "unread")),
        ({"base/forgotten.yaml": CLAIM}, (), ("warning", "unread-manifest")),
        ({"base/forgotten.yaml": CLAIM}, ("prod",), ("warning", "unread-manifest")),
        ({"loose.yaml": CLAIM}, ("prod",), ("warning", "unread-manifest")),
        ({".hidden/a.yaml": CLAIM}, (), ("warning", "unread-manifest")),
        ({".github/ci.yaml": "run: |\n  " + CLAIM.replace("\n", "\n  ")}, (), ("note", "unread")),
        ({"lib/app.jsonnet": "{}"}, (), ("warning", "unread-source")),
        ({"argo/ui.values.yaml": "tag: 2"}, (), ("warning", "unread-source")),
    ],
)
def test_a_changed_file_that_reached_no_object_is_named_once(edit, roots, expected):
    plan = plan_edit(OVERLAYS | edit, OVERLAYS, roots=roots)
    assert (codes(plan), plan.unread, plan.has_changes) == ([expected], tuple(sorted(edit)), False)
    assert all(name in plan.diagnostics[0].message for name in edit)
    assert plan.headline != "No changes"


def test_a_deleted_file_is_accounted_for():
    assert plan_edit(without(OVERLAYS, "README"), OVERLAYS).unread == ("README.md",)


def test_files_that_did_not_change_get_no_line():
    files = {"a.yaml": settings(), "docs/a.md": "", "empty.yaml": "", "values.yaml": "a: 1"}
    assert codes(plan_edit(files, files)) == []


def test_a_file_that_a_failed_command_emptied_is_a_warning():
    files = {"app/a.yaml": settings(), "app/rendered.yaml": CLAIM}
    assert codes(plan_edit(files | {"app/rendered.yaml": ""}, files)) == [
        ("warning", "skipped-file")
    ]


@pytest.mark.parametrize("roots", [("clusters/prod",), ()])
def test_flux_leads_to_the_edit(roots):
    plan = plan_edit(NO_VOLUME, FLUX, roots=roots)
    (change,) = (change for change in plan.changes if change.is_notable)
    prefix = "" if roots else "clusters/prod::"
    assert (change.address, change.action) == (
        f"{prefix}PersistentVolumeClaim/default/uploads",
        "delete",
    )
    assert (
        change.applied_by == f"{prefix}Kustomization.kustomize.toolkit.fluxcd.io/flux-system/apps"
    )
    assert plan.unread == ()


def test_a_file_that_an_unfollowed_pointer_may_read_is_unknown():
    plan = plan_edit(NO_VOLUME, FLUX, roots=("clusters/prod",), follow=False)
    assert plan.unread == ("apps/base/claim.yaml", "apps/base/kustomization.yaml")
    assert ("error", "unknown-unread") in codes(plan)
    assert (plan.has_unknowns, plan.has_errors) == (True, False)


def test_the_python_api_accounts_for_files_too():
    desired, base = (build(upload(files), "clusters/prod") for files in (NO_VOLUME, FLUX))
    assert make_plan(PlanInputs(desired, base)).has_unknowns


def test_an_unfollowed_pointer_is_unknown_if_edited_and_else_one_note():
    edited = FLUX | {"clusters/prod/apps.yaml": flux_kustomization("apps", "./apps/staging")}
    options = {"roots": ("clusters/prod",), "follow": False}
    assert ("error", "unknown-not-followed") in codes(plan_edit(edited, FLUX, **options))
    assert codes(plan_edit(FLUX, FLUX, **options)) == [("note", "not-followed")]


def test_another_clusters_edit_is_a_note():
    plan = plan_edit(FLUX | {"apps/staging/a.yaml": CLAIM}, FLUX, roots=("clusters/prod",))
    assert (codes(plan), actions(plan)) == ([("note", "unread")], {})


@pytest.mark.parametrize("follow", [True, False])
def test_an_applications_values_file_is_unknown_without_its_chart(follow):
    plan = plan_edit(ARGO | {"settings/till.yaml": "replicas: 2"}, ARGO, follow=follow)
    assert (plan.has_unknowns, plan.unread) == (True, ("settings/till.yaml",))


def test_a_functions_source_is_unknown():
    composition = """apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: network}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XNetwork}
  mode: Pipeline
  pipeline: [{step: make, functionRef: {name: example-platformnetwork}}]
"""
    old = {"apis/composition.yaml": composition, "functions/network/main.py": "a = 1"}
    plan = plan_edit(old | {"functions/network/main.py": "a = 2"}, old)
    assert ("error", "unknown-unread") in codes(plan)


@pytest.mark.parametrize("follow", [True, False])
@pytest.mark.parametrize("roots", [("clusters/prod",), ()])
def test_an_approval_covers_what_pointers_may_read_and_no_more(roots, follow):
    options = {"roots": roots, "follow": follow}
    approved = intent_of(FLUX, NO_VOLUME, **options)
    assert intent_of(FLUX, **options) == approved
    assert intent_of(FLUX | {"README.md": "Hi"}, **options) == approved
    assert intent_of(NO_VOLUME, **options) != approved
    staging = intent_of(FLUX | {"apps/staging/b.yaml": CLAIM}, **options)
    assert (staging == approved) == bool(roots)


def test_an_approval_covers_a_values_file():
    assert intent_of(ARGO) != intent_of(ARGO | {"settings/till.yaml": "replicas: 2"})


def test_an_approval_of_several_roots_covers_the_untouched_ones():
    edited = OVERLAYS | {"staging/b.yaml": settings("b", a="1")}
    assert intent_of(edited, OVERLAYS) == intent_of(edited)
    assert intent_of(edited) != intent_of(edited | {"prod/kustomization.yaml": "resources: []"})


def test_the_gate_has_no_base_and_still_finds_the_approval_of_a_deleted_root():
    assert intent_of(without(OVERLAYS, "staging/"), OVERLAYS) == intent_of(
        without(OVERLAYS, "staging/")
    )


HELMFILE = "releases:\n- chart: shop/web\n  values: ['../config/{{ .Environment.Name }}.yaml']\n"


@pytest.mark.parametrize(
    ("sources", "edited", "program"),
    [
        ({"clusters/paris.yaml": HELMFILE}, "config/prod.yaml", "helmfile"),
        ({"clusters/paris.yaml": HELMFILE}, "clusters/paris.yaml", "helmfile"),
        ({"app/main.jsonnet": "import 'tags.json'"}, "app/tags.json", "Jsonnet"),
        ({"app/main.jsonnet": "importstr 'web/site.conf'"}, "lib/web/site.conf", "Jsonnet"),
        ({"infra/main.tf": 'file("${path.module}/web.yaml")'}, "infra/web.yaml", "Terraform"),
        ({"skaffold.yaml": "apiVersion: skaffold/v4\nkind: Config\nmetadata: {}\n"}, None, "Skaff"),
    ],
)
def test_a_file_that_another_program_reads_is_a_warning(sources, edited, program):
    old, edited = OVERLAYS | sources, edited or min(sources)
    plan = plan_edit(old | {edited: old.get(edited, "") + "a: 1\n"}, old)
    assert codes(plan) == [("warning", "unread-source")]
    assert f"does not run {program}" in plan.diagnostics[0].message
    assert codes(plan_edit(old | {"docs/tags.json": "{}"}, old)) == [("note", "unread")]


def test_a_file_whose_kind_cannot_be_a_kubernetes_kind_does_not_stop_a_plan():
    old = {"a.yaml": settings(a="1"), "app.yaml": "apiVersion: 0.1.0\nkind: ksonnet.io/app\n"}
    plan = plan_edit(old | {"a.yaml": settings(a="2")}, old)
    assert ([change.action for change in plan.changes], plan.has_errors) == (["update"], False)


def test_a_repository_of_helmfiles_is_told_what_to_plan():
    files = {f"a/{n}.yaml": "a: 1" for n in range(5)} | {"clusters/paris.yaml": HELMFILE}
    with pytest.raises(InputError, match=r"clusters/paris\.yaml: .*`helmfile template`"):
        plan_edit(files, files)


def test_an_edit_that_git_crypt_hides_is_unknown():
    new, old = (OVERLAYS | {"secret.yaml": f"\0GITCRYPT\0{text}"} for text in "ab")
    assert ("error", "unknown-unread") in codes(plan_edit(new, old))
