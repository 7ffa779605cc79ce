"""One line of a diff as HTML, with the words that changed marked."""

import re
from html import escape
from typing import Final

from rapidfuzz.distance import Indel, Postfix, Prefix

from diffs.model.values import SENSITIVE, UNKNOWN

_WORD: Final = re.compile(r"\w+|\s+|.", re.DOTALL)
_MAX_WORDS: Final = 20_000
# Certificates and bundled scripts are cut to this many characters at each end.
_CHANGED_END: Final = 1_000
_UNCHANGED_END: Final = 200
_PLACEHOLDER: Final = re.compile(f"{re.escape(SENSITIVE)}|{re.escape(UNKNOWN)}")


def plain(text: str, end: int = _CHANGED_END) -> str:
    if len(text) > 2 * end + 100:
        left_out = f'<i class="cut">{len(text) - 2 * end:,} characters not shown</i>'
        return plain(text[:end]) + left_out + plain(text[-end:])
    if not text.isprintable():
        # A direction override or a zero-width space could disguise what the line says.
        text = "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)
    html = escape(text, quote=False)
    return _PLACEHOLDER.sub(r"<i>\g<0></i>", html) if "(" in html else html


def masked(text: str) -> str:
    """A line whose change cannot be seen, because the value is hidden on both sides."""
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
    left, right = _WORD.findall(old), _WORD.findall(new)
    pieces = _pieces(left, right) if len(left) + len(right) <= _MAX_WORDS else _ends(old, new)
    shared = sum(len(text.strip()) for equal, text, _ in pieces if equal)
    if shared * 5 < min(len(old.strip()), len(new.strip())) and len(old) < _CHANGED_END:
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


def _ends(old: str, new: str) -> list[tuple[bool, str, str]]:
    """For a line too long to match by word: everything between the equal start and end."""
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    middle = False, old[head : len(old) - tail], new[head : len(new) - tail]
    start, end = old[:head], old[len(old) - tail :]
    return [(True, start, start), middle, (True, end, end)]


def _piece(equal: bool, text: str) -> str:
    if equal:
        return plain(text, _UNCHANGED_END)
    return f"<mark>{plain(text)}</mark>" if text else ""
