"""A chart reaches nothing but its own files, and cannot use up the machine."""

import json
import sys

import pytest

from diffs.load.helm.settings import HelmSettings, InlineValues
from diffs.load.programs.confinement import run_confined
from diffs.load.sources import open_path
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import DEFAULT_LIMITS, Limits
from tests.support.charts import builds, chart, config_map, data_of, inside, render, source
from tests.support.loopback import serving
from tests.support.repositories import commit, write

READER = chart(config_map(text='.Files.Get "linked"'))


def from_disk(folder):
    return builds().build(HelmSettings().request(open_path(folder))).resources[0].body["data"]


def test_a_schema_is_enforced_without_reading_what_it_refers_to(tmp_path):
    write(tmp_path, {"outside.json": '{"const": "outside"}'})
    requests = []
    with serving(lambda request: requests.append(request) or (200, {}, {})) as url:
        properties = {
            "file": {"$ref": f"file://{tmp_path}/outside.json"},
            "web": {"$ref": f"{url}/a.json#/b"},
            "relative": {"$id": f"{url}/base/", "allOf": [{"$ref": "other.json"}]},
            "count": {"$ref": "#/$defs/count"},
            "embedded": {"$ref": f"{url}/embedded.json"},
        }
        embedded = {
            "$id": f"{url}/embedded.json",
            "$ref": "#/$defs/a",
            "$defs": {"a": {"const": 1}},
        }
        definitions = {"count": {"type": "integer"}, "embedded": embedded}
        schema = {"$schema": f"{url}/meta.json", "properties": properties, "$defs": definitions}
        own = {"values.schema.json": json.dumps(schema)}
        files = chart(config_map(a="1")) | own | inside("charts/db", chart(name="db") | own)
        built = render(files, values=[InlineValues(dict.fromkeys(properties, 1))])
        for values in ({"count": "x"}, {"embedded": 2}, {"db": {"count": "x"}}):
            with pytest.raises(InputError, match="schema"):
                render(files, values=[InlineValues(values)])
        assert render(files, values=[InlineValues({"count": "x"})], validate=False).resources
    assert requests == []
    assert {found.code for found in built.diagnostics} == {"schema-reference"}


def test_a_link_may_lead_only_to_the_chart_or_to_a_committed_file(tmp_path):
    repository = tmp_path / "repository"
    commit(repository, inside("web", READER | {"own": "own"}) | {"shared": "shared"})
    write(tmp_path, {"outside": "private", "repository/untracked": "private"})
    link = repository / "web" / "linked"
    for target in ("own", "../shared"):
        link.symlink_to(target)
        assert from_disk(link.parent) == {"text": target.removeprefix("../")}
        link.unlink()
    for target in ("../../outside", "../untracked", "../.git/config", ".."):
        link.symlink_to(target)
        with pytest.raises(InputError, match="leads out of the chart"):
            from_disk(link.parent)
        link.unlink()


def test_helm_gets_neither_plugins_nor_names(tmp_path, monkeypatch):
    write(tmp_path, {"broken/plugin.yaml": "name: template\ncommand: /bin/false\n"})
    monkeypatch.setenv("HELM_PLUGINS", str(tmp_path))
    assert data_of(chart(config_map(ip='getHostByName "localhost"'))) == {"ip": ""}
    with pytest.raises(InputError, match="release name"):
        render(chart(), release="--help")


def test_a_program_sees_only_its_files_and_no_environment(monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "set")
    script = "import os; print(os.listdir(), input(), 'KUBECONFIG' in os.environ)"
    done = run_confined([sys.executable, "-S", "-c", script], {"a": b""}, b"in", DEFAULT_LIMITS)
    assert done == (0, b"['a'] in False\n", b"")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has seccomp")
def test_a_program_cannot_open_a_socket():
    script = "import socket; socket.socket()"
    done = run_confined([sys.executable, "-S", "-c", script], {}, b"", DEFAULT_LIMITS)
    assert b"PermissionError" in done.errors


@pytest.mark.parametrize(
    ("template", "limits", "setting"),
    [
        (
            "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}",
            {"max_render_seconds": 1},
            "SECONDS",
        ),
        ("{{ until 400000000 | len }}", {}, "RENDER_MB"),
        (config_map(a='repeat 1100000 "x"'), {"max_upload_mb": 1}, "UPLOAD_MB"),
    ],
)
def test_a_chart_that_takes_too_much_is_stopped(template, limits, setting):
    with pytest.raises(LimitError, match=setting):
        builds(limits=Limits(**limits)).build(HelmSettings().request(source(chart(template))))


def test_charts_that_depend_on_each_other_are_refused():
    files = chart(dependencies=[{"name": "web", "repository": "file://."}])
    with pytest.raises(LimitError, match="depend on each other"):
        render(files)


def test_a_program_that_prints_nothing_is_not_taken_for_helm(monkeypatch):
    assert render(chart()).resources == []
    monkeypatch.setenv("TOPOPLAN_HELM", "true")
    with pytest.raises(InputError, match="check that it is helm 3 or 4"):
        render(chart())
