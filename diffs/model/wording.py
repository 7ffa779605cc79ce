"""Put counts, lists and names into sentences."""

from collections.abc import Sequence
from typing import Final

# What follows "Compared with".
BASELINE_NAMES: Final = {
    "none": "nothing, so every object is new",
    "base": "the previous revision",
    "snapshot": "a snapshot",
    "live": "the live cluster",
}


def count(number: int, noun: str) -> str:
    """Count a noun: `1 machine`, `1,200 machines`, `2 NetworkPolicies`."""
    if number == 1:
        return f"1 {noun}"
    if noun.endswith("y") and noun[-2:-1] not in "aeou":
        return f"{number:,} {noun[:-1]}ies"
    return f"{number:,} {noun}{'es' if noun.endswith(('s', 'x', 'ch')) else 's'}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    """List names: `a`, `a and b`, `a, b, c and 4 more`."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most + 1 else [*names]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def capitalised(text: str) -> str:
    """Capitalise the first letter. `str.capitalize` would also lowercase names in the text."""
    return text[:1].upper() + text[1:]
