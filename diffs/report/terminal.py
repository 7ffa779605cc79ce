"""Make users' text safe to print on a terminal."""

from diffs.model.invisible import spell_out
from diffs.model.lazy_regex import lazy

_CONTROL = lazy("[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


def printable(text: str) -> str:
    """Return one line that cannot move the cursor, set a colour or reorder the text around it."""
    return spell_out(spell_out(text, _CONTROL))
