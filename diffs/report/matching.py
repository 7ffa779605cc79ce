"""Find the stretches that two sequences, of lines or of words, have in common."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Final, Generic, NamedTuple, TypeVar

from rapidfuzz.distance import Indel

T = TypeVar("T")
# Matching takes a bit of memory for each pair of items, so longer sequences are cut in two.
_MAX_PAIRS: Final = 400_000_000


class Stretch(NamedTuple, Generic[T]):
    alike: bool
    old: Sequence[T]
    new: Sequence[T]


def stretches(
    old: Sequence[T], new: Sequence[T], key: Callable[[T], Hashable]
) -> Iterator[Stretch[T]]:
    """Split both sequences into stretches whose keys match, and the stretches between those."""
    numbers: dict[Hashable, int] = {}
    left = [numbers.setdefault(key(item), len(numbers)) for item in old]
    right = [numbers.setdefault(key(item), len(numbers)) for item in new]
    i = j = 0
    for old_start, new_start, size in [*_matches(left, right, 0, 0), (len(old), len(new), 0)]:
        if old_start > i or new_start > j:
            yield Stretch(False, old[i:old_start], new[j:new_start])
        i, j = old_start + size, new_start + size
        if size:
            yield Stretch(True, old[old_start:i], new[new_start:j])


def _matches(left: list[int], right: list[int], i: int, j: int) -> Iterator[tuple[int, int, int]]:
    """Yield each run that both lists hold as (start, start, size), counting from i and j."""
    if len(left) * len(right) > _MAX_PAIRS:
        a, b = _cut(left, right)
        yield from _matches(left[:a], right[:b], i, j)
        yield from _matches(left[a:], right[b:], i + a, j + b)
        return
    for code in Indel.opcodes(left, right):
        if code.tag == "equal":
            yield i + code.src_start, j + code.dest_start, code.src_end - code.src_start


def _cut(left: list[int], right: list[int]) -> tuple[int, int]:
    """Choose where to cut both lists: near the middle, at an item that each holds just once."""
    in_left, in_right = Counter(left), Counter(right)
    middle = len(left) // 2
    for index in range(middle, middle + middle // 2):
        if in_left[left[index]] == in_right[left[index]] == 1:
            return index, right.index(left[index])
    return middle, len(right) // 2
