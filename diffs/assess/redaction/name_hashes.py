"""Hide the hash in a generated Secret's name.

It is an unsalted hash of the content, so anyone who reads it can test guesses at the values.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from typing import Any, Final

from diffs.model.values import Object, dig
from diffs.secrets.find_in_objects import find_secrets

_SUFFIX = re.compile(r"-([2456789bcdfghkmt]{10})(?![a-z0-9])")
_SUFFIX_LENGTH: Final = 11
_LONGEST_NAME: Final = 253


def stem_of(name: str) -> str | None:
    """The name without its hash, if it ends in one."""
    start = len(name) - _SUFFIX_LENGTH
    return name[:start] if start > 0 and _SUFFIX.fullmatch(name, start) else None


class HashMask:
    """Writes `db-(hash)` for a submitted name and `db-(old hash)` for any other of that stem."""

    def __init__(self, submitted: Iterable[Object], others: Iterable[Object]) -> None:
        self._labels: dict[tuple[str, str], str] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._stems: set[str] = set()
        self._hashes: set[str] = set()
        # A ConfigMap may share its stem with a Secret.
        self._harmless: set[str] = set()
        for word, bodies in (("hash", submitted), ("old hash", others)):
            for body in bodies:
                name = dig(body, "metadata", "name")
                if isinstance(name, str) and (stem := stem_of(name)):
                    if _holds_secrets(body):
                        self._label(stem, name[len(stem) + 1 :], word)
                    else:
                        self._harmless.add(name)

    def text(self, text: str) -> str:
        return _SUFFIX.sub(self._masked, text) if self._stems else text

    def everywhere(self, value: Any) -> Any:
        """A copy of any plain data or dataclass, with every string masked."""
        if not self._stems:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.everywhere(key): self.everywhere(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return getattr(value, "_make", type(value))(map(self.everywhere, value))
        if is_dataclass(value) and not isinstance(value, type):
            parts = {f.name: self.everywhere(getattr(value, f.name)) for f in fields(value)}
            return replace(value, **parts)
        return value

    def _masked(self, found: re.Match[str]) -> str:
        before = found.string[max(found.start() - _LONGEST_NAME, 0) : found.start()]
        tails = (before[i:] for i in range(len(before)) if not before[i - 1 : i].isalnum())
        stem = next((tail for tail in tails if tail in self._stems), "")
        # A known stem counts only as a whole name: `app-db` is not `db`.
        is_whole = stem and not before.removesuffix(stem).endswith(("-", "."))
        if found[1] in self._hashes or (is_whole and stem + found[0] not in self._harmless):
            return self._label(stem, found[1], "old hash")
        return found[0]

    def _label(self, stem: str, suffix: str, word: str) -> str:
        if (stem, suffix) not in self._labels:
            self._counts[stem, word] += 1
            count = self._counts[stem, word]
            self._labels[stem, suffix] = f"-({word})" if count == 1 else f"-({word} {count})"
            self._stems.add(stem)
            self._hashes.add(suffix)
        return self._labels[stem, suffix]


def _holds_secrets(body: Object) -> bool:
    """A ConfigMap's hash would give away a password in it just as well."""
    kind = body.get("kind")
    if kind != "ConfigMap":
        return kind == "Secret"
    found = find_secrets(body)
    return bool(found.paths) or found.is_in_text
