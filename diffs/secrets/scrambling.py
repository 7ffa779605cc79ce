"""Turn a secret into another of the same form, to see what a program makes from the secret."""

import base64
import re
import string
from contextlib import suppress
from typing import Final

_SHORTEST: Final = 6
_WORD: Final = re.compile(r"[^\W_]+")
# Each character becomes another of its class, so that checks of length and form still pass.
_CLASSES: Final = (
    "123456789",
    "abcdef",
    "ABCDEF",
    string.ascii_lowercase[6:],
    string.ascii_uppercase[6:],
)
_SHIFT: Final = str.maketrans(
    "0" + "".join(_CLASSES), "7" + "".join(letters[1:] + letters[0] for letters in _CLASSES)
)


def scrambled(text: str, kept: re.Pattern[str]) -> str:
    """Change every letter and digit, but keep base64 valid. `kept` has one group, which stays."""
    with suppress(ValueError):
        clear = base64.b64decode(text, validate=True).decode()
        if len(clear) >= _SHORTEST and clear.replace("\n", "").isprintable():
            return base64.b64encode(_shifted(clear).encode()).decode()
    pieces = kept.split(text)
    return "".join(piece if n % 2 else _shifted(piece) for n, piece in enumerate(pieces))


def _shifted(text: str) -> str:
    if not _WORD.search(text) and text.strip() and len(text) >= _SHORTEST:
        return "x" * len(text)
    return re.sub(r"[^\x00-\x7f]", "x", text.translate(_SHIFT))
