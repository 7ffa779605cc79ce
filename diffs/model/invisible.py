"""Find and spell out the characters that can disguise text, such as U+202E."""

import re
from typing import Final

from diffs.model.lazy_regex import lazy

INVISIBLE: Final = lazy(
    # Marks, overrides and isolates that reorder the text around them.
    "[\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"
    # C1 controls, line separators, and characters that are drawn as nothing.
    "\x80-\x9f\xad\u115f\u1160\u180e\u200b\u2028\u2029\u2060-\u2064\u3164\ufeff\uffa0"
    "\ufff9-\ufffb\U000e0000-\U000e007f\u200c\u200d]"
    # Emoji and Persian need the two joiners, so a joiner stays if it follows a non-ASCII character.
    "(?<![^\x00-\x7f][\u200c\u200d])"
)


def spell_out(text: str, characters: re.Pattern[str] = INVISIBLE) -> str:
    r"""Replace each of the characters with its escape sequence, such as `\u202e`."""
    if characters is INVISIBLE and text.isascii():
        return text
    return characters.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
