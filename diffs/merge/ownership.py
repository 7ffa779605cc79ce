"""Work out what an apply does to an object's fields and to their owners."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

from diffs.merge.fields.compare import Comparison, compare
from diffs.merge.fields.managed import Owner
from diffs.merge.fields.merge import merge
from diffs.merge.fields.prune import prune
from diffs.merge.fields.sets import FieldPath, FieldSet, field_set, model_path
from diffs.merge.fields.shape import Shape
from diffs.merge.helper import PatchOptions
from diffs.merge.intent import IDENTITY_PATHS, is_allowed
from diffs.model.change import Conflict
from diffs.model.paths import server_notation
from diffs.model.values import Object

# The server's name for whoever wrote an object before anyone applied it.
BEFORE_FIRST_APPLY: Final = "before-first-apply"
_NEVER_OWNED: Final[FieldSet] = {
    ("metadata",),
    ("metadata", "selfLink"),
    *(tuple(map(str, path)) for path in IDENTITY_PATHS),
}


def owned_fields(manifest: Object, shape: Shape) -> FieldSet:
    return field_set(manifest, shape) - _NEVER_OWNED


def in_scope(paths: FieldSet, options: PatchOptions) -> FieldSet:
    """Keep the paths that the options allow and do not ignore."""
    if options.allowed_paths is None and not options.ignored_paths:
        return paths
    return {path for path in paths if _is_in_scope(path, options)}


def _is_in_scope(path: FieldPath, options: PatchOptions) -> bool:
    if any(path[: len(ignored)] == ignored for ignored in options.ignored_paths):
        return False
    return options.allowed_paths is None or is_allowed(model_path(path), options.allowed_paths)


@dataclass
class Merger:
    """One forced apply of `intent` to `stored`, up to the point where defaults are added."""

    stored: Object
    owners: list[Owner]
    intent: Object
    shape: Shape
    options: PatchOptions
    # Fields that the manager takes over from others, and removes unless it applies them.
    inherited: FieldSet = field(default_factory=set)

    def __post_init__(self) -> None:
        self.applied = owned_fields(self.intent, self.shape)
        self.previous: FieldSet = set()
        self.others = []
        for owner in self.owners:
            if owner.is_applier(self.options.field_manager):
                self.previous |= owner.fields
            else:
                self.others.append(owner)
        self.merged: Object = merge(self.stored, self.intent, self.shape)
        ours = self.previous | self.inherited if self.inherited else self.previous
        if not ours <= self.applied:
            self.merged = prune(self.merged, self.shape, ours, self._still_owned())
            if self.options.takeover and self.options.takeover.client_side:
                # A patch keeps a map that the manifest has and leaves empty, so it gets defaults.
                self.merged = merge(self.merged, self.intent, self.shape)

    def _still_owned(self) -> FieldSet:
        unmentioned = self.previous - in_scope(self.previous, self.options)
        others = (owner.fields for owner in self.others)
        return self.applied.union(_NEVER_OWNED, unmentioned, *others)

    @cached_property
    def _changes(self) -> Comparison:
        return compare(self.stored, self.merged, self.shape)

    def conflicts(self, excused: FieldSet) -> tuple[Conflict, ...]:
        found = {
            (owner.manager, server_notation(model_path(path)))
            for owner in self.others
            for path in (owner.fields & self._changes.written) - excused
        }
        return tuple(Conflict(*conflict) for conflict in sorted(found))

    def owners_after(self) -> list[Owner]:
        ours = Owner.applier(self.options.field_manager, self.intent["apiVersion"], self.applied)
        return [ours] + [
            Owner(owner.record, owner.fields - self._changes.written - self._changes.removed)
            for owner in self.others
        ]
