"""Users' text, made safe for a terminal."""

import re

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that cannot move a cursor, set a colour or reorder what is around it."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
