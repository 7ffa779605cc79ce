"""Define the result of the YAML and JSON readers, and the depth limit that they share."""

from dataclasses import dataclass, field
from typing import Final

from diffs.model.errors import LimitError
from diffs.model.limits import Limits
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
