"""Implements `mode: Resources`, whose rules differ from function-patch-and-transform's."""

from contextlib import suppress
from typing import Final

from diffs.expand.crossplane.api.labels import is_anonymous, positional_key
from diffs.expand.crossplane.functions.patcher import Patcher, ResourceTemplate
from diffs.expand.crossplane.functions.run import HeldResource, PipelineRun, RunDiagnostic
from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.patching.merging import merge
from diffs.expand.crossplane.patching.patch import Patch
from diffs.expand.crossplane.patching.reading import RESOURCE_PATCHES, PatchReader
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import NotFoundError, PatchError
from diffs.expand.crossplane.values.traced import Traced
from diffs.load.excerpt import Excerpt
from diffs.model.diagnostic import NO_EFFECT, Severity
from diffs.model.values import Json, Object, as_map, canonical, clone, dig, same

_SPEC: Final = {
    "patchSets": [{"name": str, "patches": list}],
    "resources": [{"name": str, "base": dict, "patches": list}],
}


class ResourcesMode:
    def __init__(self, spec: Excerpt, budget: CompositionBudget) -> None:
        spec.check(_SPEC, strict=False, label="spec")
        reader = PatchReader(spec, legacy=True, budget=budget)
        self._templates = []
        for index, resource in enumerate(spec["resources"]):
            name = resource["name"].value or positional_key(index)
            self._templates.append(
                ResourceTemplate(name, resource, reader.of_resource(resource, name))
            )
        if not self._templates:
            raise spec.error("it has neither a pipeline nor resources")
        if len(set(self.keys)) < len(self.keys):
            raise spec["resources"].error("two of its resources have the same name")

    @property
    def keys(self) -> list[str]:
        return [template.name for template in self._templates]

    def pair(self, observed: dict[str, Traced]) -> dict[str, Traced]:
        """Matches resources with templates: by name, or by position if any lacks a name."""
        if not any(map(is_anonymous, [*self.keys, *observed])):
            return observed
        paired = {}
        for position, (key, resource) in enumerate(observed.items()):
            index = int(key[1:]) if is_anonymous(key) else position
            if index < len(self._templates):
                paired[self.keys[index]] = resource
        return paired

    def __call__(self, run: PipelineRun) -> None:
        patcher = Patcher(run, legacy=True)
        for template in self._templates:
            desired = _base(template, run)
            if _patch(template, desired, patcher, run):
                run.desired[template.name] = desired
                if observed := run.observed.get(template.name):
                    _merge_with_live(template, desired.body, observed.body, run)


def _base(template: ResourceTemplate, run: PipelineRun) -> Traced:
    desired = template.base(run)
    metadata = desired.body["metadata"] = as_map(desired.body.get("metadata"))
    observed = run.observed.get(template.name)
    for key in ("name", "namespace"):
        metadata.pop(key, None)
        if observed and (value := dig(observed.body, "metadata", key)):
            metadata[key] = value
    if observed and observed.body["kind"] != desired.body["kind"]:
        kinds = f"from {observed.body['kind']} to {desired.body['kind']}"
        message = f'resource "{template.name}": its kind cannot change {kinds}'
        raise template.written["base"]["kind"].error(message)
    return desired


def _writes_resource(patch: Patch) -> bool:
    return RESOURCE_PATCHES[patch.type][1] == "resource"


def _patch(template: ResourceTemplate, desired: Traced, patcher: Patcher, run: PipelineRun) -> bool:
    """Returns False if a patch fails. Crossplane then skips only this resource."""
    name = template.name
    for index, patch in enumerate(template.patches):
        try:
            patcher.patch_resource(patch, name, desired)
        except PatchError as error:
            place, missing = template.describe(index), isinstance(error, NotFoundError)
            if missing and not patch.required:
                patcher.note_skipped(patch, place, error, name)
                continue
            message = f"{place} {'is Required' if missing else 'fails'} ({error})"
            if not missing or not _writes_resource(patch):
                severity: Severity = "warning" if missing else "error"
                run.diagnostics.append(
                    RunDiagnostic(severity, "patch-failed", message, patch.cause, name)
                )
            if _writes_resource(patch):
                patcher.finish_held(template, index, desired)
                run.held[name] = HeldResource(desired, message, patch.cause)
                return False
    return True


def _merge_with_live(
    template: ResourceTemplate, desired: Object, live: Object, run: PipelineRun
) -> None:
    """Applies mergeOptions again to the live object, so appended items outlive their source."""
    for index, patch in enumerate(template.patches):
        if patch.merge is not None and _writes_resource(patch):
            with suppress(PatchError):
                path = fieldpath.parse(patch.target)
                current, wanted = clone(fieldpath.read(live, path)), fieldpath.read(desired, path)
                merged = merge(current, wanted, patch.merge)
                if patch.merge.keep_values and _keeps_other_values(merged, wanted):
                    message = (
                        f"{template.describe(index)} has keepMapValues, so {patch.target} "
                        "keeps its stored values"
                    )
                    run.diagnostics.append(
                        RunDiagnostic(
                            "warning",
                            NO_EFFECT,
                            message,
                            patch.cause,
                            template.name,
                            canonical(wanted),
                        )
                    )
                fieldpath.write(desired, path, current if merged is None else merged)


def _keeps_other_values(merged: Json, wanted: Json) -> bool:
    if isinstance(merged, dict) and isinstance(wanted, dict):
        return any(_keeps_other_values(merged.get(key), value) for key, value in wanted.items())
    return not isinstance(wanted, list | None) and not same(merged, wanted)
