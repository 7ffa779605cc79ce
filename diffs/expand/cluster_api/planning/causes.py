"""Traces a changed field of a generated object back to the edit that caused the change.

A field depends on many inputs. The causes are the inputs that differ from the baseline.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from diffs.expand.cluster_api.api.conversion import hub_path_of, moved_path, path_in
from diffs.expand.cluster_api.api.fields import version_of
from diffs.expand.cluster_api.api.moves import CONTROL_PLANE_CONTRACT
from diffs.expand.cluster_api.api.names import CLONED_FROM_NAME
from diffs.expand.cluster_api.topology.blueprint import Blueprint
from diffs.expand.cluster_api.topology.desired import Derived
from diffs.expand.cluster_api.topology.inputs import TOPOLOGY, Input, Part, Role, differs, named
from diffs.expand.cluster_api.topology.patches import Operation, PatchedField
from diffs.expand.cluster_api.topology.settings import SETTINGS
from diffs.expand.cluster_api.topology.variables import VARIABLES, overrides_path
from diffs.model.baseline import Store
from diffs.model.paths import (
    Key,
    Path,
    Step,
    describe,
    get_at,
    leaves,
    locate,
    overlaps,
    starts_with,
)
from diffs.model.provenance import Cause, first_changed_line
from diffs.model.values import ABSENT, Json, Object

_VERSION_FIELDS = (("spec", "version"), ("spec", "template", "spec", "version"))


@dataclass
class Causes:
    """Explains the fields of one object. `before` is the object from the old inputs, if known."""

    old: Blueprint | None
    new: Blueprint
    role: Role
    part: Part
    before: Derived | None
    after: Derived
    # The base revision, whose files explain what the edit removed.
    base: Store | None

    def of(self, path: Path, shown: Object) -> tuple[Cause, ...]:
        """List the causes of the field at `path`, which is a path in the API version of `shown`."""
        hub_path = hub_path_of(shown, path)
        causes = list(self._from_topology(hub_path)) or list(
            self._from_template(path, version_of(shown))
        )
        return tuple(dict.fromkeys(causes))

    def _from_topology(self, path: Path) -> Iterator[Cause]:
        if self.part == "healthCheck":
            yield from self._setting(("healthCheck", *path[1:]))
        if self.part != "main" or self.role.family == "cluster":
            return
        if self.role.family == "controlPlane" and self.new.old_contract:
            path = moved_path(path, CONTROL_PLANE_CONTRACT, up=True)
        if path in _VERSION_FIELDS:
            yield self._version()
        for setting in SETTINGS[self.role.family]:
            if overlaps(path, setting.target):
                yield from self._setting((*setting.source, *path[len(setting.target) :]))
        if "metadata" in path[:3]:
            yield from self._setting(path[path.index("metadata") :])

    def _version(self) -> Cause:
        cluster = self.new.cluster
        if self.old is None or self.old.cluster.version != cluster.version:
            return cluster.cause((*TOPOLOGY, "version"), source="spec.topology.version")
        return cluster.cause(cluster.sections[self.role].path, source="the pending upgrade")

    def _setting(self, path: Path) -> Iterator[Cause]:
        """Yield the edit to a field that the topology or its class sets, if either was edited."""
        old = self.old if self.old and self.role in self.old.cluster.sections else None
        entry, definition = self.new.cluster.sections[self.role], self.new.class_section(self.role)
        old_entry = old.cluster.sections[self.role].spec if old else {}
        old_class = (
            old.cluster_class.sections.get(old.cluster.class_role(self.role)) if old else None
        )
        if differs(old_entry, entry.spec, path):
            where = (*entry.path, *path)
            cause = self._written(self.new.cluster, old.cluster if old else None, where)
            yield replace(cause, source=describe(where))
        elif differs(old_class.spec if old_class else {}, definition.spec, path):
            where = (*definition.path, *path)
            cause = self._written(self.new.cluster_class, old.cluster_class if old else None, where)
            yield replace(cause, source=describe(where))
            yield from self._move()

    def _written(self, new: Input, old: Input | None, path: Path) -> Cause:
        """Find the line of a field, or its line in the base if the edit removed the field."""
        return (None if new.is_written(path) else self._in_base(old, path)) or new.cause(path)

    def _in_base(self, old: Input | None, path: Path) -> Cause | None:
        manifest = self.base.get(old.address) if self.base and old else None
        if manifest is None or not (written := Input(manifest.body, manifest)).is_written(path):
            return None
        return replace(written.cause(path), old_version=True)

    def _move(self) -> Iterator[Cause]:
        """Yield a cause if the Cluster changed its class, or the group its worker class."""
        cluster = self.new.cluster
        if self.old is None or self.role not in self.old.cluster.sections:
            return
        if self.old.cluster.class_address != cluster.class_address:
            yield cluster.cause((*TOPOLOGY, "classRef", "name"), source="the Cluster's class")
        if self.old.cluster.class_role(self.role) != cluster.class_role(self.role):
            yield cluster.cause(
                (*cluster.sections[self.role].path, "class"), source="the worker class"
            )

    def _from_template(self, path: Path, version: str) -> Iterator[Cause]:
        if self.after.template is None:
            return
        if CLONED_FROM_NAME in path:
            yield from self._repointing()
            return
        sides = [_Side(d, path, version) for d in (self.after, self.before) if d is not None]
        edits = [cause for side in sides for write in side.writes for cause in self._edits(write)]
        new, old = sides[0], sides[-1]
        overwritten = all(side.covered for side in sides if side.exists)
        template = self.after.template.cause(new.path)
        old_template = self.before.template if self.before else None
        manifest = (
            self.base.get(old_template.source.address) if self.base and old_template else None
        )
        if old_template and manifest and new.unpatched is ABSENT and old.unpatched is not ABSENT:
            went = replace(old_template, source=manifest).cause(old.path)
            template = replace(went, old_version=True)
        if not overwritten and (new is old or differs([old.unpatched], [new.unpatched], (0,))):
            edits += [template, *self._repointing()]
        # If no input was edited, the stored object has drifted, so name what sets the field.
        yield from edits or [self._patch(write.operation) for write in new.writes] or [template]

    def _repointing(self) -> Iterator[Cause]:
        before, after = self.before and self.before.template, self.after.template
        if before and after and before.source.address != after.source.address:
            layout = self.new.cluster_class
            reference = layout.references[self.new.cluster.class_role(self.role)][self.part]
            swap = f"{after.source.name} in place of {before.source.name}"
            yield layout.cause((*reference.path, "name"), source=swap)
            yield from self._move()

    def _edits(self, write: PatchedField) -> Iterator[Cause]:
        operation = write.operation
        old_data = self.before.data if self.before else {}
        reads = {(key,) for key in old_data | self.after.data} if () in write.reads else write.reads
        changed = [
            read for read in sorted(reads, key=str) if differs(old_data, self.after.data, read)
        ]
        for read in changed:
            yield self._variable(read, operation.patch)
        layouts = [blueprint.cluster_class for blueprint in (self.old, self.new) if blueprint]
        if len(layouts) < 2 or not all(layout.has_operation(operation) for layout in layouts):
            yield self._patch(operation)
            yield from self._move()
        elif not changed:
            yield from self._move()

    def _patch(self, operation: Operation) -> Cause:
        """Find the edited line of an operation, in the base if the operation was removed."""
        layout = self.new.cluster_class
        old = self.old.cluster_class.body if self.old else None
        own, patch, definition = operation.path, operation.path[:3], operation.path[:5]
        places = (own, (*patch, "enabledIf"), (*definition, "selector"))
        where = next((path for path in places if differs(old, layout.body, path)), own)
        old_layout = self.old.cluster_class if self.old else None
        if self._is_removed(operation) and (went := self._in_base(old_layout, own)):
            return replace(went, patch=operation.patch)
        before, after = get_at(old, where), get_at(layout.body, where)
        if before is not ABSENT and after is not ABSENT:
            where += next((path for path, _ in leaves(after) if differs(before, after, path)), ())
        line = first_changed_line(get_at(old, where), get_at(layout.body, where))
        cause = (
            self._written(layout, old_layout, where)
            if line is None
            else layout.cause(where, line=line)
        )
        return replace(cause, patch=operation.patch)

    def _is_removed(self, operation: Operation) -> bool:
        """Tell a removed operation from an edited one, which still writes to the same path."""
        if self.old is None or self.new.cluster_class.has_operation(operation):
            return False
        target = operation.patch, operation.spec.get("path")
        before, after = (
            sum((other.patch, other.spec.get("path")) == target for other in layout.operations)
            for layout in (self.old.cluster_class, self.new.cluster_class)
        )
        return after < before

    def _variable(self, read: Path, patch: str) -> Cause:
        cluster, name = self.new.cluster, describe(read)
        if read[0] == "builtin":
            return cluster.cause(self._builtin_source(read), patch=patch, variable=name)
        override = (*overrides_path(cluster, self.role), named(read[0]))
        old = self.old.cluster if self.old else None
        had_override = old is not None and get_at(old.body, override) is not ABSENT
        for item in (override, (*VARIABLES, named(read[0]))):
            is_set = cluster.is_written(item) or self._in_base(old, item)
            if is_set or (item is override and had_override):
                cause = self._written(cluster, old, (*item, "value", *read[1:]))
                return replace(cause, patch=patch, variable=name)
        default = ("spec", "variables", named(read[0]), "schema", "openAPIV3Schema", "default")
        if get_at(self.after.data, read[:1]) is ABSENT:
            return cluster.cause(VARIABLES, patch=patch, variable=name)
        return self.new.cluster_class.cause(default, patch, name, "its default")

    def _builtin_source(self, read: Path) -> Path:
        if "version" in read:
            return (*TOPOLOGY, "version")
        if read[1:2] != ("cluster",):
            return (*self.new.cluster.sections[self.role].path, *read[2:])
        if "network" in read:
            return ("spec", "clusterNetwork", *read[3:])
        return read[2:] if "metadata" in read else (*TOPOLOGY, "classRef")


class _Side:
    """Locates one field in the old or the new template, with the patch operations that wrote it."""

    def __init__(self, derived: Derived, path: Path, version: str) -> None:
        path = path_in(derived.body, path, version)
        patched = derived.patched.template if derived.patched else {}
        self.path = _by_name(patched, path if derived.is_clone else ("spec", "template", *path))
        self.unpatched = get_at(derived.template.body if derived.template else {}, self.path)
        found = locate(patched, self.path)
        self.exists = len(found) == len(self.path)
        self.covered = False
        self.writes: list[PatchedField] = []
        for write in reversed(derived.patched.writes if derived.patched else ()):
            covers = starts_with(found if self.exists else self.path, write.path)
            if covers or (self.exists and starts_with(write.path, found)):
                self.writes.append(write)
            if covers:
                self.covered = True
                break


def _by_name(body: Json, path: Path) -> Path:
    """Adapt the path of a kubeadm argument: a list item in v1beta2, but a map entry in v1beta1."""
    steps: list[Step] = []
    for step in path:
        if isinstance(step, Key) and isinstance(get_at(body, tuple(steps)), dict):
            return (*steps, str(step.fields[0][1]))
        steps.append(step)
    return path
