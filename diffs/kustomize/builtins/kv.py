"""Loads a generator's key-value pairs. Messages never quote a value, since it may be secret."""

import posixpath
from collections.abc import Iterator
from typing import Final, NamedTuple, Protocol

from diffs.kustomize.config.context import Context
from diffs.kustomize.config.entries import Entry
from diffs.kustomize.resources.nodes import Scalar
from diffs.kustomize.resources.places import Place, Sheet
from diffs.kustomize.resources.validator import Validator

_LONGEST_LINE: Final = 64 * 1024


class Pair(NamedTuple):
    key: str
    value: bytes
    place: Place


class KvLoader(Protocol):
    @property
    def validator(self) -> Validator: ...

    def load(self, generator: Entry) -> Iterator[Pair]:
        """Yield the pairs of the env files, then of the literals, then of the files."""


class FileKvLoader:
    def __init__(self, context: Context, validator: Validator) -> None:
        self.validator = validator
        self._context = context

    def load(self, generator: Entry) -> Iterator[Pair]:
        for path in (*generator.texts("envs"), *filter(None, [generator.text("env")])):
            yield from self._env_file(path)
        yield from map(_literal, generator.texts("literals"))
        yield from map(self._file, generator.texts("files"))

    def _env_file(self, path: Scalar) -> Iterator[Pair]:
        file = self._context.loader.load(path, path.place)
        for number, data in enumerate(file.data.split(b"\n"), 1):
            place = Place(Sheet(file.name, line=number))
            if len(data) >= _LONGEST_LINE:
                cause = "kustomize ignores a line of 64 KiB or more, and all lines after it"
                self._context.warn(place, "env-file-cut", cause)
                return
            try:
                line = data.removesuffix(b"\r").decode("utf-8-sig" if number == 1 else "utf-8")
            except UnicodeDecodeError:
                raise path.place.error(f"line {number} of {path} is not UTF-8") from None
            key, _, value = line.lstrip().partition("=")
            if key and not key.startswith("#"):
                if problem := self.validator.env_name(key):
                    self._context.warn(place, "env-name", problem)
                yield Pair(key, value.encode(), place)

    def _file(self, source: Scalar) -> Pair:
        key, equals, path = source.partition("=")
        if not equals:
            key, path = posixpath.basename(source), str(source)
        elif not key or not path or "=" in path:
            raise source.place.error("a file must be given as PATH or KEY=PATH")
        file = self._context.loader.load(path, source.place)
        return Pair(key, file.data, Place(Sheet(file.name, line=1)))


def _literal(source: Scalar) -> Pair:
    key, equals, value = source.partition("=")
    if not key or not equals:
        raise source.place.error("a literal must be KEY=VALUE")
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    return Pair(key, value.encode(), source.place)
