"""Find a value after a secret's name, in text that no parser reads.

That is shell, connection strings, XML, PHP, server configuration, comments, and files with a
syntax error.
"""

import re
import string
from collections.abc import Iterator
from typing import Final

from diffs.model.lazy_regex import lazy
from diffs.secrets.names import TELLTALES, Hint, hint_of
from diffs.secrets.syntax.spans import Span
from diffs.secrets.values import is_name, is_secret, looks_random

_TELLTALE = lazy("|".join(TELLTALES))
_NAME_CHARACTERS: Final = f"{string.ascii_letters}{string.digits}_.-"
_NAME = lazy(r"[\w.-]+", re.ASCII)
_OPERATOR = lazy(
    r"""(?:\\?["'])?\]?[ \t]*(?P<equals>=>(?= |['"]\w)|:=|=(?!==? ))[ \t]*"""
    r"""|(?P<compared> [!=]==? (?=["']))"""
    r"""|(?P<typed>: (?:str|string|int|bytes) = |, ?<<(?="))"""
    r"""|(?:\\?["'])?[ \t]*(?P<colon>:)(?:[ \t]+|(?=\\?["']))"""
    r"""|(?P<xml>>|</(?:name|key)>\s*<(?:value|string)>)"""
    r"""|["'](?P<attribute>\s+value=|, ?(?=(?:"[^"\n]{1,300}"|'[^'\n]{1,300}')\s?\);))"""
    r"""|(?P<space>[ \t]+|:(?=[^\s@]{0,40}?[A-Z]))"""
)
_SCHEME = lazy(r"(?:Bearer|Basic|[Tt]oken) (?=\S)")
# A reference is one piece, whatever quotes and spaces it has.
_REFERENCE: Final = r"\{\{[ -][^\n]{1,200}?\}\}|\$\([a-z]+ [^\n]{1,200}?\)|<%=? [^\n]{1,200}?%>"
_QUOTED = lazy(
    rf"""(?:\\"(?P<escaped>[^\n]*?)\\"|"(?P<double>(?:{_REFERENCE}|[^"\\\n]|\\.|"")*+)\""""
    rf"""|'(?P<single>(?:{_REFERENCE}|''|\\'(?=[^\n]*')|[^'\n])*+)')"""
    r"""(?=[)\]}/>]*+["']?[)\]}]*+(?:[\s,;]|\\[nr"]|\Z)|/?><)"""
)
_CLOSING_QUOTE = lazy(r"""["'](?:[,)]?\s|\Z)""")
# A shell joins `'a'"b"c` into one word.
_SHELL_WORD = lazy(r"""(?=["'])(?:"[^"\n]*"|'[^'\n]*'|\S)++""")
_BARE = lazy(rf"(?:{_REFERENCE}|\((?:sensitive value|known after apply)\)|\S)++")
_BRACED = lazy(r"\{(?:[^}\n]|\}\}){1,400}+\}(?=;|\Z)")
_XML_TEXT = lazy(
    r"(?:\r?\n\s*+)?(?:<!\[CDATA\[)?((?<=\[)[^\n]{1,2000}?|[^<\r\n]++)(?:\]\]>)?\s*+</"
)
_REST_OF_LINE = lazy(r"[^\r\n]*?(?=[ \t]+(?:--?[a-z]|&&|\| |# |\\$|\w+=)|[ \t\r]*$)", re.M)
_NEXT_SETTING = lazy(r"[;&,](?=(?:[A-Z]?[a-z]{2,}|[A-Z]{3,})(?:[ _.]?[A-Za-z]{2,})*+=)")
# The separator of settings is the one before the name. A connection string may start with it.
_SEPARATORS: Final = {";": ";", "": ";", "&": "&", "?": "&", ",": ","}
_LINE_START = lazy(r"\s*(?:[#;/-]+\s*)?")
# These take a name and then its value, with only a space between.
_SETTER = lazy(
    r"(?:\A\s*(?:ENV|user \S+)|\b(?:[Ss]et[Ee]nv|configure set|\w+_(?:header|param))) \Z"
)
_HEADER_FLAG = lazy(r"""(?:-H|--header|_headers)[ =]?["']\Z""")
# Code and YAML syntax in the place of a value.
_NOT_A_VALUE = lazy(
    r"""[a-z_]{3,}(?:\.[a-z_]+)*[(\[](?:[\w"'.,()\[\]/-]*[,)\]])?"""
    r"|(?:var|local|self|this|args|config)\.[a-z_.]+,?"
    r"|[|>][+-]?\d?|[{\[(]{1,2}|\[?\{(?:[A-Za-z]{3,}:|\"\w+\":.*)|![a-z_]+|await"
)
_LONGEST_JUDGED: Final = 400
_FARTHEST_ANCHOR: Final = 20_000


def in_assignments(text: str) -> Iterator[Span]:
    done = 0
    for name in _names(text):
        hint = hint_of(name[0])
        operator = _OPERATOR.match(text, name.end())
        if operator is None or hint <= Hint.NONE or name.start() < done:
            continue
        span = _value(text, name, operator, operator.end() + _LONGEST_JUDGED)
        if span and is_secret(text[slice(*span)], hint):
            span = _value(text, name, operator, len(text)) or span
            yield span
            done = span[1]


def _names(text: str) -> Iterator[re.Match[str]]:
    # Through ASCII, since lowering some other letters makes a text longer.
    lowered = text.encode("ascii", "replace").lower().decode()
    position = 0
    while telltale := _TELLTALE.search(lowered, position):
        before = text[max(telltale.start() - 100, position) : telltale.start()]
        start = telltale.start() - len(before) + len(before.rstrip(_NAME_CHARACTERS))
        name = _NAME.match(text, start)
        assert name
        yield name
        position = name.end()


def _value(text: str, name: re.Match[str], operator: re.Match[str], limit: int) -> Span | None:
    start, kind = operator.end(), operator.lastgroup
    before = text[max(name.start() - 200, 0) : name.start()].rpartition("\n")[2]
    if kind == "xml":
        is_tag = before.endswith("<" if operator[0] == ">" else ">")
        element = _XML_TEXT.match(text, start) if is_tag else None
        return element and element.span(1)
    is_first = bool(_LINE_START.fullmatch(before))
    if _CLOSING_QUOTE.match(text, start) and before.count(text[start]) % 2:
        return None  # `"password=" + password`
    if quoted := _QUOTED.match(text, start, limit):
        start, end = quoted.span(quoted.lastgroup or 0)
        scheme = _SCHEME.match(text, start, end)
        start = scheme.end() if scheme else start
    else:
        scheme = _SCHEME.match(text, start)
        start = scheme.end() if scheme else start
        bare = _SHELL_WORD.match(text, start, limit) or _BARE.match(text, start, limit)
        if bare is None or _NOT_A_VALUE.fullmatch(bare[0]) or _is_alias(bare):
            return None
        end = _end_of_bare(text, bare, before, kind == "equals" and name[0][0] != "-")
    rest = _REST_OF_LINE.match(text, end, limit)
    line_end = rest.end() if rest else end
    is_last = text[end:line_end].strip("\"';,\\") == ""
    value = text[start:end]
    if kind == "compared" or (kind == "space" and quoted and name[0] == "secret"):
        return (start, end) if looks_random(value) else None  # BIND has `secret "...";`.
    if kind == "space":
        is_first = is_first or bool(_SETTER.search(before))
        is_directive = is_first and is_last and operator[0] != ":" and _is_directive(name[0], value)
        return (start, end) if is_directive or _follows_in_command(name[0], value, before) else None
    is_delimited = quoted or is_last or scheme or _HEADER_FLAG.search(before)
    if kind == "colon" and not is_delimited and is_name(value.strip("\"'(),.:")):
        return None  # Prose, such as "spec.password: Invalid value".
    # Only in a shell does a space end the value of `NAME=value`.
    is_shell = operator[0] == "=" and (name[0].isupper() or name[0].startswith("-"))
    if is_first and not (quoted or is_shell) and text[end : end + 1] == " ":
        return (start, line_end) if is_secret(value, Hint.CREDENTIAL) else None
    return start, end


def _is_alias(value: re.Match[str]) -> bool:
    """Tell YAML's `*name` from a password that starts with a star, and has no anchor."""
    earlier = max(value.start() - _FARTHEST_ANCHOR, 0), value.start()
    return value[0][0] == "*" and value.string.find(f"&{value[0][1:]}", *earlier) >= 0


def _end_of_bare(text: str, bare: re.Match[str], before: str, in_list: bool) -> int:
    """Cut an unquoted value at the quote around its name, or at the next setting."""
    start, end = bare.span()
    if before.endswith(";"):  # In a connection string, a value may have spaces.
        if braced := _BRACED.match(text, start):
            return braced.end()
        rest = _REST_OF_LINE.match(text, end)
        end = rest.end() if rest else end
    for quote in "\"'":
        closing = text.rfind(quote, start, end)
        if before.count(quote) % 2 and closing >= 0 and not text[closing + 1 : end].strip(",;)]}"):
            end = closing
    separator = _SEPARATORS.get(before[-1:]) if in_list else None
    following = (
        s.start() for s in _NEXT_SETTING.finditer(text, start, end + 40) if s[0] == separator
    )
    end = min(end, next(following, end))
    return end - (text[start:end].endswith((";", ",")))


def _is_directive(name: str, value: str) -> bool:
    """Tell `requirepass swordfish` from the two words of "password required"."""
    is_prose = name.lower() in ("password", "token", "pass") and value.isalpha() and is_name(value)
    return hint_of(name) == Hint.CREDENTIAL and not (is_prose or name.startswith("-"))


def _follows_in_command(name: str, value: str, before: str) -> bool:
    """Accept `set secret_access_key VALUE` and `token:VALUE` only if the value looks random."""
    is_credential = hint_of(name) == Hint.CREDENTIAL and not before.endswith("/")
    return is_credential and looks_random(value) and not value.startswith(("-", "/"))
