"""Find what a chart made from secret values, by rendering it again with other secrets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Final

from diffs.helm.output import Rendered, differences, text_differences
from diffs.helm.stand_ins import UNKNOWN_INPUT
from diffs.helm.values import Stack, overridden
from diffs.model.paths import Path, get_at, leaves
from diffs.model.values import ABSENT, SENSITIVE, Json, Object
from diffs.secrets.find_in_fields import find_in_fields
from diffs.secrets.find_in_objects import named_secrets, secrets_in
from diffs.secrets.find_in_text import find_in_text
from diffs.secrets.scrambling import scrambled
from diffs.secrets.values import is_name

# A shorter text may turn up by chance, so it cannot be searched for. Its whole field is hidden.
_DISTINCTIVE: Final = 12
_SHORTEST_UNNAMED: Final = 6
_WORD: Final = re.compile(r"[^\W_]+")
_KEPT: Final = re.compile(rf"(\{{\{{.*?\}}\}}|{UNKNOWN_INPUT.pattern})")


class SecretValues:
    """`given` are the user's values. `public_text` is the rest of the chart."""

    def __init__(self, given: Stack, defaults: Stack, effective: Object, public_text: str) -> None:
        self._given, self._effective, self._public_text = given.merged, effective, public_text
        # By path: the secrets in the value, which may be only parts of it.
        self._found: dict[Path, list[str]] = {}
        fields = find_in_fields(effective)
        whole = {at for one in fields.secrets for at, _ in leaves(one.value, one.path)}
        for layer in (*defaults.layers, *given.layers):
            for path, value in leaves(layer.values) if layer.is_secret else ():
                whole |= {path} if get_at(effective, path) == value else set()
        for path in whole:
            self._add(path, [str(get_at(effective, path))])
        for parent, key, text in fields.texts:
            self._add((*parent, key), [text[start:end] for start, end in find_in_text(text)])
        # A chart's defaults are full of names of Secrets, so only the user's get the stricter test.
        names = {str(value) for path, value in leaves(given.merged) if _names_a_secret(path)}
        for path, value in named_secrets(given.merged):
            self._add(path, [] if value in names and is_name(value) else [str(value)])

    def __bool__(self) -> bool:
        return bool(self._found)

    def add_those_in(self, objects: Sequence[Rendered]) -> None:
        """Count a value of any name as secret once the chart has put it into a Secret."""
        used = secrets_in(one.body for one in objects) - {one.name for one in objects}
        for path, value in leaves(self._effective) if used else ():
            is_used = isinstance(value, str) and len(value) >= _SHORTEST_UNNAMED and value in used
            if is_used and (len(value) >= _DISTINCTIVE or not is_name(value)):
                self._add(path, [value])

    def has(self, path: Path) -> bool:
        return path in self._found

    def texts(self) -> set[str]:
        return {text for parts in self._found.values() for text in parts}

    def distinctive_texts(self) -> set[str]:
        """List the secrets that can be hidden wherever they appear, without blanking names."""
        return {text for text in self.texts() if not is_name(text)}

    def scrambled(self) -> Object:
        """Give the user's values with every secret changed, the defaults' too."""
        values = self._given
        for path, parts in self._found.items():
            value = get_at(self._effective, path)
            if isinstance(value, str):
                other: Json = _replaced(value, {part: _scrambled(part) for part in parts})
            else:
                other = type(value)(value + 1)
            values = overridden(values, self._effective, path, other)
        return values

    def made_in(self, one: Rendered, other: Rendered | None) -> Iterator[tuple[Path, list[str]]]:
        """Yield the fields made from a secret, each with its secret parts. No parts: all of it.

        `other` is the object as rendered with the scrambled values. Where that has no
        counterpart, only a field made of the chart's own words is taken to be safe.
        """
        for path, first, second in differences(one.body, other.body if other else ABSENT):
            if isinstance(first, str) and isinstance(second, str):
                yield path, self._parts(first, second)
            elif first is not ABSENT:
                is_paired = second is not ABSENT and not isinstance(first, dict | list)
                for at, leaf in leaves(first, path):
                    if type(leaf) in (str, int, float) and (is_paired or not self._is_public(leaf)):
                        yield at, []

    def without_secrets(self, message: str, other: str) -> str:
        """Blank helm's error. `other` is its error, if any, for the scrambled values."""
        if message == other:
            return message
        if other:
            pieces = text_differences(message, other)
            return "".join(a if a == b else SENSITIVE for a, b in pieces)
        message = _replaced(message, dict.fromkeys(self.texts(), "\0"))
        shown = _WORD.sub(lambda word: word[0] if self._is_public(word[0]) else "\0", message)
        return re.sub(r"\0(\W?\0)*", SENSITIVE, shown)

    def _add(self, path: Path, parts: Iterable[str]) -> None:
        changeable = [part for part in parts if _scrambled(part) != part]
        if changeable and type(get_at(self._effective, path)) not in (bool, dict, list, type(None)):
            self._found.setdefault(path, changeable)

    def _parts(self, first: str, second: str) -> list[str]:
        copies = {text: _scrambled(text) for text in self.texts() if text in first}
        if _replaced(first, copies) == second:
            parts = list(copies)
        else:
            parts = [one for one, other in text_differences(first, second) if one != other]
        lines = [line.strip() for line in first.split("\n")]
        found = []
        for part in parts:
            is_short = len(part) < _DISTINCTIVE
            found += [line for line in lines if part in line] or [part] if is_short else [part]
        return found if all(parts) and all(len(part) >= _DISTINCTIVE for part in found) else []

    def _is_public(self, value: Json) -> bool:
        text = str(value)
        is_copy = text in self.texts() or any(len(t) > 3 and t in text for t in self.texts())
        return not is_copy and self._public_words.issuperset(_WORD.findall(text))

    @cached_property
    def _public_words(self) -> set[str]:
        values = (f"{p} {'' if self.has(p) else v}" for p, v in leaves(self._effective))
        return set(_WORD.findall("\n".join([self._public_text, *values])))


def _names_a_secret(path: Path) -> bool:
    references = ("secretRef", "name"), ("secretKeyRef", "name"), ("secret", "secretName")
    return path[-2:] in references


def _replaced(text: str, replacements: dict[str, str]) -> str:
    if not replacements:
        return text
    longest_first = sorted(replacements, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), lambda m: replacements[m[0]], text)


def _scrambled(text: str) -> str:
    return scrambled(text, _KEPT)  # What `tpl` would run must still run.
