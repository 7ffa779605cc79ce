"""Read what helm printed, and compare the output of two runs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from diffs.compare.pairing import pair_items
from diffs.helm.chart import Chart
from diffs.load.documents import Parser
from diffs.load.manifests import resources_in
from diffs.model.errors import InputError
from diffs.model.paths import Path
from diffs.model.resource import Address
from diffs.model.values import ABSENT, Json, Object, same

_HEADER = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)
# A run of base64 is one word, although it may hold punctuation.
_WORD: Final = re.compile(r"([A-Za-z0-9+/]{24,}=*|[A-Za-z0-9+/]{2,23}==?(?![\w=/\"'$])|[^\W_]+)")


@dataclass(frozen=True, eq=False)
class Rendered:
    # As helm names the file: `web/charts/cache/templates/service.yaml`.
    template: str
    body: Object

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def name(self) -> str:
        return Address.of(self.body).name


def read_output(output: bytes, chart: Chart, parser: Parser) -> list[Rendered]:
    found = []
    _, *pieces = _HEADER.split(output.decode(errors="replace").replace("\r\n", "\n"))
    for template, text in zip(pieces[::2], pieces[1::2], strict=True):
        try:
            documents = [document for document in parser.parse(text) if document.value]
            found += [Rendered(template, one.body) for one in resources_in(documents, template)]
        except InputError as error:
            owner, name = chart.locate(template)
            raise type(error)(f"in the rendered text, {error.cause}", owner.display(name)) from None
    return found


def pair_objects(
    first: Sequence[Rendered], second: Sequence[Rendered]
) -> Iterator[tuple[Rendered | None, Rendered | None]]:
    """Pair by name. The rest of a template's objects pair in order, as a name may differ too."""
    named: dict[tuple[str, Address], list[Rendered]] = defaultdict(list)
    for other in second:
        named[other.template, Address.of(other.body)].append(other)
    twins = {
        one: waiting.pop(0)
        for one in first
        if (waiting := named[one.template, Address.of(one.body)])
    }
    spare: dict[tuple[str, str], list[Rendered]] = defaultdict(list)
    for other in (other for waiting in named.values() for other in waiting):
        spare[other.template, other.kind].append(other)
    for one in first:
        waiting = spare[one.template, one.kind]
        yield one, twins.get(one) or (waiting.pop(0) if waiting else None)
    yield from ((None, other) for waiting in spare.values() for other in waiting)


def differences(first: Json, second: Json, path: Path = ()) -> Iterator[tuple[Path, Json, Json]]:
    """Yield where two values differ. Items that only `second` has count on from the first's end."""
    if first is not ABSENT and second is not ABSENT and same(first, second):
        return
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from differences(first.get(key, ABSENT), second.get(key, ABSENT), (*path, key))
    elif isinstance(first, list) and isinstance(second, list):
        for index, (one, other) in _paired_items(first, second):
            yield from differences(one, other, (*path, index))
    else:
        yield path, first, second


def _paired_items(first: list[Json], second: list[Json]) -> Iterator[tuple[int, tuple[Json, Json]]]:
    if len(first) == len(second):
        yield from enumerate(zip(first, second, strict=True))
        return
    pairs = pair_items(first, second)
    for _, one, other, _ in pairs:
        if one is not None:
            yield one, (first[one], ABSENT if other is None else second[other])
    added = (second[p.after] for p in pairs if p.before is None and p.after is not None)
    yield from enumerate(((ABSENT, item) for item in added), len(first))


def text_differences(first: str, second: str) -> list[tuple[str, str]]:
    """Cut two texts, at whole words, into pairs of pieces that agree and differ in turn."""
    lines = [text.splitlines(keepends=True) for text in (first, second)]
    rows = zip(*lines, strict=True) if len(lines[0]) == len(lines[1]) else [(first, second)]
    pieces = [[""], [""]]
    for row in rows:
        for one, other in _paired_words(*row):
            is_in_difference = len(pieces[0]) % 2 == 0
            # Punctuation between two differing words, as in a UUID, belongs to the difference.
            is_gap = (
                one != other and pieces[0][2:] and re.fullmatch(r"[^\w\n]{0,8}|_", pieces[0][-1])
            )
            for side, word in zip(pieces, (one, other), strict=True):
                if is_gap and not is_in_difference:
                    side[-2:] = [side[-2] + side[-1] + word]
                elif (one != other) == is_in_difference:
                    side[-1] += word
                else:
                    side.append(word)
    return list(zip(*pieces, strict=True))


def _paired_words(first: str, second: str) -> list[tuple[str, str]]:
    if first == second:
        return [(first, second)]
    one, other = _WORD.split(first), _WORD.split(second)
    pairs = list(zip(one, other, strict=False))
    if len(one) == len(other):
        return pairs
    start = next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))
    tails = list(zip(reversed(one[start:]), reversed(other[start:]), strict=False))
    end = next((index for index, (a, b) in enumerate(tails) if a != b), len(tails))
    middle = "".join(one[start : len(one) - end]), "".join(other[start : len(other) - end])
    return [*pairs[:start], middle, *reversed(tails[:end])]
