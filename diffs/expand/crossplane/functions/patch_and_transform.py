"""Implements function-patch-and-transform."""

from typing import Final

from diffs.expand.crossplane.functions import connection, readiness
from diffs.expand.crossplane.functions.patcher import Patcher, ResourceTemplate
from diffs.expand.crossplane.functions.run import HeldResource, PipelineRun, RunDiagnostic
from diffs.expand.crossplane.patching.reading import RESOURCE_PATCHES, PatchReader
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import CompositionError, NotFoundError, PatchError
from diffs.expand.crossplane.values.traced import Traced
from diffs.load.excerpt import Excerpt
from diffs.model.values import as_map, dig

_INPUT: Final = {
    "apiVersion": str,
    "kind": str,
    "metadata": dict,
    "patchSets": [{"name": str, "patches": list}],
    "environment": {"patches": list},
    "resources": [
        {
            "name": str,
            "base": dict,
            "patches": list,
            "connectionDetails": [connection.SHAPE],
            "readinessChecks": [readiness.SHAPE],
        }
    ],
    "writeConnectionSecretToRef": {"name": str, "namespace": str, "patches": list},
}


class PatchAndTransform:
    def __init__(self, written: Excerpt, budget: CompositionBudget) -> None:
        if written.value is not None:
            written.check(_INPUT, strict=True, label="the input")
        reader = PatchReader(written, legacy=False, budget=budget)
        self._environment = reader.of_environment(written["environment"])
        self._templates = [_read(resource, reader) for resource in written["resources"]]
        if not self._templates and not self._environment:
            raise written.error("resources or environment patches are required")
        self._secret = written["writeConnectionSecretToRef"]
        self._secret_patches = reader.of_environment(self._secret, "writeConnectionSecretToRef")

    def __call__(self, run: PipelineRun) -> None:
        run.composite.body |= {
            k: run.xr.body[k] for k in ("apiVersion", "kind") if k in run.xr.body
        }
        patcher = Patcher(run, legacy=False)
        patcher.patch_environment(self._environment)
        for template in self._templates:
            _compose(template, patcher, run)
        if run.connection_details and _composes_its_secret(run):
            connection.compose_secret(run, self._secret, self._secret_patches)


def _read(resource: Excerpt, reader: PatchReader) -> ResourceTemplate:
    name = resource["name"].value
    if not name:
        raise resource.error(f"the resource at index {resource.path[-1]} needs a name")
    patches = reader.of_resource(resource, name)
    for detail in resource["connectionDetails"]:
        connection.validate(detail, f'resource "{name}"')
    for check in resource["readinessChecks"]:
        readiness.validate(check, f'resource "{name}"')
    return ResourceTemplate(name, resource, patches)


def _composes_its_secret(run: PipelineRun) -> bool:
    return dig(run.xr.body, "spec", "crossplane") is not None


def _compose(template: ResourceTemplate, patcher: Patcher, run: PipelineRun) -> None:
    name = template.name
    if template.written.value.get("base") is not None:
        desired = template.base(run)
    elif name in run.desired:
        desired = run.desired[name].copy()
    else:
        raise template.written.error(f'resource "{name}" has no base, and no earlier step made it')
    if "connectionDetails" in template.written.value and _composes_its_secret(run):
        run.watched.add((name, ()))
    ready = name in run.observed and _observe(template, desired, run)
    if _patch(template, desired, patcher, run):
        run.desired[name] = desired
        run.ready.pop(name, None)
        if ready:
            run.ready[name] = True


def _observe(template: ResourceTemplate, desired: Traced, run: PipelineRun) -> bool:
    """Copies an existing resource's name and connection details. Returns whether it is ready."""
    observed, written = run.observed[template.name].body, template.written.value
    metadata = as_map(desired.body.get("metadata"))
    identity = {k: v for k in ("name", "namespace") if (v := dig(observed, "metadata", k))}
    if metadata or identity:
        rest = {key: value for key, value in metadata.items() if key not in ("name", "namespace")}
        desired.body["metadata"] = identity | rest
    details = written.get("connectionDetails") or []
    run.connection_details.update(connection.extract(run, observed, details))
    try:
        return readiness.is_ready(observed, written.get("readinessChecks") or [])
    except PatchError as error:
        message = f'resource "{template.name}" can never become ready: {error}'
        where = template.written["readinessChecks"].cause()
        run.diagnostics.append(
            RunDiagnostic("warning", "readiness-check", message, where, template.name)
        )
        return False


def _patch(template: ResourceTemplate, desired: Traced, patcher: Patcher, run: PipelineRun) -> bool:
    """Returns False if a Required patch holds the resource back."""
    name = template.name
    for index, patch in enumerate(template.patches):
        try:
            patcher.patch_resource(patch, name, desired)
        except NotFoundError as error:
            place = template.describe(index)
            if not patch.required:
                patcher.note_skipped(patch, place, error, name)
            elif name in run.observed:
                dropped = RESOURCE_PATCHES[patch.type][1] == "resource"
                effect = f", so {patch.target} falls back to the base" if dropped else ""
                message = f"{place} lacks its required source ({error}){effect}"
                run.diagnostics.append(
                    RunDiagnostic("warning", "patch-failed", message, patch.cause, name)
                )
            else:
                patcher.finish_held(template, index, desired)
                run.held[name] = HeldResource(
                    desired, f"{place} is Required ({error})", patch.cause
                )
                return False
        except PatchError as error:
            raise CompositionError(f"{template.describe(index)}: {error}", patch.cause) from None
    return True
