"""Define the results of the YAML and JSON readers, and the helpers that the readers share."""

from dataclasses import dataclass, field
from typing import Final, NamedTuple

from diffs.model.errors import LimitError
from diffs.model.limits import Limits
from diffs.model.paths import Path, Step
from diffs.model.values import Json

# The items of a List are the deepest objects whose line is noted as the value is built.
ITEM_DEPTH: Final = 2


@dataclass(slots=True)
class Parsed:
    """One document. Lines count from 0 at its start."""

    value: Json = None
    line: int = 0
    duplicate_keys: list[tuple[str, int]] = field(default_factory=list)
    item_lines: dict[int, int] = field(default_factory=dict)  # By the id() of the item.
    is_plain_block: bool = False


class Position(NamedTuple):
    line: int
    children: dict[Step, "Position"]
    # Where the text of a literal block (`|`) starts. Other strings do not keep their lines.
    block_line: int | None = None

    def line_of(self, path: Path) -> int:
        """Find the line of the field, or of its nearest parent that is written out.

        An index below a literal block is a line of its text.
        """
        position = self
        for step in path:
            if position.block_line is not None and isinstance(step, int):
                return position.block_line + step
            if step not in position.children:
                break
            position = position.children[step]
        return position.line


def rows_up_to(source: str, line: int) -> list[tuple[int, str]]:
    """List a line and the line above it, with their numbers."""
    first = max(line - 1, 0)
    return list(enumerate(source.split("\n")[first : line + 1], first))


def too_deep(limits: Limits, line: int) -> LimitError:
    cause = f"nesting is deeper than {limits.max_depth} levels (TOPOPLAN_MAX_DEPTH)"
    return LimitError(cause, None, line)


def depth_of(value: Json) -> int:
    depth, level = 0, [value] if isinstance(value, dict | list) else []
    while level:
        depth += 1
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    return depth
