"""Finds the lines behind a changed field, in the submitted object or in its old version."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Final

from diffs.model.change import FieldChange
from diffs.model.paths import Key, Locator, Member, Path, Step
from diffs.model.provenance import Cause, UnpatchedExplainer, first_changed_line, in_old_version
from diffs.model.resource import Resource
from diffs.model.values import ABSENT, Json

_ENTRY_INDEX: Final = re.compile(r"\[\d+\]")


class FieldCauses:
    """Explains the changed fields of one object. `previous` is the object in the base revision."""

    def __init__(self, resource: Resource, previous: Resource | None) -> None:
        self._new = _Version(resource, previous)
        self._old = _Version(previous, resource) if previous else None

    def of(self, field: FieldChange) -> tuple[Cause, ...]:
        """List the causes of a field change, most direct first."""
        new, old = self._new, self._old
        path, old_path = field.path, _with_old_indexes(field)
        if field.op == "move":
            return new.explain(path)
        if field.op == "remove" or not new.has(path):
            return self._of_removed(field, old_path)
        line = first_changed_line(field.before, field.after)
        is_verbatim = line is not None and new.get(path) == field.after
        causes = new.explain(path, line) if is_verbatim else new.explain(path)
        if old is None:
            return causes
        if is_verbatim and old.has(old_path) and _only_lost_lines(field.before, field.after):
            lost = first_changed_line(field.after, field.before)
            return in_old_version(old.explain(old_path, lost))
        if old.is_unpatched:  # Finding a line means parsing the old file again.
            return causes
        if field.op == "add" or not old.has(old_path):
            return (*in_old_version(old.removers(path, new.get(path))), *causes)
        # When a patch goes, the value that it hid shows again, from a line that nobody edited.
        old_causes = old.explain(old_path)[:1]
        if old.sources(old_causes) - new.sources(causes) - {None}:
            return (*in_old_version(old_causes), *causes)
        return causes

    def _of_removed(self, field: FieldChange, old_path: Path) -> tuple[Cause, ...]:
        """Explain a field that the object no longer sets. It goes, or gets its default back."""
        new, old, path = self._new, self._old, field.path
        if removers := new.removers(path, old.get(old_path) if old else field.before):
            return removers
        parent = new.explain(path[:-1])
        if old is None or not old.has(old_path):
            return parent
        went = old.explain(old_path)[:1]
        # A patch can also remove a field by replacing the whole list or map around it.
        if new.sources(parent[:1]) - old.sources(old.explain(old_path[:-1])) - {None}:
            return (*parent[:1], *in_old_version(went))
        return in_old_version(went)


class _Version:
    """The old or the new manifest of an object."""

    def __init__(self, resource: Resource, other: Resource | None) -> None:
        self._resource, self._other = resource, other
        self._written = Locator(resource.body)
        self.is_unpatched = isinstance(resource.explainer, UnpatchedExplainer)

    def get(self, path: Path) -> Json:
        return self._written.get(self._as_written(path))

    def has(self, path: Path) -> bool:
        return self.get(path) is not ABSENT

    def explain(self, path: Path, line: int | None = None) -> tuple[Cause, ...]:
        """Say what set a field, or else its nearest parent. `line` is one of the field's text."""
        found = self._written.locate(self._as_written(path))
        return tuple(self._resource.explain(found if line is None else (*found, line)))

    def removers(self, path: Path, value: Json) -> tuple[Cause, ...]:
        """List the patches that removed `value` from `path` while the object was built."""
        *above, last = self._as_written(path)
        wanted = (*above, _by_value(value) if isinstance(last, int) else last)
        parent = self._written.locate(wanted)
        if len(parent) == len(wanted):
            return ()
        causes = tuple(self._resource.explain((*parent, wanted[len(parent)])))
        return () if causes == tuple(self._resource.explain(parent)) else causes

    def sources(self, causes: Sequence[Cause]) -> set[tuple[str, str] | None]:
        """Name the causes' files and patches alike in both versions. None is the object's file."""
        return {
            (
                (cause.file or "").removeprefix(self._folder),
                _ENTRY_INDEX.sub("", cause.patch or ""),
            )
            if cause.patch or cause.file != self._resource.origin.file
            else None
            for cause in causes
        }

    @cached_property
    def _folder(self) -> str:
        """The start of this version's file names that the other's lack, such as `old`."""
        own = (self._resource.origin.file or "").split("/")
        other = ((self._other and self._other.origin.file) or "").split("/")
        while own and other and own[-1] == other[-1]:
            del own[-1], other[-1]
        return "".join(f"{folder}/" for folder in own)

    def _as_written(self, path: Path) -> Path:
        """The API server moves a Secret's `stringData` into `data`."""
        if self._resource.kind != "Secret" or path[:1] != ("data",):
            return path
        return max(("stringData", *path[1:]), path, key=lambda p: len(self._written.locate(p)))


def _with_old_indexes(field: FieldChange) -> Path:
    """A field's path counts the items of a list without keys as the new version has them."""
    if field.before_at is None:
        return field.path
    steps = zip(field.path, field.before_at, strict=False)
    return tuple(old if isinstance(step, int) else step for step, old in steps)


def _by_value(item: Json) -> Step:
    """Name a list item by its content, since another item now has its index."""
    if isinstance(item, dict):
        return Key(tuple((k, v) for k, v in item.items() if not isinstance(v, dict | list)))
    return Member(None if item is ABSENT or isinstance(item, list) else item)


def _only_lost_lines(before: str, after: str) -> bool:
    remaining = iter(before.split("\n"))
    return all(line in remaining for line in after.split("\n"))
