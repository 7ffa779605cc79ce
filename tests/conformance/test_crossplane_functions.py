"""Field paths, transforms, patches and whole runs against results from the Go code."""

import json
from types import SimpleNamespace

import pytest

from diffs.expand.crossplane.functions.patch_and_transform import PatchAndTransform
from diffs.expand.crossplane.functions.run import PipelineRun
from diffs.expand.crossplane.patching import fieldpath, transforms
from diffs.expand.crossplane.patching.patch import PatchSource
from diffs.expand.crossplane.patching.reading import PatchReader
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import CompositionError, NotFoundError, PatchError
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.values import type_name
from diffs.load.excerpt import Excerpt
from diffs.model.resource import Resource
from diffs.model.values import same
from tests.support.go_cases import cases, go_typed

TYPE_NAMES = {"map": "map[string]interface {}", "list": "[]interface {}", "nil": "<nil>"}


def excerpt(value):
    return Excerpt.of(Resource({"written": value}), CompositionError)["written"]


@pytest.mark.parametrize("case", cases("crossplane/fieldpaths.json"))
def test_field_path(case):
    if case.get("error"):
        with pytest.raises(PatchError):
            fieldpath.parse(case["path"])
    else:
        assert list(fieldpath.parse(case["path"])) == case["segments"]


def transformed(case):
    value = go_typed(case["input"])
    for transform in case["transforms"]:
        # Upstream's own tests run some transforms that a whole input could not hold.
        if case.get("error"):
            transforms.validate(transform, legacy=False)
        value = transforms.apply(transform, value, legacy=False)
    return value


@pytest.mark.parametrize("case", cases("crossplane/transforms.json"))
def test_transform(case):
    if case.get("error"):
        with pytest.raises(PatchError):
            transformed(case)
        return
    value = transformed(case)
    assert value == case["output"]
    if value is not None:
        assert type_name(value) == TYPE_NAMES.get(case["output_type"], case["output_type"])


@pytest.mark.parametrize("case", cases("crossplane/patches.json"))
def test_patch(case):
    holder = excerpt({"patches": [case["patch"]]})
    (patch,) = PatchReader(holder, legacy=False, budget=CompositionBudget()).of_resource(
        holder, "resource"
    )
    source, target = PatchSource(Traced(case["from"]), integers=False), Traced(case["to"]).copy()
    if case.get("error"):
        with pytest.raises(PatchError) as raised:
            patch.apply(source, target, CompositionBudget())
        assert isinstance(raised.value, NotFoundError) == case["not_found"]
    else:
        patch.apply(source, target, CompositionBudget())
        assert same(target.body, case["output"])


def run_of(request):
    observed, desired = request.get("observed", {}), request.get("desired", {})
    parts = observed.get("resources", {})

    def connection_details(resource):
        found = (part for part in parts.values() if part["resource"] is resource)
        return next(found).get("connectionDetails", {})

    return PipelineRun(
        Traced(observed.get("composite", {}).get("resource", {})),
        {name: Traced(part.get("resource", {})) for name, part in parts.items()},
        SimpleNamespace(connection_details=connection_details),
        CompositionBudget(),
        composite=Traced(desired.get("composite", {}).get("resource", {})),
        connection_details=desired.get("composite", {}).get("connectionDetails", {}),
        desired={name: Traced(p["resource"]) for name, p in desired.get("resources", {}).items()},
        ready={name: True for name, p in desired.get("resources", {}).items() if "ready" in p},
        context={key: Traced(value) for key, value in request.get("context", {}).items()},
    )


@pytest.mark.parametrize("case", cases("crossplane/run-function.json"))
def test_run(case):
    request, response = json.loads(json.dumps(case["request"])), case["response"]
    severities = [result["severity"] for result in response.get("results", [])]
    run = run_of(request)
    if "SEVERITY_FATAL" in severities:
        with pytest.raises(CompositionError):
            PatchAndTransform(excerpt(request.get("input")), CompositionBudget())(run)
        return
    PatchAndTransform(excerpt(request["input"]), CompositionBudget())(run)
    resources, composite = (response["desired"].get(key, {}) for key in ("resources", "composite"))
    assert {name: item.body for name, item in run.desired.items()} == {
        name: part["resource"] for name, part in resources.items()
    }
    assert set(run.ready) == {name for name, part in resources.items() if "ready" in part}
    assert run.composite.body == composite["resource"]
    assert run.connection_details == composite.get("connectionDetails", {})
    assert bool(run.held) == (composite.get("ready") == "READY_FALSE")
    assert {key: item.body for key, item in run.context.items()} == response["context"]
    warnings = [diagnostic for diagnostic in run.diagnostics if diagnostic.severity == "warning"]
    assert len(warnings) + len(run.held) == len(severities)
