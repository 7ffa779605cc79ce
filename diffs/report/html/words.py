"""Draw one line of a diff as HTML, and mark the words that changed."""

import re
from html import escape
from typing import Final

from rapidfuzz.distance import Indel, Prefix

from diffs.model.values import SENSITIVE, UNKNOWN

_WORD: Final = re.compile(r"\w+|\s+|.", re.DOTALL)
_PLACEHOLDER: Final = re.compile(f"{re.escape(SENSITIVE)}|{re.escape(UNKNOWN)}")


def plain(text: str, end: int | None = None) -> str:
    """Escape the text. With `end`, keep only that many characters at each end of a long text."""
    if end and len(text) > 2 * end + 100:
        left_out = f'<i class="cut">{len(text) - 2 * end:,} characters not shown</i>'
        return plain(text[:end]) + left_out + plain(text[-end:])
    if not text.isprintable():
        # A direction override or a zero-width space could disguise what the line says.
        text = "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)
    html = escape(text, quote=False)
    return _PLACEHOLDER.sub(r"<i>\g<0></i>", html) if "(" in html else html


def masked(text: str) -> str:
    """Mark the placeholders of a changed line whose value is hidden on both sides."""
    return _PLACEHOLDER.sub(r"<mark>\g<0></mark>", plain(text))


def marked(old: str, new: str) -> tuple[str, str]:
    depth = Prefix.similarity(old, new) + 2
    starts = {old[:depth].lstrip(), new[:depth].lstrip()}
    if starts == {"- ", ""} and old[depth:] != new[depth:]:
        # A list item's dash passes to another line when its first key comes or goes.
        old_html, new_html = _marked(old[depth:], new[depth:])
        return old[:depth] + old_html, new[:depth] + new_html
    return _marked(old, new)


def _marked(old: str, new: str) -> tuple[str, str]:
    pieces = _pieces(_WORD.findall(old), _WORD.findall(new))
    shared = sum(len(text.strip()) for equal, text, _ in pieces if equal)
    if shared * 5 < min(len(old.strip()), len(new.strip())):
        return plain(old), plain(new)  # Unrelated lines: marking nearly all would only be noise.
    return (
        "".join(_piece(equal, text) for equal, text, _ in pieces),
        "".join(_piece(equal, text) for equal, _, text in pieces),
    )


def _pieces(left: list[str], right: list[str]) -> list[tuple[bool, str, str]]:
    pieces: list[tuple[bool, str, str]] = []
    codes = list(Indel.opcodes(left, right))
    for index, code in enumerate(codes):
        old = "".join(left[code.src_start : code.src_end])
        new = "".join(right[code.dest_start : code.dest_end])
        # A lone dot or space between two changed words reads better as part of the change.
        equal = code.tag == "equal" and (len(old) > 1 or index in (0, len(codes) - 1))
        if not equal and pieces and not pieces[-1][0]:
            _, earlier_old, earlier_new = pieces.pop()
            old, new = earlier_old + old, earlier_new + new
        pieces.append((equal, old, new))
    return pieces


def _piece(equal: bool, text: str) -> str:
    if equal:
        return plain(text)
    return f"<mark>{plain(text)}</mark>" if text else ""
