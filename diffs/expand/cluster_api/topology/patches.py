"""Applies a ClusterClass's inline patches to a copy of a template."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from diffs.expand.cluster_api.api.conversion import moves_of
from diffs.expand.cluster_api.api.fields import maps, text
from diffs.expand.cluster_api.topology.implied import add_implied_maps
from diffs.expand.cluster_api.topology.inputs import ClassLayout, ReconcileError, Role, named
from diffs.expand.cluster_api.topology.rendering import RenderedValue, Renderer
from diffs.gotemplate import TemplateError
from diffs.model.errors import InputError
from diffs.model.json_patch import JsonPatchError, apply_operation
from diffs.model.paths import Path, get_at, starts_with
from diffs.model.values import (
    ABSENT,
    Json,
    Object,
    as_list,
    as_map,
    canonical,
    clone,
    dig,
)

# The API server accepts no larger request.
_MAX_WRITTEN = 3 * 1024 * 1024
_VARIABLE_STEP = re.compile(r"\[(\d{1,9})\]|([^.\[]+)")


@dataclass(frozen=True, eq=False)
class Operation:
    patch: str
    enabled_if: str
    selector: Object
    spec: Object
    # The path of the operation in its ClusterClass.
    path: Path

    @cached_property
    def identity(self) -> bytes:
        return canonical([self.patch, self.enabled_if, self.selector, self.spec])

    def selects(self, role: Role, template: Object) -> bool:
        """Tell whether the selector matches a template. A worker's `role` names its class."""
        if any(self.selector.get(key) != template.get(key) for key in ("apiVersion", "kind")):
            return False
        wanted = as_map(self.selector.get("matchResources"))
        if role.name is None:
            key = "infrastructureCluster" if role.family == "cluster" else "controlPlane"
            return wanted.get(key) is True
        patterns = as_list(dig(wanted, f"{role.family}Class", "names"))
        return any(matches_name(str(pattern), role.name) for pattern in patterns)


class PatchedField(NamedTuple):
    """A field that an operation set or removed, and the variables that the operation read."""

    path: Path
    operation: Operation
    reads: frozenset[Path]


@dataclass
class Patched:
    template: Object
    writes: list[PatchedField] = field(default_factory=list)
    # Patches whose output differs from run to run, each with the reason.
    unstable: dict[str, str] = field(default_factory=dict)
    unordered: set[str] = field(default_factory=set)
    # Operations that only work if the provider defaults a field that the template lacks.
    presumed: list[Operation] = field(default_factory=list)


def matches_name(pattern: str, name: str) -> bool:
    return (
        pattern == name
        or (pattern.startswith("*") and name.endswith(pattern[1:]))
        or (pattern.endswith("*") and name.startswith(pattern[:-1]))
    )


def operations_of(layout: ClassLayout) -> Iterator[Operation]:
    for patch in maps(layout.spec, "patches"):
        name, enabled_if = text(patch, "name"), text(patch, "enabledIf")
        for number, definition in enumerate(maps(patch, "definitions")):
            selector = as_map(definition.get("selector"))
            for index, spec in enumerate(maps(definition, "jsonPatches")):
                path = ("spec", "patches", named(name), "definitions", number, "jsonPatches", index)
                yield Operation(name, enabled_if, selector, spec, path)


def variable_path(expression: str) -> Path:
    """Parse a `valueFrom.variable` such as `a.b[0].c` into a path."""
    return tuple(int(index) if index else key for index, key in _VARIABLE_STEP.findall(expression))


def apply_patches(
    layout: ClassLayout,
    operations: list[Operation],
    template: Object,
    data: Object,
    renderer: Renderer,
    is_proven: Callable[[Operation], bool],
) -> Patched:
    """Run the operations that select this template, in order. `data` holds the variables.

    `is_proven` says whether an operation is known to work on the real template.
    """
    run = _Run(Patched(clone(template) if operations else template), data, renderer)
    for operation in operations:
        try:
            run.apply(operation, is_proven)
        except (TemplateError, JsonPatchError, InputError) as error:
            cause = f"its output is {error.cause}" if isinstance(error, InputError) else error
            message = f"patch {operation.patch} fails on the {template['kind']}: {cause}"
            where = layout.cause(operation.path, patch=operation.patch)
            raise ReconcileError("patch-failed", message, where) from None
    return run.result


class _Run:
    def __init__(self, result: Patched, data: Object, renderer: Renderer) -> None:
        self._renderer = renderer
        self.result = result
        self._data = data
        self._written = 0
        self._conditions: dict[str, tuple[bool, frozenset[Path]]] = {"": (True, frozenset())}

    def apply(self, operation: Operation, is_proven: Callable[[Operation], bool]) -> None:
        enabled, condition_reads = self._is_enabled(operation)
        if not enabled:
            return
        value, reads = self._value(operation)
        self._written += len(canonical(value))
        if self._written > _MAX_WRITTEN:
            raise JsonPatchError("the patches write more than an API server accepts")
        template, writes = self.result.template, self.result.writes
        step = {"op": operation.spec.get("op"), "path": operation.spec.get("path"), "value": value}
        try:
            path = apply_operation(template, step)
        except JsonPatchError:
            presumed = moves_of(template) is None and is_proven(operation)
            if not add_implied_maps(template, text(step, "path"), presumed):
                raise
            self.result.presumed += [operation] if presumed else []
            path = apply_operation(template, step)
        if path[-1] == 0:
            writes[:] = [_shifted(write, path[:-1]) for write in writes]
        writes.append(PatchedField(path, operation, reads | condition_reads))

    def _is_enabled(self, operation: Operation) -> tuple[bool, frozenset[Path]]:
        source = operation.enabled_if
        if source not in self._conditions:
            rendered, value = self._render(operation, source)
            self._conditions[source] = value is True, rendered.reads
        return self._conditions[source]

    def _value(self, operation: Operation) -> tuple[Json, frozenset[Path]]:
        spec = operation.spec
        if spec.get("op") == "remove":
            return None, frozenset()
        if expression := text(spec, "valueFrom", "variable"):
            path = variable_path(expression)
            if (value := get_at(self._data, path)) is ABSENT:
                raise JsonPatchError(f"variable {expression} is not set")
            return value, frozenset({path})
        if source := text(spec, "valueFrom", "template"):
            rendered, value = self._render(operation, source)
            return value, rendered.reads
        return spec.get("value"), frozenset()

    def _render(self, operation: Operation, source: str) -> RenderedValue:
        output = self._renderer.render(source, self._data)
        rendered = output.rendered
        if rendered.random:
            calls = ", ".join(sorted(rendered.random))
            reason = (
                f"calls {calls}, so every reconcile may give another value and replace machines"
            )
            self.result.unstable[operation.patch] = reason
        elif rendered.guessed:
            self.result.unstable[operation.patch] = "branches on a value that is not known yet"
        if rendered.unordered:
            self.result.unordered.add(operation.patch)
        return output


def _shifted(write: PatchedField, items: Path) -> PatchedField:
    """Update an earlier write's index after an item was prepended to the list at `items`."""
    depth = len(items)
    index = write.path[depth] if len(write.path) > depth else None
    if isinstance(index, int) and starts_with(write.path, items):
        return write._replace(path=(*items, index + 1, *write.path[depth + 1 :]))
    return write
