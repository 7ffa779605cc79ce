"""A chart's defaults must not hide what an edit does with the values files beside it."""

import pytest

from diffs.inputs.archive import pack
from diffs.inputs.chart_options import ChartOptions
from diffs.inputs.options import BuildOptions
from diffs.load.trees import DiskTree, Source
from diffs.model.errors import InputError
from tests.support.argo_cd import URL, application
from tests.support.charts import chart, config_map, inside, said
from tests.support.repositories import actions, codes, intent_of, plan_edit, settings, write


def web(optional='"old"', always='"old"', **more):
    extra = f"{{{{ if .Values.extra }}}}\n{config_map('extra', a=optional)}{{{{ end }}}}\n"
    files = chart(extra, config_map(a=always, size=".Values.size"), values={"extra": 0, "size": 1})
    return inside("web", files | {"values-dev.yaml": "size: 2\n"} | more)


PROD = {"web/values-prod.yaml": "extra: true\n"}


def test_an_edit_that_only_one_environment_shows_is_planned_there():
    new, old = web(optional='"new"') | PROD, web() | PROD
    plan = plan_edit(new, old)
    assert actions(plan) == {"web/values-prod.yaml::ConfigMap/default/extra": "update"}
    assert codes(plan) == [("note", "assumed-values")]
    assert intent_of(new, old) == intent_of(new)
    assert not plan_edit(new, old, charts=ChartOptions(release="shop")).has_changes
    plan = plan_edit(new, old, all_roots=False)
    assert (actions(plan), codes(plan)) == ({}, [("warning", "assumed-values")])


def test_values_outside_the_chart_count_if_the_chart_has_all_their_keys():
    around = {"envs/prod.yaml": "extra: true\n", "envs/redis-values.yaml": "extra: 1\nauth: 1\n"}
    plan = plan_edit(web(optional='"new"') | around, web() | around)
    assert list(actions(plan)) == ["envs/prod.yaml::ConfigMap/default/extra"]


def test_an_edit_that_the_defaults_show_in_full_stays_one_scope():
    plan = plan_edit(web(always='"new"') | PROD, web() | PROD)
    assert (actions(plan), codes(plan)) == ({"ConfigMap/default/settings": "update"}, [])


def test_an_edited_values_file_is_planned_or_else_unknown():
    plan = plan_edit(web() | {"web/values-dev.yaml": "size: 3\n"}, web())
    assert list(actions(plan)) == ["web/values-dev.yaml::ConfigMap/default/settings"]
    assert not plan.unread
    # Another layer may switch on what reads the new value.
    plan = plan_edit(web() | {"web/values-dev.yaml": "size: 2\nhost: a\n"}, web())
    assert codes(plan) == [("error", "unknown-unread")]


@pytest.mark.parametrize("layer", ["values-common.yaml", "values-dev-eu.yaml"])
def test_an_edit_to_layered_values_stays_unknown(layer):
    files = web(optional=".Values.size") | {f"web/{layer}": "extra: true\n"}
    plan = plan_edit(files | {"web/values-dev.yaml": "size: 3\n"}, files)
    assert ("error", "unknown-unread") in codes(plan)


def test_no_change_with_each_layer_alone_has_a_warning():
    layer = {"web/values-common.yaml": "extra: true\n"}
    new, old = (web(optional=f'eq (int .Values.size) 2 | ternary "{t}" ""') | layer for t in "ab")
    assert codes(plan_edit(new, old)) == [("warning", "assumed-values")]


@pytest.mark.parametrize(("always", "size"), [('"old"', 3), (".Values.size", 2)])
def test_another_effect_does_not_account_for_a_value_that_changes_nothing(always, size):
    new = web(always=always) | {"web/values-dev.yaml": f"size: {size}\nhost: a\n"}
    plan = plan_edit(new, web())
    assert actions(plan)["web/values-dev.yaml::ConfigMap/default/settings"] == "update"
    assert ("error", "unknown-unread") in codes(plan)
    assert said(plan, "no-effect")[0].message.startswith("In web/values-dev.yaml: Editing the")


@pytest.mark.parametrize("name", ["secrets.yaml", "secrets/prod.yaml", "values_dec.yaml"])
def test_a_file_of_secrets_is_rendered_only_if_it_is_named(name):
    plan = plan_edit(*(web() | {f"web/{name}": f"size: hunter{n}\n"} for n in (2, 3)))
    assert (actions(plan), codes(plan)) == ({}, [("error", "unknown-unread")])


@pytest.mark.parametrize("name", ["examples/values-ha.yaml", "values.schema.yaml"])
def test_a_file_that_nobody_deploys_cannot_block(name):
    file = {f"web/{name}": "extra: true\n"}
    assert codes(plan_edit(web(optional='fail "no"') | file, web() | file)) == []


def test_a_page_that_only_one_environment_includes_is_planned():
    files = web(optional='.Files.Get "404.html"') | PROD
    plan = plan_edit(*(files | {"web/404.html": text} for text in ("new", "old")))
    assert list(actions(plan)) == ["web/values-prod.yaml::ConfigMap/default/extra"]


def test_many_values_files_are_not_all_rendered(helm):
    many = {f"web/values-{n}.yaml": f"size: {n + 100}\n" for n in range(200)}
    plan = plan_edit(web() | many | {"web/values-7.yaml": "size: 7\n"}, web() | many)
    assert list(actions(plan)) == ["web/values-7.yaml::ConfigMap/default/settings"]
    plan = plan_edit(web(optional='"new"') | many, web() | many)
    assert codes(plan) == [("error", "unknown-build")]
    assert len(helm) < 20


def test_an_edit_that_breaks_one_environment_blocks():
    plan = plan_edit(web(optional='fail "no"') | PROD, web() | PROD)
    assert ("error", "build-failed") in codes(plan)


def test_a_chart_that_requires_values_is_not_planned_without():
    new, old = (
        web(always=f'required "" .Values.host | cat "{text}"') | {"web/values-dev.yaml": "host: a"}
        for text in ("new", "old")
    )
    plan = plan_edit(new, old)
    assert actions(plan) == {"ConfigMap/default/settings": "update"}


def test_no_environment_of_a_chart_that_requires_values_is_passed_over():
    new, old = (
        web(always=f'required "" .Values.host | cat "{text}"')
        | {"web/values-dev.yaml": "host: a"}
        | PROD
        for text in ("new", "old")
    )
    assert ("error", "unknown-build") in codes(plan_edit(new, old))


def test_an_approval_covers_what_only_an_environment_leads_to():
    child = application("web", "ENV").replace("ENV", "{{ .Values.env }}")
    apps = chart(child, values={"env": "dev"}, name="apps") | {"values-prod.yaml": "env: prod\n"}
    files = inside("apps", apps) | {"dev/a.yaml": settings()}
    new, old = (files | {"prod/a.yaml": settings(a=text)} for text in ("new", "old"))
    options = {"roots": ("apps",), "repo_urls": (URL,)}
    assert intent_of(new, old, **options) == intent_of(new, **options) != intent_of(old, **options)


@pytest.mark.parametrize("default", ["dev", ""])
def test_a_chart_of_applications_is_followed_for_each_environment(default):
    child = application("web", "web", source={"helm": {"valueFiles": ["values-ENV.yaml"]}})
    apps = chart(child.replace("ENV", "{{ .Values.env }}"), values={"env": default}, name="apps")
    files = inside("apps", apps | {"values-prod.yaml": "env: prod\n"}) | PROD
    plan = plan_edit(web(optional='"new"') | files, web() | files, repo_urls=(URL,))
    scope = "apps/values-prod.yaml::" if default else ""
    assert actions(plan) == {f"{scope}ConfigMap/shop/extra": "update"}
    assert not plan.has_unknowns


def test_values_beside_a_lone_chart_are_its_own():
    new, old = (inside("deploy", web() | {"values-prod.yaml": f"size: {n}"}) for n in (4, 3))
    assert list(actions(plan_edit(new, old))) == [
        "deploy/values-prod.yaml::ConfigMap/default/settings"
    ]


def test_an_environment_that_cannot_be_rendered_is_unknown_if_nothing_else_changes():
    new, old = (web(optional=f'cat "{text}" .Values.image.tag') | PROD for text in ("new", "old"))
    assert ("error", "unknown-build") in codes(plan_edit(new, old))
    assert codes(plan_edit(old | {"web/README.md": "Hello"}, old)) == [("note", "unread")]


def test_a_chart_that_fails_for_lack_of_values_says_so():
    with pytest.raises(InputError, match="got no values, so give yours with --values"):
        plan_edit(web(always=".Values.image.tag"))


@pytest.mark.parametrize("named", [".", "web"])
def test_the_environments_are_submitted(named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for side in ("desired", "base"):
        write(tmp_path / side, web(optional=f'"{side}"') | PROD)
    sides = {s: [Source(DiskTree(), str(tmp_path / s / named))] for s in ("desired", "base")}
    packs = pack(sides, BuildOptions())  # This fails unless the packs build as the files do.
    assert packs.options.all_roots
    assert not packs.warnings
