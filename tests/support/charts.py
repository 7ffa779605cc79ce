"""Small charts, as dicts from path to text, and their plans. All of it needs the real helm."""

import json
import subprocess

import pytest

from diffs.helm import program as helm_program
from diffs.inputs.builder import build_sides
from diffs.inputs.chart_options import ChartOptions, GivenValues
from diffs.inputs.options import BuildOptions
from diffs.inputs.sides.builds import SideBuilds
from diffs.load.documents import Parser, parse_documents
from diffs.load.helm.settings import HelmSettings
from diffs.load.trees import MemoryTree, Source
from diffs.model.paths import describe
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from diffs.remote.resolver import Resolver
from tests.support.needs import program


@pytest.fixture
def helm(monkeypatch):
    """Yields the commands that were run, without those that the cache answered."""
    monkeypatch.setenv("TOPOPLAN_HELM", program("helm"))
    commands, run_confined = [], helm_program.run_confined

    def noting(command, *arguments):
        commands.append(command)
        return run_confined(command, *arguments)

    monkeypatch.setattr(helm_program, "run_confined", noting)
    return commands


def config_map(name="settings", kind="ConfigMap", section="data", **data):
    """Write a template. Each value is a pipeline, whose result is quoted."""
    rows = "".join(f"  {key}: {{{{ {pipeline} | quote }}}}\n" for key, pipeline in data.items())
    return f"apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n{section}:\n{rows}"


def chart(*templates, values=None, name="web", **metadata):
    metadata = {"apiVersion": "v2", "name": name, "version": "1.0.0"} | metadata
    files = {f"templates/{number}.yaml": text for number, text in enumerate(templates)}
    return files | {"Chart.yaml": json.dumps(metadata), "values.yaml": as_lines(values or {})}


def as_lines(values):
    """Write YAML with one top-level key on each line."""
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in values.items())


def inside(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def source(files, path="/"):
    encoded = {n: text.encode() if isinstance(text, str) else text for n, text in files.items()}
    return Source(MemoryTree(encoded), path)


def given(*layers, sets=()):
    files = (source({f"v{n}.yaml": as_lines(v)}, f"/v{n}.yaml") for n, v in enumerate(layers))
    return GivenValues(tuple(files), tuple(sets))


def builds(**options):
    chosen = BuildOptions(**options)
    return SideBuilds(None, chosen, Parser(), Resolver(chosen.sources, chosen.limits))


def render(files, path="/", **settings):
    return builds().build(HelmSettings(**settings).request(source(files, path)))


def data_of(files, **settings):
    return render(files, **settings).resources[0].body["data"]


def plan_chart(new, old=None, values=None, base_values=None, **options):
    """`values` and `base_values` are maps, or come from `given`."""
    one, other = (given(v) if isinstance(v, dict) else v for v in (values, base_values))
    charts = ChartOptions(one or GivenValues(), other, "shop")
    base = None if old is None else [source(old)]
    sides = build_sides([source(new)], base, BuildOptions(charts=charts, **options))
    return make_plan(PlanInputs(*sides))


def plan_values(files, new, old):
    return plan_chart(files, files, new, old)


def changed_fields(plan):
    return {describe(field.path): field for change in plan.changes for field in change.fields}


def said(plan, code):
    return [found for found in plan.diagnostics if found.code == code]


def printed_by(*command, folder):
    """Run a real program, and give the objects that it prints."""
    environment = {"HOME": str(folder)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [document.value for document in parse_documents(done.stdout)]
