"""Gather a release's values, and remember which file and line set each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Final

from diffs.helm.chart import Chart
from diffs.load.documents import Document, parse_documents
from diffs.load.helm.settings import InlineValues, SetFile, SetValues, Values, ValuesFile
from diffs.load.helm.values import merge_values, parse_set, with_value
from diffs.load.text import decode
from diffs.model.errors import InputError
from diffs.model.limits import Limits
from diffs.model.paths import Path, describe, get_at
from diffs.model.provenance import Cause, Explainer
from diffs.model.values import ABSENT, Json, Object, dig

VALUES_FILE: Final = "values.yaml"


@dataclass(frozen=True)
class Layer:
    """What one file, map or `--set` item sets."""

    values: Object
    explain: Explainer
    is_secret: bool = False

    def cause(self, path: Path) -> Cause:
        where = next(iter(self.explain(path)), Cause())
        return replace(where, source=f".Values.{describe(path)}".replace(".[", "["))


class Stack:
    """Layers of values, weakest first, and the result of merging them."""

    def __init__(self, layers: Iterable[Layer] = ()) -> None:
        self.layers: list[Layer] = []
        self.merged: Object = {}
        for layer in layers:
            self.add(layer)

    @classmethod
    def read(cls, given: Sequence[Values], limits: Limits) -> "Stack":
        stack = cls()
        for one in given:
            if isinstance(one, InlineValues):
                stack.add(Layer(one.values, one.explain, one.is_secret))
            elif isinstance(one, ValuesFile):
                tree, path = one.file.tree, one.file.path
                for layer in file_layers(tree.read(path), tree.display(path), limits):
                    stack.add(replace(layer, is_secret=one.is_secret or layer.is_secret))
            else:
                stack._set(one)
        return stack

    def add(self, layer: Layer) -> None:
        self.layers.append(layer)
        self.merged = merge_values(self.merged, layer.values)

    def setter(self, path: Path) -> Layer | None:
        """Find the strongest layer that has a value."""
        found = (one for one in reversed(self.layers) if get_at(one.values, path) is not ABSENT)
        return next(found, None)

    def _set(self, item: SetValues | SetFile) -> None:
        """Unlike a file, `--set` can change one item of a list and keep the others."""
        if isinstance(item, SetFile):
            tree, file = item.file.tree, item.file.path
            text, cause = tree.read(file).decode(errors="replace"), Cause(tree.display(file))
            pairs = [(path, text) for path, _ in parse_set(f"{item.key}=")]
        else:
            cause = item.cause if item.cause.file else Cause("--set")
            try:
                pairs = list(parse_set(item.text, item.as_text))
            except InputError as error:
                raise InputError(error.cause, item.cause.file, item.cause.line) from None
        own: Object = {}
        for path, value in pairs:
            own, self.merged = with_value(own, path, value), with_value(self.merged, path, value)
        self.layers.append(Layer(own, lambda _: (cause,), item.is_secret))


def file_layers(data: bytes, file: str, limits: Limits, prefix: Path = ()) -> Iterator[Layer]:
    def explainer(document: Document) -> Explainer:
        return lambda path: (Cause(file, document.line_of(path[len(prefix) :])),)

    for document in parse_documents(decode(data, file), file, limits):
        values = document.value
        if not isinstance(values, dict):
            raise InputError("values must be a map", file, document.line)
        if is_encrypted := dig(values, "sops", "mac") is not None:
            del values["sops"]
        yield Layer(with_value({}, prefix, values), explainer(document), is_encrypted)


def default_layers(
    chart: Chart, limits: Limits, own: Stack | None, at: Path = ()
) -> Iterator[Layer]:
    """Yield the defaults of a chart and its subcharts. `own` replaces the chart's values.yaml.

    Helm merges these itself. They are read here only to find secrets and edits.
    """
    for key, subchart in chart.by_key().items():
        yield from default_layers(subchart, limits, None, (*at, key))
    if own is not None:
        yield from own.layers
        return
    with suppress(InputError):  # Helm says what is wrong with the file.
        yield from file_layers(chart.peek(VALUES_FILE), chart.display(VALUES_FILE), limits, at)


def overridden(given: Object, effective: Object, path: Path, value: Json) -> Object:
    """Add one value to those given to helm. A list replaces its default, so it is given whole."""
    end = next((n for n, step in enumerate(path) if isinstance(step, int)), len(path))
    items = get_at(given, path[:end])
    items = get_at(effective, path[:end]) if items is ABSENT else items
    result: Object = with_value(given, path[:end], with_value(items, path[end:], value))
    return result


def map_texts(value: Json, rewrite: Callable[[str], Json]) -> Json:
    """Copy a value, passing each string through `rewrite`."""
    if isinstance(value, dict):
        return {key: map_texts(child, rewrite) for key, child in value.items()}
    if isinstance(value, list):
        return [map_texts(item, rewrite) for item in value]
    return rewrite(value) if isinstance(value, str) else value
