"""Find what a function makes from secrets, by calling it again with other secrets."""

import re
from collections.abc import Iterator, Set
from typing import Final

from diffs.expand.crossplane.patching import fieldpath
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate.unknown import PATTERN, is_unknown
from diffs.model.paths import Path, get_at, leaves
from diffs.model.values import ABSENT, Json, Object, as_map, clone
from diffs.secrets.scrambling import scrambled

_KEPT: Final = re.compile(f"({PATTERN.pattern})")
_WORD: Final = re.compile(r"[^\W_]+")
# Keys that a response has although neither the source nor the request names them.
_STRUCTURE: Final = "resource ready connectionDetails"
_IDENTITY: Final = (("apiVersion",), ("kind",))


class RequestSecrets:
    def __init__(self, request: Traced, source_words: Set[str]) -> None:
        self._request, self._source_words = request.body, source_words
        found = (leaves(get_at(request.body, path), path) for path in request.sensitive)
        self._secrets = {
            path: value
            for listed in found
            for path, value in listed
            if type(value) in (str, int, float) and value != "" and not is_unknown(value)
        }
        self._public: set[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def other_request(self) -> Object:
        request: Object = clone(self._request)
        for path, value in self._secrets.items():
            other = scrambled(value, _KEPT) if isinstance(value, str) else value + 1
            fieldpath.write(request, path, other)
        return request

    def made_in(self, body: Json, other: Json) -> Iterator[Path]:
        """Yield the fields that differ in `other`, which was made from the other secrets.

        Where that has no counterpart, only a field of public words is taken to be safe.
        """
        if body == other:
            return
        for path, value in leaves(body):
            counterpart = get_at(other, path)
            is_data = type(value) in (str, int, float) and path not in _IDENTITY
            is_safe = counterpart == value or (counterpart is ABSENT and self._is_public(value))
            if is_data and not is_safe and not is_unknown(value):
                yield path

    def made_keys(self, body: Json, other: Json) -> Iterator[str]:
        """Yield the keys that the other secrets do not give. No path can hide those."""
        if body == other:
            return
        if isinstance(body, list):
            for index, item in enumerate(body):
                yield from self.made_keys(item, get_at(other, (index,)))
        for key, child in as_map(body).items():
            counterpart = get_at(other, (key,))
            if counterpart is ABSENT and not self._is_public(key):
                yield key
            yield from self.made_keys(child, counterpart)

    def _is_public(self, value: Json) -> bool:
        if self._public is None:
            texts = (f"{p} {'' if p in self._secrets else v}" for p, v in leaves(self._request))
            self._public = set(_WORD.findall(" ".join([*self._source_words, *texts, _STRUCTURE])))
        text = PATTERN.sub("", str(value))
        is_copy = any(str(secret) in text for secret in self._secrets.values())
        return not is_copy and self._public.issuperset(_WORD.findall(text))
