"""Parses a Composition once, so that its pipeline can run for any number of composites."""

from collections.abc import Callable
from typing import Final

from diffs.expand.crossplane.functions.environment import BuiltinEnvironment, EnvironmentConfigs
from diffs.expand.crossplane.functions.legacy import ResourcesMode
from diffs.expand.crossplane.functions.patch_and_transform import PatchAndTransform
from diffs.expand.crossplane.functions.readiness import condition
from diffs.expand.crossplane.functions.run import PipelineRun, StepFunction
from diffs.expand.crossplane.functions.templating import GoTemplating
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import CompositionError, PatchError, UnpredictableError
from diffs.load.excerpt import Excerpt
from diffs.model.resource import Resource, group_of

_SPEC: Final = {
    "mode": str,
    "environment": dict,
    "writeConnectionSecretsToNamespace": str,
    "pipeline": [{"step": str, "functionRef": {"name": str}, "input": dict}],
}


def _auto_ready(run: PipelineRun) -> None:
    for name in run.desired.keys() & run.observed.keys():
        if condition(run.observed[name].body, "Ready").get("status") == "True":
            run.ready.setdefault(name, True)


_FUNCTIONS: Final[dict[str, Callable[[Excerpt, CompositionBudget], StepFunction]]] = {
    "patch-and-transform": lambda step, budget: PatchAndTransform(step["input"], budget),
    "go-templating": lambda step, _: GoTemplating(step),
    "environment-configs": lambda step, _: EnvironmentConfigs(step["input"]["spec"]),
    "auto-ready": lambda step, _: _auto_ready,
}
_BY_INPUT_GROUP: Final = {
    "pt.fn.crossplane.io": "patch-and-transform",
    "gotemplating.fn.crossplane.io": "go-templating",
    "environmentconfigs.fn.crossplane.io": "environment-configs",
}


class Pipeline:
    def __init__(self, composition: Resource, package_of: Callable[[str], str | None]) -> None:
        """`package_of` returns the image of a Function, or None if the Function is not found."""
        self.composition = composition
        spec = Excerpt.of(composition, CompositionError)["spec"]
        spec.check(_SPEC, strict=False, label="spec")
        self.secret_namespace: str | None = spec["writeConnectionSecretsToNamespace"].value
        self.legacy: ResourcesMode | None = None
        self._steps: list[tuple[str, StepFunction]] = []
        budget = CompositionBudget()
        if spec["environment"].value:
            self._steps.append(("", BuiltinEnvironment(spec["environment"], budget)))
        mode = spec["mode"].value or ("Resources" if spec["resources"].value else "Pipeline")
        if mode == "Resources":
            self.legacy = ResourcesMode(spec, budget)
            self._steps.append(("", self.legacy))
        elif mode != "Pipeline" or not spec["pipeline"].value:
            raise spec["mode"].error("it needs a pipeline, or `mode: Resources` and resources")
        for step in spec["pipeline"] if mode == "Pipeline" else ():
            label = f'step "{step["step"].value}", '
            try:
                self._steps.append((label, _function(step, package_of, budget)))
            except CompositionError as error:
                raise error.within(label) from None

    def __call__(self, run: PipelineRun) -> None:
        for label, function in self._steps:
            try:
                run.budget.check_clock()
                function(run)
            except PatchError as error:
                raise CompositionError(f"{label}{error}") from None
            except CompositionError as error:
                raise error.within(label) from None


def _function(
    step: Excerpt, package_of: Callable[[str], str | None], budget: CompositionBudget
) -> StepFunction:
    name = step["functionRef"]["name"].value
    if not name:
        raise step.error("functionRef.name is required")
    # An installed Function may have any name, so its image is the better guide.
    identity = (package_of(name) or name).rpartition("/")[2].partition("@")[0].partition(":")[0]
    _, marked, title = identity.rpartition("function-")
    known = next(
        (key for key in _FUNCTIONS if title == key or (not marked and title.endswith(key))), None
    )
    if known is None and not marked:
        known = _BY_INPUT_GROUP.get(group_of(str(step["input"]["apiVersion"].value)))
    if known is not None:
        return _FUNCTIONS[known](step, budget)

    def unknown(run: PipelineRun) -> None:
        message = f'function "{name}" cannot be run by topoplan'
        raise UnpredictableError("function", message, step["functionRef"].cause())

    return unknown
