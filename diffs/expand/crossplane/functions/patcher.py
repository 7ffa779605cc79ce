"""Routes patches between the composite, the environment and one composed resource."""

from contextlib import suppress
from typing import NamedTuple

import orjson

from diffs.expand.crossplane.api.managed_resources import is_managed
from diffs.expand.crossplane.functions.run import PipelineRun, RunDiagnostic
from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.patching.patch import Patch, PatchSource
from diffs.expand.crossplane.patching.reading import ENVIRONMENT_PATCHES, RESOURCE_PATCHES
from diffs.expand.crossplane.values.errors import CompositionError, NotFoundError, PatchError
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import is_unknown, tagged
from diffs.load.excerpt import Excerpt
from diffs.model.values import dig


class ResourceTemplate(NamedTuple):
    """Holds one entry of a Composition's `resources`."""

    name: str
    written: Excerpt
    patches: tuple[Patch, ...]

    def describe(self, index: int) -> str:
        return f'resource "{self.name}", patch at index {index}'

    def base(self, run: PipelineRun) -> Traced:
        base = self.written["base"]
        if not dig(base.value, "kind"):
            raise base.error(f'resource "{self.name}": its base has no kind')
        encoded = orjson.dumps(base.value)
        run.budget.spend(4 * len(encoded))
        return Traced(orjson.loads(encoded), base.causes)


class Patcher:
    def __init__(self, run: PipelineRun, legacy: bool) -> None:
        self._run = run
        self._composite = PatchSource(run.xr, legacy, run.generated_names)
        # The first write passes the environment through JSON, which turns whole numbers into int64.
        self._environment = PatchSource(run.environment(), legacy, run.generated_names)

    def patch_environment(self, patches: tuple[Patch, ...]) -> None:
        for index, patch in enumerate(patches):
            source, target = ENVIRONMENT_PATCHES[patch.type]
            place = f"environment patch at index {index}"
            try:
                self._apply(patch, self._source(source), target, None)
            except PatchError as error:
                if patch.required or not isinstance(error, NotFoundError):
                    raise CompositionError(f"{place}: {error}", patch.cause) from None
                self.note_skipped(patch, place, error)

    def patch_resource(self, patch: Patch, name: str, desired: Traced) -> None:
        source, target = RESOURCE_PATCHES[patch.type]
        if source != "resource":
            self._apply(patch, self._source(source), target, desired)
            return
        # Watch whether the resource exists. Until it does, the patch is not run, so even an invalid
        # path causes no failure.
        self._run.watched.add((name, ("kind",)))
        if observed := self._run.observed.get(name):
            self._run.watched.update((name, path) for path in patch.source_paths)
            source_object = self._composite._replace(traced=_with_provider_fields(observed, patch))
            self._apply(patch, source_object, target, None)

    def note_skipped(
        self, patch: Patch, place: str, error: PatchError, key: str | None = None
    ) -> None:
        message = f"{place} is skipped, as its optional source is missing ({error})"
        self._run.diagnostics.append(
            RunDiagnostic("note", "patch-skipped", message, patch.cause, key)
        )

    def finish_held(self, template: ResourceTemplate, start: int, desired: Traced) -> None:
        """Runs the remaining patches of a held resource. A failed patch writes an unknown value."""
        for patch in template.patches[start:]:
            try:
                self.patch_resource(patch, template.name, desired)
            except PatchError as error:
                lost = patch.required or not isinstance(error, NotFoundError)
                if lost and RESOURCE_PATCHES[patch.type][1] == "resource":
                    with suppress(PatchError):
                        patch.write(desired, tagged(patch.sources), self._run.budget, [], [])

    def _source(self, name: str) -> PatchSource:
        return self._composite if name == "composite" else self._environment

    def _apply(
        self, patch: Patch, source: PatchSource, target: str, desired: Traced | None
    ) -> None:
        run = self._run
        if target == "resource" and desired is not None:
            try:
                patch.apply(source, desired, run.budget)
            except NotFoundError:
                _record_skip(patch, desired)
                raise
        elif target == "composite":
            patch.apply(source, run.composite, run.budget)
        else:
            patch.apply(source, self._environment.traced, run.budget)
            self._environment = self._environment._replace(integers=True)


def _with_provider_fields(observed: Traced, patch: Patch) -> Traced:
    """Gives a resource that is yet to be created an unknown value for a missing forProvider field.

    The provider may fill the field in, from a reference or a default.
    """
    status = observed.body.get("status")
    for path in patch.source_paths if is_unknown(status) else ():
        if path[:2] == ("spec", "forProvider") and is_managed(observed.body):
            try:
                fieldpath.read(observed.body, path)
            except NotFoundError:
                observed = observed.copy()
                fieldpath.write(observed.body, path, tagged(status, *path))
    return observed


def _record_skip(patch: Patch, desired: Traced) -> None:
    """Records the skipped patch, to explain a field that is dropped or falls back to the base."""
    with suppress(PatchError):
        desired.record_skip(patch.target_path, lambda _: (patch.cause,))
