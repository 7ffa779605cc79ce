"""Compare manifests in which some values are known only after apply, or are encrypted.

No schema or API server sees such a value. The stored value stands in for it, or else a guess of
the right type. The outcome then gets the original text back.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Final

import orjson

from diffs.compare.pairing import pair_items
from diffs.merge.fields.shape import DEDUCED, LIST, MAP, Shape
from diffs.merge.helper import PatchHelperFactory, PatchOptions
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.outcome import Notice, Outcome
from diffs.model.paths import Path, Step, describe, get_at, leaves
from diffs.model.values import (
    ABSENT,
    STAYS_IF_STORED,
    UNKNOWN,
    UNKNOWN_PATTERN,
    Json,
    Object,
    as_list,
    as_map,
    clone,
)
from diffs.model.wording import some_of

# Valid as a port and as a node port, and unlikely to be written by anyone.
_FIRST_NUMBER: Final = 32701
_NUMBERS: Final = 64
_STAYS: Final = f"{UNKNOWN[:-1]} {STAYS_IF_STORED}"
_NUMERIC: Final = frozenset({"integer", "int32", "number", "int-or-string"})
_GUESSES: Final[dict[str, Json]] = {
    "boolean": True,
    "byte": "eHh4",
    "quantity": "1",
    "resource-amount": "1",
    "time": "2000-01-01T00:00:00Z",
    "micro-time": "2000-01-01T00:00:00Z",
    MAP: {},
    LIST: [],
}


class UnknownValues:
    """The unknown values of one object. `pattern` finds them, whole or inside longer text."""

    def __init__(self, pattern: re.Pattern[str], shape: Callable[[], Shape]) -> None:
        self._pattern = pattern
        self._shape = shape
        self._guessed: list[Path] = []
        # What each guess stands for. The server copies some values into defaults.
        self._texts: dict[str, str] = {}
        self._numbers: set[int] = set()

    def are_in(self, value: Json) -> bool:
        dumped = b"" if value is ABSENT else orjson.dumps(value)
        if self._pattern is UNKNOWN_PATTERN and b"(" not in dumped:  # Far quicker than the search.
            return False
        return bool(self._pattern.search(dumped.decode()))

    def adopt(self, helpers: PatchHelperFactory, manifest: Object, options: PatchOptions) -> Object:
        """Work out what is stored once the manifest has been applied."""
        if not self.are_in(manifest):
            return helpers.adopt(manifest, options)
        manifest = self._as_data(manifest)
        filled = self._filled(manifest, None)
        return self._restored(helpers.adopt(filled, options), manifest, filled)

    def compare(
        self,
        helpers: PatchHelperFactory,
        stored: Object | None,
        manifest: Object,
        options: PatchOptions,
    ) -> Outcome:
        if not self.are_in([manifest, stored, options.previous]):
            return helpers(stored, manifest, options).outcome
        previous = options.previous and self._as_data(options.previous)
        manifest = self._resolved(self._as_data(manifest), previous, stored)
        original = stored and self._filled(stored, manifest)
        sent = self._filled(manifest, original)
        options = replace(options, guessed_paths=tuple(self._guessed))
        options = replace(options, previous=previous and self._filled(previous, original))
        outcome = helpers(original, sent, options).outcome
        # An edit to a value that has a stand-in would look as if it had no effect.
        notices = [n for n in outcome.notices if n.code != NO_EFFECT or n.severity != "note"]
        return replace(
            outcome,
            before=outcome.before and self._restored(outcome.before, stored, original),
            after=outcome.after and self._restored(outcome.after, manifest, sent),
            error=outcome.error and self._original_text(outcome.error),
            notices=(*notices, *self._not_compared(manifest, stored)),
        )

    def counterparts(self, manifest: Object | None, other: Object | None) -> Iterator[Path]:
        """Find the fields of `other` that hold the values which are unknown in the manifest."""
        manifest = manifest and self._as_data(manifest)
        found = (self._counterpart(manifest, path, other) for path in self._paths(manifest))
        return (path for path in found if path and get_at(other, path) is not ABSENT)

    def counterpart(self, manifest: Object, path: Path, other: Object | None) -> Path | None:
        """Find the field of `other` that stands where `path` does in the manifest."""
        found = self._counterpart(manifest, path, other)
        return found if found and get_at(other, found) is not ABSENT else None

    def _paths(self, body: Json) -> list[Path]:
        found = leaves(body)
        return [p for p, leaf in found if isinstance(leaf, str) and self._pattern.search(leaf)]

    def _as_data(self, body: Object) -> Object:
        """Move a Secret's unknown stringData to data, where the server would hide it in base64."""
        texts = as_map(body.get("stringData")) if body.get("kind") == "Secret" else {}
        moved = {key: text for key, text in texts.items() if self.are_in(text)}
        if not moved:
            return body
        body = body | {"data": as_map(body.get("data")) | moved}
        del body["stringData"]
        rest = {key: text for key, text in texts.items() if key not in moved}
        return body | {"stringData": rest} if rest else body

    def _resolved(self, manifest: Object, previous: Object | None, stored: Object | None) -> Object:
        """Take the stored value for each unknown value that the edit has left alone."""
        resolved = clone(manifest)
        for path in self._paths(manifest):
            text = get_at(manifest, path)
            is_unedited = self._value_in(previous, manifest, path) == text
            is_unedited |= previous is None and text.startswith(_STAYS)
            if is_unedited and (value := self._known_in(stored, manifest, path)) is not ABSENT:
                _put(resolved, path, value)
        return resolved

    def _filled(self, body: Object, other: Object | None) -> Object:
        """Replace each unknown value by its counterpart in `other`, or else by a guess."""
        filled = clone(body)
        for path in self._paths(body):
            value = self._known_in(other, body, path)
            if value is ABSENT:
                self._guessed.append(path)
                value = self._guess(path, get_at(body, path))
            _put(filled, path, value)
        if self.are_in(filled):  # Only keys are left.
            self._guessed += [path[:-1] for path, _ in leaves(filled) if self.are_in(path)]
            filled = _rewritten(filled, self._guessed_text)
        return filled

    def _guess(self, path: Path, text: str) -> Json:
        shape = self._shape()
        for step in path:
            shape = shape.child(step) if isinstance(step, str) else shape.element or DEDUCED
        if shape.type not in _NUMERIC:
            return (
                clone(_GUESSES[shape.type]) if shape.type in _GUESSES else self._guessed_text(text)
            )
        # The items of a list of ports must differ.
        index = next((step for step in reversed(path) if isinstance(step, int)), 0)
        self._numbers.add(number := _FIRST_NUMBER + index % _NUMBERS)
        return number

    def _guessed_text(self, value: Json) -> Json:
        def word(match: re.Match[str]) -> str:
            guess = f"x{hashlib.blake2b(match[0].encode(), digest_size=4).hexdigest()}"
            self._texts[guess] = match[0]
            return guess

        return self._pattern.sub(word, value) if isinstance(value, str) else value

    def _restored(self, result: Object, body: Object | None, filled: Object | None) -> Object:
        """Put the unknown values of `body` back into the result of applying `filled`."""
        numbers = self._numbers - {leaf for _, leaf in leaves(body) if type(leaf) is int}

        def original(value: Json) -> Json:
            if isinstance(value, str):
                return self._original_text(value)
            return UNKNOWN if type(value) is int and value in numbers else value

        restored: Object = _rewritten(result, original)
        for path in self._paths(body):
            if place := self._counterpart(filled, tuple(map(self._guessed_text, path)), result):
                _put(restored, tuple(map(self._original_key, place)), get_at(body, path))
        return restored

    def _original_key(self, step: Step) -> Step:
        return self._original_text(step) if isinstance(step, str) else step

    def _original_text(self, text: str) -> str:
        for guess, original in self._texts.items():
            text = text.replace(guess, original)
        return text

    def _not_compared(self, manifest: Object, stored: Object | None) -> Iterator[Notice]:
        paths = self._paths(manifest)
        names = [describe(p) for p in paths if self._known_in(stored, manifest, p) is not ABSENT]
        if names:
            message = (
                f"The new value of {some_of(names)} cannot be known before the apply. It is shown "
                "as a change, but may equal the stored value."
            )
            yield Notice("note", "not-compared", message)

    def _known_in(self, other: Object | None, body: Object, path: Path) -> Json:
        value = self._value_in(other, body, path)
        return ABSENT if self.are_in(value) else value

    def _value_in(self, other: Object | None, body: Object, path: Path) -> Json:
        place = self._counterpart(body, path, other)
        return ABSENT if place is None else get_at(other, place)

    def _counterpart(self, body: Json, path: Path, other: Json) -> Path | None:
        """Translate a path in `body` to `other`, whose lists may be in another order."""
        found: list[Step] = []
        for step in path:
            place = self._item(body, step, as_list(other)) if isinstance(step, int) else step
            if place is None:
                return None
            found.append(place)
            body, other = get_at(body, (step,)), get_at(other, (place,))
        return tuple(found)

    def _item(self, items: list[Json], index: int, others: list[Json]) -> int | None:
        pairs = pair_items(others, items)
        matched = {pair.after: pair.before for pair in pairs}
        if index not in matched:  # Equal items that keep their order have no pair.
            listed = {pair.before for pair in pairs}
            equal = [position for position in range(len(others)) if position not in listed]
            return equal[sum(position not in matched for position in range(index))]
        # An item whose key is unknown matches nothing, so such items pair with the rest in order.
        keyless = (p.after for p in pairs if p.before is None and self._pattern.search(str(p.step)))
        spare = (pair.before for pair in pairs if pair.after is None)
        return (matched | dict(zip(keyless, spare, strict=False)))[index]


def untagged(value: Json) -> Json:
    return _rewritten(value, lambda v: UNKNOWN_PATTERN.sub(UNKNOWN, v) if type(v) is str else v)


def _put(body: Json, path: Path, value: Json) -> None:
    for step in path[:-1]:
        if isinstance(step, str) and not isinstance(body.get(step), dict | list):
            body[step] = {}
        body = body[step]
    body[path[-1]] = value


def _rewritten(value: Json, rewrite: Callable[[Json], Json]) -> Json:
    """Copy a value, passing each key and scalar through `rewrite`."""
    if isinstance(value, dict):
        return {rewrite(key): _rewritten(child, rewrite) for key, child in value.items()}
    if isinstance(value, list):
        return [_rewritten(item, rewrite) for item in value]
    return rewrite(value)
