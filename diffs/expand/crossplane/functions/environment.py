"""Implements function-environment-configs, and the `spec.environment` that it replaced."""

from collections.abc import Iterator, Sequence
from typing import Final

from diffs.expand.crossplane.api.labels import GROUP
from diffs.expand.crossplane.functions.patcher import Patcher
from diffs.expand.crossplane.functions.run import (
    ENVIRONMENT,
    PipelineRun,
    ResourceSelector,
    RunDiagnostic,
)
from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.patching.reading import PatchReader
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import NotFoundError, PatchError, UnpredictableError
from diffs.expand.crossplane.values.secrets import secret_paths
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import MARKER
from diffs.load.excerpt import Excerpt
from diffs.model.paths import Path
from diffs.model.values import Json, Object, as_map

_CONFIGS: Final = ResourceSelector(f"{GROUP}/v1beta1", "EnvironmentConfig")
_LABEL: Final = dict.fromkeys(
    ("type", "key", "value", "valueFromFieldPath", "fromFieldPathPolicy"), str
)
_SELECTOR: Final = {
    "mode": str,
    "minMatch": int,
    "maxMatch": int,
    "sortByFieldPath": str,
    "matchLabels": [_LABEL],
}
_SPEC: Final = {
    "defaultData": dict,
    "policy": {"resolution": str},
    "environmentConfigs": [
        {"type": str, "ref": {"name": str}, "selector": _SELECTOR, "toFieldPath": str}
    ],
}


def overlay(target: Traced, path: Path, source: Traced, at: Path, value: Json) -> None:
    """Merges `value`, found at `at` in `source`. Maps merge, and other values are replaced."""
    try:
        current = fieldpath.read(target.body, path)
    except PatchError:
        current = None
    if isinstance(value, dict) and isinstance(current, dict):
        for key, child in value.items():
            overlay(target, (*path, key), source, (*at, key), child)
    elif path:
        fieldpath.write(target.body, path, value)
        target.record(path, source.why(at), source.secrets_below(at))


class EnvironmentConfigs:
    def __init__(self, spec: Excerpt) -> None:
        if spec.value is not None:
            spec.check(_SPEC, strict=False, label="the environment settings")
        self._spec = spec
        self._optional = spec["policy"]["resolution"].value == "Optional"

    def __call__(self, run: PipelineRun) -> None:
        if self._spec["environmentConfigs"].value is not None:
            self.load(run)

    def load(self, run: PipelineRun) -> None:
        defaults = self._spec["defaultData"]
        data = as_map(defaults.value)
        merged = Traced(run.budget.plain(data), defaults.causes, secret_paths(data))
        if incoming := run.context.get(ENVIRONMENT):
            overlay(merged, (), incoming, (), incoming.body)
        for index, source in enumerate(self._spec["environmentConfigs"]):
            try:
                path = fieldpath.parse(source["toFieldPath"].value or "")
                for config in self._select(source, run):
                    data = run.budget.plain(as_map(config.body.get("data")), len(path))
                    overlay(merged, path, config, ("data",), data)
            except PatchError as error:
                raise source.error(f"environmentConfigs[{index}]: {error}") from None
        run.context[ENVIRONMENT] = merged
        run.environment()

    def _select(self, source: Excerpt, run: PipelineRun) -> Sequence[Traced]:
        if source["type"].value == "Selector":
            return _by_selector(source["selector"], run)
        name = source["ref"]["name"].value
        if not name:
            raise PatchError("ref.name is required")
        selector = _CONFIGS._replace(name=name)
        found = run.lookup.find(selector)
        if run.lookup.is_deleted(selector):
            if not self._optional:
                raise source.error(f'it uses EnvironmentConfig "{name}", which this plan deletes')
        elif not found:
            _report_missing(f'EnvironmentConfig "{name}"', source, run, self._optional)
        return found


class BuiltinEnvironment:
    """Implements a Composition's `spec.environment`, which Crossplane had until 1.18."""

    def __init__(self, written: Excerpt, budget: CompositionBudget) -> None:
        self._configs = EnvironmentConfigs(written)
        self._patches = PatchReader(written, legacy=True, budget=budget).of_environment(written)

    def __call__(self, run: PipelineRun) -> None:
        self._configs.load(run)
        Patcher(run, legacy=True).patch_environment(self._patches)


def _report_missing(wanted: str, source: Excerpt, run: PipelineRun, allowed: bool) -> None:
    if run.lookup.complete and not allowed:
        raise source.error(f"{wanted} does not exist")
    if not allowed:
        message = f"it needs {wanted}, which is in neither the input nor the baseline"
        raise UnpredictableError("environment", message, source.cause())
    if not run.lookup.complete:
        message = (
            f"{wanted} was not found. It is optional, so the plan assumes that it does not exist"
        )
        run.diagnostics.append(
            RunDiagnostic("note", "environment-missing", message, source.cause())
        )


def _by_selector(selector: Excerpt, run: PipelineRun) -> Sequence[Traced]:
    labels = dict(_labels(selector, run))
    if not labels:
        return ()
    found = run.lookup.find(_CONFIGS._replace(labels=labels))
    single = (selector["mode"].value or "Single") == "Single"
    least = 1 if single else selector["minMatch"].value or 0
    if len(found) < max(least, 1):
        wanted = "an EnvironmentConfig" if least <= 1 else f"a set of {least} EnvironmentConfigs"
        _report_missing(
            f"{wanted} that matches on {', '.join(labels)}", selector, run, allowed=not least
        )
    if single and len(found) > 1:
        raise PatchError(f"mode Single needs exactly one match, and there are {len(found)}")
    most = selector["maxMatch"].value
    ordered = _sorted(found, selector["sortByFieldPath"].value or "metadata.name")
    return ordered if most is None else ordered[: int(most)]


def _labels(selector: Excerpt, run: PipelineRun) -> Iterator[tuple[str, str]]:
    for matcher in selector["matchLabels"]:
        label: Object = matcher.value
        if label.get("type") == "Value":
            yield label.get("key") or "", label.get("value") or ""
            continue
        path = label.get("valueFromFieldPath") or ""
        try:
            value = fieldpath.read(run.xr.body, fieldpath.parse(path))
            if not isinstance(value, str):
                raise PatchError(f"{path}: not a string")
        except PatchError:
            if label.get("fromFieldPathPolicy") == "Optional":
                continue
            raise
        if MARKER in value:
            message = f"it selects an EnvironmentConfig by {path}, which is known only after apply"
            raise UnpredictableError("environment", message, matcher.cause())
        yield label.get("key") or "", value


def _sorted(configs: Sequence[Traced], path: str) -> list[Traced]:
    keys = []
    for config in configs:
        try:
            keys.append(fieldpath.read(config.body, fieldpath.parse(path)))
        except NotFoundError:
            keys.append(None)
    types = {type(key) for key in keys if key is not None}
    if len(configs) > 1 and not (types <= {str} or types <= {int, float}):
        raise PatchError(f"the values at {path} cannot be sorted")
    zero = "" if str in types else 0
    return [configs[i] for i in sorted(range(len(keys)), key=lambda i: keys[i] or zero)]
