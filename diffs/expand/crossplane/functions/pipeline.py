"""Parses a Composition once, so that its pipeline can run for any number of composites."""

from collections.abc import Callable
from typing import Final, Protocol

from diffs.expand.crossplane.api.labels import composition_name
from diffs.expand.crossplane.functions.environment import BuiltinEnvironment, EnvironmentConfigs
from diffs.expand.crossplane.functions.legacy import ResourcesMode
from diffs.expand.crossplane.functions.patch_and_transform import PatchAndTransform
from diffs.expand.crossplane.functions.readiness import condition
from diffs.expand.crossplane.functions.run import PipelineRun, StepFunction
from diffs.expand.crossplane.functions.templating import GoTemplating
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import CompositionError, PatchError, UnpredictableError
from diffs.load.excerpt import Excerpt
from diffs.load.function_code import FunctionCode
from diffs.model.endpoints import Endpoint
from diffs.model.resource import Resource, group_of
from diffs.model.values import Json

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
    # It sets only conditions and events, which no plan shows.
    "status-transformer": lambda step, _: lambda run: None,
}
_KCL: Final = "kcl"
_BY_INPUT_GROUP: Final = {
    "pt.fn.crossplane.io": "patch-and-transform",
    "gotemplating.fn.crossplane.io": "go-templating",
    "environmentconfigs.fn.crossplane.io": "environment-configs",
    "krm.kcl.dev": _KCL,
}


class Functions(Protocol):
    """Says what is known of the functions on one side of a plan."""

    def package_of(self, function: str) -> str | None:
        """Give the image of a Function, or None if the Function is not found."""

    def code_of(self, composition: str, step: Json) -> FunctionCode | None: ...

    def endpoint_of(self, composition: str, step: Json) -> Endpoint | None:
        """Raise UnpredictableError if the running function is the other side's version."""


class Pipeline:
    def __init__(self, composition: Resource, functions: Functions) -> None:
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
                self._steps.append((label, _function(step, functions, budget)))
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


def _function(step: Excerpt, functions: Functions, budget: CompositionBudget) -> StepFunction:
    name, composition = step["functionRef"]["name"].value, composition_name(step.resource)
    if not name:
        raise step.error("functionRef.name is required")
    try:
        endpoint = functions.endpoint_of(composition, step.value)
    except UnpredictableError as error:
        return _unknown(error.message, step)
    known, code = (
        _known_as(functions.package_of(name) or name, step),
        functions.code_of(composition, step.value),
    )
    if known in _FUNCTIONS and endpoint is None:
        return _FUNCTIONS[known](step, budget)
    if not (endpoint or known == _KCL or (code and (code.entries or code.failure))):
        advice = f"start the function, and name it with --function {name}=HOST:PORT"
        return _unknown(f'function "{name}" cannot be run by topoplan; {advice}', step)

    from diffs.expand.crossplane.functions.kcl.step import Kcl
    from diffs.expand.crossplane.functions.opaque.step import OpaqueStep
    from diffs.expand.crossplane.functions.remote import RemoteFunction

    return OpaqueStep(step, RemoteFunction(step, endpoint) if endpoint else Kcl(step, code))


def _known_as(package: str, step: Excerpt) -> str | None:
    """An installed Function may have any name, so its image is the better guide."""
    identity = package.rpartition("/")[2].partition("@")[0].partition(":")[0]
    _, marked, title = identity.rpartition("function-")
    for key in (*_FUNCTIONS, _KCL):
        if title == key or (not marked and title.endswith(key)):
            return key
    by_input = _BY_INPUT_GROUP.get(group_of(str(step["input"]["apiVersion"].value)))
    # Teams publish function-kcl under names of their own, with their modules built in.
    return by_input if by_input == _KCL or not marked else None


def _unknown(message: str, step: Excerpt) -> StepFunction:
    def unknown(run: PipelineRun) -> None:
        raise UnpredictableError("function", message, step["functionRef"].cause())

    return unknown
