"""Unknown values as text.

A tag tells two unknown values apart: those made in the same way from the same inputs share it.
Without tags, an edit from one unknown value to another would look like no change.
"""

import hashlib
from typing import Final

from diffs.model.values import UNKNOWN, UNKNOWN_PATTERN, Json

# Every unknown value starts with this, tagged or not.
MARKER: Final = UNKNOWN.removesuffix(")")
PATTERN: Final = UNKNOWN_PATTERN


def tagged(*inputs: object) -> str:
    return f"{MARKER} {hashlib.blake2b(repr(inputs).encode(), digest_size=8).hexdigest()})"


def is_unknown(value: Json) -> bool:
    """Whether nothing is known about a value, not even its type."""
    return isinstance(value, str) and value.startswith(MARKER) and bool(PATTERN.fullmatch(value))
