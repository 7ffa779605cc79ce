"""Find a field's line in a document that `BlockReader` has read, without parsing it again."""

import re
from functools import cache
from typing import Final

from diffs.model.paths import Path, Step

# Each search reads the text from the top, so a longer document is better parsed once.
LONGEST_SEARCHED: Final = 16_000
_NEXT_CONTENT: Final = re.compile(r"^ *(?=[^ #\n])|\Z", re.MULTILINE)
_SPACES: Final = re.compile(" *")


def line_in_block(text: str, path: Path) -> int:
    """Give the same answer as `Position.line_of`."""
    # `start` and `end` bound the current value, and `named` is where its key or dash is.
    start = named = _end_of(_NEXT_CONTENT.search(text))
    end = len(text)
    for step in path:
        if text.startswith("|", start) and isinstance(step, int):
            return text.count("\n", 0, start) + 1 + step
        column = start - text.rfind("\n", 0, start) - 1
        found = _find(text, step, start, end, column) if start < end else None
        if found is None:
            break
        named, start = found
        is_item = isinstance(step, int)
        after = _end_of_value(column, is_item).search(text, start, end)
        end = after.start() if after else end
        if text.startswith("\n", start):
            start = _end_of(_NEXT_CONTENT.search(text, start))
        elif not (text.startswith("|", start) or (is_item and _is_key(text, start))):
            end = start
    return text.count("\n", 0, named)


def _find(text: str, step: Step, start: int, end: int, column: int) -> tuple[int, int] | None:
    """Give where an entry of the list or map at `start` begins, and where its value does."""
    is_list = text.startswith("- ", start)
    if not isinstance(step, int if is_list else str):
        return None
    opening = "- " if is_list else f"{step}:"
    skipped = step if isinstance(step, int) else 0
    at = start
    while True:
        value = at + len(opening)
        if text.startswith(opening, at) and (is_list or text[value : value + 1] in " \n"):
            if not skipped:
                return at, _end_of(_SPACES.match(text, value))
            skipped -= 1
        at = text.find(f"\n{' ' * column}{opening}", at, end) + 1 + column
        if at == column:
            return None


def _is_key(text: str, start: int) -> bool:
    line = text[start:].partition("\n")[0]
    return line[0] not in "\"'" and (": " in line or line.endswith(":"))


def _end_of(match: re.Match[str] | None) -> int:
    assert match is not None
    return match.end()


@cache
def _end_of_value(column: int, is_item: bool) -> re.Pattern[str]:
    """Match the next line that is no deeper. A key's list may start in the key's own column."""
    own_list = "" if is_item else f"(?! {{{column}}}- )"
    return re.compile(rf"\n{own_list} {{0,{column}}}[^ #\n]")
