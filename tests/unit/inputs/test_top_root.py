"""A repository whose top is itself a root, and files that only the gate would miss."""

from diffs.inputs.archive import pack
from diffs.inputs.options import BuildOptions
from diffs.model.baseline import Store
from tests.support.repositories import actions, intent_of, plan_edit, settings, upload

OLD = {
    "kustomization.yaml": "resources: [a.yaml]\n",
    "a.yaml": settings("top"),
    "envs/prod/kustomization.yaml": "resources: [a.yaml]\n",
    "envs/prod/a.yaml": settings(a="1"),
}
NEW = OLD | {"envs/prod/a.yaml": settings(a="2")}


def test_a_root_at_the_top_hides_no_other_root():
    assert actions(plan_edit(NEW, OLD)) == {"envs/prod::ConfigMap/default/settings": "update"}
    assert intent_of(NEW) == intent_of(NEW, OLD) != intent_of(OLD)
    packs = pack({"desired": upload(NEW), "base": upload(OLD)}, BuildOptions())
    assert (packs.by_side["desired"].roots, packs.options.all_roots) == ([], True)


def test_the_top_is_planned_alone_if_it_is_chosen_or_has_a_snapshot():
    assert actions(plan_edit(NEW, OLD, roots=(".",))) == {}
    assert list(actions(plan_edit(NEW, stored=Store([])))) == ["ConfigMap/default/top"]
    assert intent_of(NEW, stored=Store([])) == intent_of(NEW)


def test_an_approval_covers_a_values_file_that_nothing_names(helm):
    files = {
        "web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        "web/values.yaml": "replicas: 1\n",
        "web/templates/a.yaml": settings(),
        "envs/prod.yaml": "replicas: 3\n",
    }
    assert intent_of(files) != intent_of(files | {"envs/prod.yaml": "replicas: 0\n"})
    assert intent_of(files) == intent_of(files | {"mkdocs.yaml": "site_name: web\n"})
