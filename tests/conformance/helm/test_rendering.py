"""A chart gives what the real helm prints, with every setting that a follower can choose."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from diffs.inputs.archive import pack_files
from diffs.inputs.chart_options import ChartOptions
from diffs.load.helm.settings import (
    HelmSettings,
    InlineValues,
    SetFile,
    SetValues,
    ValuesFile,
    chart_name_and_version,
)
from diffs.load.sources import open_path
from diffs.load.trees import Source
from diffs.model.baseline import Store
from diffs.model.errors import InputError, UnavailableError
from diffs.model.limits import DEFAULT_LIMITS
from diffs.model.resource import Resource
from diffs.remote.local import LocalSources
from tests.support import remotes
from tests.support.charts import (
    builds,
    chart,
    config_map,
    data_of,
    inside,
    plan_chart,
    printed_by,
    render,
    said,
    source,
)
from tests.support.needs import program
from tests.support.repositories import actions, codes, plan_edit, write

ECHO = chart(config_map(values="toJson .Values", types='printf "%T %T" .Values.n .Values.big'))
CRD = """apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: orders.shop.example.com}
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: Order, plural: orders}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""


def packaged(files):
    return pack_files({name: text.encode() for name, text in files.items()})


def names(built):
    return [resource.name for resource in built.resources]


def has(*versions):
    asked = {f"v{n}": f'.Capabilities.APIVersions.Has "{v}"' for n, v in enumerate(versions)}
    return chart(config_map(**asked))


@pytest.mark.parametrize(
    "item",
    [
        r"n=10000000,a.b=true,c=NULL,d=007,e=-3,f=1.5,g=,h=a\,b,i\.j=x=y,k=9223372036854775808",
        "list[1].name=b,grid[1][0]=1,set={a,2,},none={},kept.b=null,é=ü",
    ],
)
def test_values_reach_the_chart_as_in_helm(tmp_path, item):
    text = 'list: [{name: a}, {x: 1}]\nbig: 10000000\nyes: on\ntext: "\\u0085\\x7f\\U0001F600"\n'
    files = ECHO | {"values.yaml": "kept: {a: 1, b: 2}\n", "given.yaml": text}
    write(tmp_path, files)
    command = [program("helm"), "template", ".", "-f", "given.yaml", "--set", item]
    values = [ValuesFile(source(files, "/given.yaml")), SetValues(item)]
    assert [r.body for r in render(files, values=values).resources] == printed_by(
        *command, folder=tmp_path
    )


def test_layers_apply_in_order_whatever_their_kind():
    note = source({"note": "from a file\n"}, "/note")
    values = [
        SetValues("a=1,b=1,c=1", as_text=True),
        InlineValues({"b": 2}),
        SetFile("c", note),
    ]
    found = json.loads(data_of(ECHO, values=values)["values"])
    assert found == {"a": "1", "b": 2, "c": "from a file\n"}


def test_the_defaults_and_the_version_can_be_replaced():
    files = chart(config_map(v="toJson .Values", version=".Chart.Version"), values={"old": 1})
    found = data_of(files, chart_values=[InlineValues({"new": 2})], version="1.0.0+abc")
    assert found == {"v": '{"new":2}', "version": "1.0.0+abc"}


def test_redirected_calls_mean_the_same(tmp_path):
    template = config_map(
        piped='"apps/v1" | .Capabilities.APIVersions.Has | ternary "y" "n"',
        nested='and ($.Capabilities.APIVersions.Has (print "v" 1)) (not (lookup "v1" "X" "" ""))',
        sorted='keys (dict "b" 1 "a" 2) | sortAlpha | join ","',
        literal='"}} randAlpha 3 | now"',
        raw="`uuidv4 }}`",
        fields="list .Values.now .Values.lookup",
        length="randAlphaNum 7 | len",
    )
    template += '{{/* randAlpha "1 }} */}}\n  trimmed: x {{- $k:=keys (dict "k" 1) -}} y{{ $k }}\n'
    files = chart(template, values={"now": 1, "lookup": 2})
    write(tmp_path, files)
    expected = printed_by(program("helm"), "template", ".", folder=tmp_path)[0]["data"]
    assert data_of(files, action="template") == expected
    assert data_of(files) | {"nested": "true"} == expected


def test_a_chart_is_a_folder_or_an_archive_of_any_tree():
    files = inside("web", chart(config_map(a="1")))
    for found in (
        source(files),
        source(files, "/web"),
        source({"c.tgz": packaged(files)}, "/c.tgz"),
    ):
        assert chart_name_and_version(found) == ("web", "1.0.0")
        assert names(builds().build(HelmSettings().request(found))) == ["settings"]


def test_subcharts_come_from_folders_archives_and_file_dependencies():
    needs = [
        {"name": "near", "version": "1.x", "repository": "file://../near", "alias": "renamed"},
        {"name": "packed", "version": "1.0.0", "repository": "https://charts.example.com"},
    ]
    named = config_map("{{ .Chart.Name }}", a="1")
    files = inside("web", chart(dependencies=needs)) | inside("near", chart(named, name="near"))
    files |= inside("web/charts/plain", chart(named, name="plain"))
    files["web/charts/packed-1.0.0.tgz"] = packaged(inside("packed", chart(named, name="packed")))
    assert {r.name: r.origin.file for r in render(files, "/web").resources} == {
        "renamed": "near/templates/0.yaml",
        "plain": "web/charts/plain/templates/0.yaml",
        "packed": "web/charts/packed-1.0.0.tgz/templates/0.yaml",
    }


def test_the_reach_has_what_a_render_may_read_and_no_more():
    needs = [{"name": "near", "version": "1.0.0", "repository": "file://../near"}]
    files = inside("web", chart("", dependencies=needs) | {".helmignore": "docs/\n*.bak\n"})
    files |= inside("near", chart(name="near")) | {"prod.yaml": "", "other.yaml": ""}
    files |= dict.fromkeys(("web/docs/a.md", "web/templates/0.bak", "web/index.html"), "")
    top = source(files, "/web")
    settings = HelmSettings(values=[ValuesFile(Source(top.tree, "/prod.yaml"))])
    reach = builds().reach(settings.request(top))
    unread = {"other.yaml", "web/docs/a.md", "web/templates/0.bak"}
    assert {path[1:] for path in reach.files} == files.keys() - unread | {"near/.helmignore"}
    assert not reach.is_self_contained


@pytest.mark.parametrize("rules", ["*.txt\n/top\n", "sub/\n# a.txt\n", "sub/*.t?t\r\n[^a-z]op\n"])
def test_helmignore_drops_what_helm_drops(tmp_path, rules):
    listing = "{{ range $name, $_ := .Files }}  '{{ $name }}': x\n{{ end }}"
    files = chart(config_map() + listing) | {".helmignore": rules}
    files |= dict.fromkeys(("a.txt", "top", "9op", "sub/top", "sub/b.txt", "x/sub/c.txt"), "")
    write(tmp_path, files)
    found = builds().build(HelmSettings().request(open_path(tmp_path))).resources[0].body
    assert [found] == printed_by(program("helm"), "template", ".", folder=tmp_path)


def test_a_missing_or_outdated_dependency_comes_from_its_repository(tmp_path):
    url = "https://charts.example.com"
    files = chart(dependencies=[{"name": "db", "version": "^2.0.0", "repository": url}])
    files["charts/db-1.0.0.tgz"] = remotes.chart("db", "1.0.0")
    files["Chart.lock"] = "dependencies: [{name: db, version: 2.1.0}]"
    with pytest.raises(UnavailableError, match=r"helm dependency build.*db 2\.1\.0"):
        render(files)
    folder = remotes.chart_folder(tmp_path, ("db", "2.1.0"), ("db", "2.2.0"))
    local = builds(sources=(LocalSources([f"{url}={folder}"], DEFAULT_LIMITS),))
    (found,) = local.build(HelmSettings().request(source(files))).resources
    assert "2.1.0" in found.body["data"].values()


def test_without_helm_only_an_edited_chart_is_unknown(monkeypatch):
    monkeypatch.setenv("TOPOPLAN_HELM", "no-such-program")
    plain = {"plain/kustomization.yaml": "configMapGenerator: [{name: a, literals: [a=1]}]"}
    old = inside("web", chart(config_map(a="1"))) | plain
    assert codes(plan_edit(old | {"plain/kustomization.yaml": "resources: []"}, old)) == []
    plan = plan_edit(old | {"web/values.yaml": "a: 2"}, old)
    (unknown,) = said(plan, "unknown-build")
    assert "https://helm.sh/docs/intro/install" in unknown.message
    assert actions(plan) == {}


def test_crds_hooks_and_tests_can_be_chosen():
    hook = "apiVersion: v1\nkind: Pod\nmetadata: {name: %s, annotations: {helm.sh/hook: %s}}"
    files = chart(hook % ("hook", "pre-upgrade"), hook % ("test", "test"))
    files["crds/all.yaml"] = f"# Only a comment.\n---\n{CRD}"
    crd = "orders.shop.example.com"
    assert names(render(files)) == [crd, "hook"]
    assert names(render(files, crds="omit", tests=True)) == ["hook", "test"]
    assert names(render(files, hooks=False)) == [crd]
    appliers = [
        render(files, action=action, crds=crds).resources[0].applier
        for action, crds in (("install", "install"), ("upgrade", "install"), ("upgrade", "apply"))
    ]
    assert [(a.prunes, bool(a.not_applied)) for a in appliers] == [
        (False, False),
        (False, True),
        (False, False),
    ]


def test_a_chart_is_upgraded_only_if_the_base_or_the_snapshot_has_it():
    files = chart(config_map(upgrade=".Release.IsUpgrade"))
    assert plan_chart(files).changes[0].after["data"] == {"upgrade": "false"}
    assert not plan_chart(files, files).has_changes
    other = inside("a", chart(config_map("a"), name="a"))
    (added,) = (c for c in plan_edit(other | inside("b", files), other).changes if c.is_notable)
    assert added.after["data"] == {"upgrade": "false"}
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    for stored, expected in (([], "false"), ([Resource(body)], "true")):
        built = builds(stored=Store(stored)).build(HelmSettings().request(source(files)))
        assert built.resources[0].body["data"] == {"upgrade": expected}


def test_a_chart_hears_of_served_apis_and_not_of_removed_ones():
    files = has("policy/v1/PodDisruptionBudget", "policy/v1beta1", "shop.example.com/v1/Order")

    def answers(files, **options):
        built = builds(**options).build(HelmSettings().request(source(files)))
        return [text == "true" for text in built.resources[-1].body["data"].values()]

    assert answers(files) == [True, False, False]
    assert answers(files, charts=ChartOptions(kube_version="1.24")) == [True, True, False]
    assert answers(files | {"crds/a.yaml": CRD})[2]
    assert answers(files, charts=ChartOptions(api_versions=("shop.example.com/v1/Order",)))[2]
    beside = plan_edit(inside("web", files) | {"crd.yaml": CRD})
    assert [c.after["data"]["v2"] for c in beside.changes if c.kind == "ConfigMap"] == ["true"]


@pytest.mark.parametrize(
    ("template", "line", "words"),
    [
        ('\n{{ now }}\n{{ required "set a host" .Values.host }}', 3, "set a host"),
        ("\n{{ nonsense }}", 2, "nonsense"),
        ("a: [", None, "YAML"),
        ("apiVersion: v1\nkind: Pod", None, "no metadata.name"),
    ],
)
def test_an_error_names_the_template(template, line, words):
    with pytest.raises(InputError, match=words) as raised:
        render(inside("charts/web", chart(template)), "/charts/web")
    assert (raised.value.file, raised.value.line) == ("charts/web/templates/0.yaml", line)


def test_a_plain_chart_takes_one_run_and_then_none(helm, monkeypatch, tmp_path):
    monkeypatch.setenv("TOPOPLAN_CACHE_DIR", str(tmp_path))
    files = chart(config_map(a=".Values.a"), values={"a": "findable-text"})
    assert data_of(files) == data_of(files)
    (entry,) = (tmp_path / "renders").iterdir()
    assert (len(helm), b"findable" in entry.read_bytes()) == (1, False)
    entry.write_bytes(b"damaged")
    assert data_of(files) == {"a": "findable-text"}


def test_threads_share_one_side():
    shared, top = builds(), source(chart(config_map(a=".Release.Name")))
    requests = [HelmSettings(f"r{number}").request(top) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        found = [built.resources[0].body["data"]["a"] for built in pool.map(shared.build, requests)]
    assert found == ["r0", "r1", "r2", "r3"]
    with pytest.raises(InputError, match="more than"):
        shared.require_room(DEFAULT_LIMITS.max_objects - 3, "four were counted")
