"""Compare two versions of a release: find what each edited value changes, if anything."""

import dataclasses
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

from rapidfuzz import process

from diffs.helm.output import Rendered, differences, pair_objects
from diffs.helm.program import HelmFailedError
from diffs.helm.release import Release
from diffs.helm.values import Stack, overridden
from diffs.load.helm.values import with_value
from diffs.load.renderer import Rendering
from diffs.model.diagnostic import NO_EFFECT, Diagnostic, Severity
from diffs.model.errors import InputError
from diffs.model.paths import Path, describe, get_at
from diffs.model.provenance import Cause
from diffs.model.values import ABSENT, Json, Object, as_map, or_null, same
from diffs.model.wording import some_of

# How many more times helm may run, to tell apart the effects of several edits.
_MOST_RUNS: Final = 6
_MOST_CAUSES: Final = 3
_MOST_NAMED: Final = 10
_SHORTEST_MATCH: Final = 4
_SIMILAR: Final = 75
_SUGGESTION: Final = "; did you mean"

# An object of the new version, a path in it, and its new and old values there.
_Field = tuple[Rendered, Path, Json, Json]


@dataclass(frozen=True, eq=False)
class _Edit:
    path: Path
    old: Json
    new: Json
    cause: Cause
    # Whether the user's values were edited, and not the chart's defaults.
    is_given: bool


@dataclass(eq=False)
class ComparableRelease:
    """The Rendering of a release's objects."""

    release: Release
    # Several scopes can share a rendering, and a comparison runs Helm again.
    _compared: dict[Rendering, list[Diagnostic]] = dataclasses.field(default_factory=dict)

    @property
    def key(self) -> Hashable:
        return (
            self.release.settings.release,
            self.release.settings.namespace,
            self.release.chart.name,
        )

    def compare(self, old: Rendering) -> Iterable[Diagnostic]:
        assert isinstance(old, ComparableRelease)
        if old not in self._compared:
            self._compared[old] = _Comparison(self.release, old.release).diagnostics()
        return self._compared[old]


class _Comparison:
    def __init__(self, new: Release, old: Release) -> None:
        self._new, self._old = new, old
        self._runs_left = _MOST_RUNS
        self._changed = self._fields_unlike(old.first.objects)
        self._edited_files = {name for name, _ in new.copy.files.items() ^ old.copy.files.items()}
        self._edits = list(self._find_edits())

    def diagnostics(self) -> list[Diagnostic]:
        idle = list(self._attribute())
        found = [*map(self._no_effect, idle[:_MOST_NAMED]), *self._overridden()]
        is_changed = bool(self._changed)
        if is_changed:
            found += self._redrawn()
        unexplained = [edit for edit in idle if _SUGGESTION not in self._hint(edit)]
        is_silent = unexplained or (not is_changed and self._edited_files - {"values.yaml"})
        if is_silent and (absent := self._new.assumed_absent()):
            message = (
                f"The chart asks whether the cluster serves {some_of(absent)}, and was told no. If "
                "the cluster does, the edit may change more: use --live, or --api-versions."
            )
            found.append(
                Diagnostic("warning", "api-versions", message, None, self._new.chart.shown)
            )
        return found

    def _fields_unlike(self, others: Sequence[Rendered]) -> list[_Field]:
        fields: list[_Field] = []
        for one, other in pair_objects(self._new.first.objects, others):
            if one and other:
                fields += ((one, *found) for found in differences(one.body, other.body))
            elif lone := one or other:
                fields.append((lone, (), ABSENT, ABSENT))
        return fields

    def _find_edits(self) -> Iterator[_Edit]:
        new, old = self._new, self._old
        for path, after, before in _edited_values(new.effective, old.effective):
            is_given = not same(*(_at(side.given.merged, path) for side in (new, old)))
            layer = new.given.setter(path) if is_given else new.defaults.setter(path)
            earlier = old.given.setter(path) or old.defaults.setter(path)
            if layer:
                yield _Edit(path, before, after, layer.cause(path), is_given)
            elif earlier:
                cause = replace(earlier.cause(path), old_version=True)
                yield _Edit(path, before, after, cause, is_given)

    def _attribute(self) -> Iterator[_Edit]:
        """Give each changed field its edits, and yield the edits that change nothing."""
        is_same_chart = self._edited_files <= {"values.yaml"}
        only_values = is_same_chart and self._new.context == self._old.context
        unmatched = self._match_by_text() if self._edits[1:] or not only_values else self._edits
        if not self._edited_files <= {"values.yaml", "Chart.yaml"}:
            # A new version of a chart changes many defaults of features that are switched off.
            unmatched = [edit for edit in unmatched if edit.is_given]
        is_known = only_values and len(unmatched) == len(self._edits)
        if unmatched:
            yield from self._bisect(unmatched, self._changed if is_known else None)

    def _match_by_text(self) -> list[_Edit]:
        """Spare the runs for values that show in a changed field. Give the other edits."""
        texts = Counter(str(edit.new) for edit in self._edits)
        fields = [(field, repr(field[2]), repr(field[3])) for field in self._changed]
        unmatched = []
        for edit in self._edits:
            text = edit.new if isinstance(edit.new, str) and texts[edit.new] == 1 else ""
            is_distinct = len(text) >= _SHORTEST_MATCH and edit.old is not ABSENT
            found = [f for f, new, old in fields if is_distinct and text in new and text not in old]
            self._assign([edit], found)
            unmatched += [] if found else [edit]
        return unmatched

    def _bisect(self, edits: list[_Edit], fields: list[_Field] | None) -> Iterator[_Edit]:
        """Undo halves of the edits until each effect has one edit. `fields` differ without all."""
        fields = self._fields_without(edits) if fields is None else fields
        if fields == []:
            yield from () if self._acts_in_second_draw else edits
        elif edits[1:] and self._runs_left > 0:
            middle = len(edits) // 2
            first = self._fields_without(edits[:middle])
            yield from self._bisect(edits[:middle], first) if first is not None else ()
            yield from self._bisect(edits[middle:], fields if first == [] else None)
        elif fields and len(edits) <= _MOST_CAUSES:
            self._assign(edits, fields)

    def _fields_without(self, edits: Sequence[_Edit]) -> list[_Field] | None:
        """Render the new version without some edits. None: that cannot be done."""
        if self._runs_left <= 0:
            return None
        self._runs_left -= 1
        new = self._new
        values = new.given.merged
        for edit in edits:
            if edit.old is ABSENT and edit.is_given:
                values = _without(values, edit.path, self._old.given.merged)
            else:
                values = overridden(values, new.effective, edit.path, or_null(edit.old))
        try:
            objects = new.program.run(replace(new.first.run, values=values, validates=False))
        except (HelmFailedError, InputError):
            return None
        return self._fields_unlike(objects)

    @cached_property
    def _acts_in_second_draw(self) -> bool:
        """Say whether the edit shows only once `lookup` finds something."""
        new, old = ([r.body for r in side.built.resources] for side in (self._new, self._old))
        return not self._changed and not same(new, old)

    def _assign(self, edits: Sequence[_Edit], fields: Iterable[_Field]) -> None:
        for one, path, _, _ in fields:
            if member := self._new.members.get(one):
                member.explainer.edits += ((path, edit.cause) for edit in edits)

    def _no_effect(self, edit: _Edit) -> Diagnostic:
        cause, is_removed = edit.cause, edit.cause.old_version
        verb = "Removing" if is_removed else "Editing"
        message = f"{verb} the value {describe(edit.path)} changes no object."
        if not is_removed:
            message += self._hint(edit)
        is_suspect = not is_removed and (edit.is_given or edit.old is ABSENT)
        severity: Severity = "warning" if is_suspect else "note"
        return Diagnostic(severity, NO_EFFECT, message, None, cause.file, cause.line)

    def _hint(self, edit: _Edit) -> str:
        known = self._new.defaults.merged if edit.is_given else self._old.defaults.merged
        for depth, key in enumerate(edit.path):
            if isinstance(known, dict) and known and key not in known:
                like = process.extractOne(str(key), list(known), score_cutoff=_SIMILAR)
                advice = f"{_SUGGESTION} {like[0]}?" if like else "."
                return f" The chart's values have no {describe(edit.path[: depth + 1])}{advice}"
            known = get_at(known, (key,))
        return " The feature that reads it may be switched off."

    def _overridden(self) -> Iterator[Diagnostic]:
        """Name the edits to one layer that a stronger layer undoes."""
        new, old = self._new.given, self._old.given
        pairs = [(self._new.defaults.merged, self._old.defaults.merged, self._new.defaults)]
        pairs = pairs if self._edited_files <= {"values.yaml"} else []
        for layer, earlier in zip(new.layers, old.layers, strict=False):
            pairs.append((layer.values, earlier.values, Stack([layer])))
        for after, before, stack in pairs:
            for path, value, _ in _edited_values(after, before):
                own, winner = stack.setter(path), new.setter(path)
                is_undone = same(*(_at(side.merged, path) for side in (new, old)))
                if own and winner and winner is not own and is_undone and value is not ABSENT:
                    where, other = own.cause(path), replace(winner.cause(path), source=None)
                    message = f"Editing the value {describe(path)} has no effect: {other} wins."
                    yield Diagnostic("warning", NO_EFFECT, message, None, where.file, where.line)

    def _redrawn(self) -> Iterator[Diagnostic]:
        """Warn of what this upgrade changes only because the chart draws a new random value."""
        before = {member.resource.address: member for member in self._old.members.values()}
        for member in self._new.members.values():
            resource, earlier = member.resource, before.get(member.resource.address)
            kept = [p for p in member.redrawn if earlier and p in earlier.redrawn]
            if kept and "helm.sh/hook" not in resource.annotations:
                fields = some_of(list(map(describe, kept)))
                message = (
                    f"{resource.kind} {resource.name} gets a new {fields} on every upgrade, this "
                    "one too: the chart makes it from a random value, the time or the revision."
                )
                origin = resource.origin
                yield Diagnostic("warning", "redrawn", message, None, origin.file, origin.line)


def _at(values: Object, path: Path) -> list[Json]:
    """Wrap a value so that it can be compared as JSON. An absent one is null."""
    found = get_at(values, path)
    return [None] if found is ABSENT else [found, True]


def _edited_values(new: Json, old: Json, path: Path = ()) -> Iterator[tuple[Path, Json, Json]]:
    """Yield the values that differ. A list is one value, unless only a few of its fields differ."""
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        pairs = enumerate(zip(new, old, strict=True))
        inside = [edit for n, pair in pairs for edit in _edited_values(*pair, (*path, n))]
        yield from inside if len(inside) <= _MOST_CAUSES else [(path, new, old)]
        return
    is_new_map = isinstance(new, dict) and new and old is ABSENT
    if is_new_map or (isinstance(new, dict) and isinstance(old, dict)):
        for key in new | as_map(old):
            after, before = new.get(key, ABSENT), as_map(old).get(key, ABSENT)
            yield from _edited_values(after, before, (*path, key))
    elif new is ABSENT or old is ABSENT or not same(new, old):
        yield path, new, old


def _without(values: Json, path: Path, earlier: Json) -> Json:
    """Remove a value, and the maps that were added only to hold it."""
    if isinstance(path[0], int):
        item = _without(get_at(values, path[:1]), path[1:], get_at(earlier, path[:1]))
        return with_value(values, path[:1], item)
    key = str(path[0])
    rest = {name: value for name, value in values.items() if name != key}
    if path[1:] and isinstance(values.get(key), dict | list):
        inner = _without(values[key], path[1:], as_map(earlier).get(key))
        return rest | {key: inner} if inner or key in as_map(earlier) else rest
    return rest
