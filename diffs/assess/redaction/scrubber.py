"""Take secrets out of text: values known to be secret, and text that plainly spells one out."""

import base64
import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Final
from urllib.parse import quote

import orjson

from diffs.model.secrets import is_credential_field
from diffs.model.values import GO_JSON_ESCAPES, SENSITIVE, Json

# Shorter values, such as "1" or "dev", turn up everywhere by chance. Blanking those would garble
# the plan, and the gaps would give the value away.
_SHORTEST: Final = 4
_SHORTEST_WORD: Final = 6
_DISTINCTIVE: Final = 12
_FEW: Final = 40
_LONGEST_INDENTED: Final = 20_000
_INDENTS: Final = tuple("\n" + " " * width for width in range(2, 17, 2))

_URL_PASSWORD = re.compile(
    r"""(?<=://)[^\s:/@]{0,200}:(?P<value>[^\s/@]{1,200}(?:@[^\s/@"',]{1,200}){0,3})@(?!sha256:)"""
)
_AUTHORIZATION = re.compile(
    r"""authorization["']?[:= \t]{1,20}["']?(?:bearer|basic|token) (?P<value>[\w.~+/=-]{8,})""",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----(?P<value>(?:[A-Za-z0-9+/=\s]|\\n){40,})")
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,100})["']?[ \t]{0,20}(?:=[ \t]?|:[ \t]|:(?=["']))"""
    r"""(?=[ \t]{0,20}(?:"(?P<double>(?:[^"\\\n]|\\.){1,999})"|'(?P<single>[^'\n]{1,999})'"""
    r"""|(?P<bare>[^\s"'&;]{1,999}+)(?=[ \t]*$|["'&;]|[ \t]+(?:[-#&|]|\w+=))"""
    r"""|(?<==)(?P<in_command>[^\s"'&;]{1,999})))""",
    re.MULTILINE,
)
_MENTIONS_CREDENTIAL = re.compile(r"pass|token|key|secret", re.IGNORECASE)
_NOT_A_VALUE = re.compile(
    r"[$%{<(\[|>/*=]|(true|false|on|off|yes|no|null|none|string),?\Z", re.IGNORECASE
)
_BASE64_LINE = re.compile(r"^[A-Za-z0-9+/=]{32,}$", re.MULTILINE)
_NUMBER = re.compile(r"\d{6,}")
_QUOTED = re.compile(r'"([^"]{1,11})"')


class Scrubber:
    def __init__(self, secrets: Iterable[str], public: Collection[str] = ()) -> None:
        """`public` are names that the plan shows anyway: hiding one would only confirm a guess."""
        self._given = set(secrets) - {"", SENSITIVE}
        spellings = {s for secret in self._given for s in _spellings(secret) if s not in public}
        self._known = set(filter(_is_unlikely_by_chance, spellings))
        self._lengths: dict[str, set[int]] = {}
        for spelling in self._known:
            self._lengths.setdefault(spelling[:_SHORTEST], set()).add(len(spelling))
        self._numbers = set(filter(str.isdigit, self._known))
        self._public = public
        self._clean: set[str] = set()
        self._done: dict[tuple[str, bool], str] = {}

    def text(self, text: str, structural: bool = False) -> str:
        """A `structural` text names things, so an ordinary word in it is left alone."""
        if (text, structural) not in self._done:
            self._done[text, structural] = _blank(text, self._spans(text, structural))
        return self._done[text, structural]

    def hidden_in(self, text: str) -> list[str]:
        """What `text` takes out, in order."""
        return [text[start:end] for start, end in sorted(self._spans(text, False))]

    def is_secret_number(self, value: Json) -> bool:
        return bool(self._numbers) and type(value) is int and str(value) in self._numbers

    def is_surely_clean(self, value: Json) -> bool:
        """Whether nothing in `value` needs scrubbing. Far quicker than a walk."""
        dumped = orjson.dumps(value).decode()
        if "\\" in dumped or SENSITIVE in dumped:
            return False
        if self._numbers and not self._numbers.isdisjoint(_NUMBER.findall(dumped)):
            return False
        # With no escapes, every other piece between quotes is a key or a string.
        unseen = set(dumped.split('"')[1::2]) - self._clean
        if any(self.text(text) != text for text in unseen):
            return False
        self._clean |= unseen
        return True

    def message(self, text: str) -> str:
        """As `text`, and also short values where a message quotes them."""

        def unless_secret(quoted: re.Match[str]) -> str:
            is_secret = quoted[1] in self._given and quoted[1] not in self._public
            return f'"{SENSITIVE}"' if is_secret else quoted[0]

        return _QUOTED.sub(unless_secret, self.text(text))

    def _spans(self, text: str, structural: bool) -> list[tuple[int, int]]:
        return [*self._known_spans(text, structural), *spelled_out(text)]

    def _known_spans(self, text: str, structural: bool) -> Iterator[tuple[int, int]]:
        for start, end in self._occurrences(text):
            secret = text[start:end]
            is_short = len(secret) < _DISTINCTIVE
            if structural and is_short and secret.isalpha() and secret.islower():
                continue
            in_a_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
            if not (in_a_word and is_short and (secret.isalpha() or secret.isdigit())):
                yield start, end

    def _occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        """Found by their first characters, so that thousands of secrets cost no more than few."""
        openings: Iterable[str] = self._lengths
        if len(self._lengths) > _FEW:
            openings = self._lengths.keys() & {text[i : i + _SHORTEST] for i in range(len(text))}
        for opening in openings:
            start = text.find(opening)
            while start >= 0:
                for length in self._lengths[opening]:
                    if start + length <= len(text) and text[start : start + length] in self._known:
                        yield start, start + length
                start = text.find(opening, start + 1)


def spelled_out(text: str) -> Iterator[tuple[int, int]]:
    """The spans of a URL's password, a private key, a bearer token, and `password=...`."""
    if "uthorization" in text or "UTHORIZATION" in text:
        yield from (header.span("value") for header in _AUTHORIZATION.finditer(text))
    if "://" in text:
        for url in _URL_PASSWORD.finditer(text):
            if not _NOT_A_VALUE.match(url["value"]):
                yield url.span("value")
    if "PRIVATE KEY" in text:
        for key in _PRIVATE_KEY.finditer(text):
            value = key["value"]
            start = key.start("value") + len(value) - len(value.lstrip())
            yield start, start + len(value.strip())
    if ("=" in text or ":" in text) and _MENTIONS_CREDENTIAL.search(text):
        for found in _ASSIGNMENT.finditer(text):
            group = found.lastgroup or "name"
            if is_credential_field(found["name"]) and not _NOT_A_VALUE.match(found[group]):
                yield found.span(group)


def _spellings(secret: str) -> set[str]:
    """The forms in which a secret, or a telling part of it, may have been copied."""
    parts = {secret, secret.strip(), *(secret[start:end] for start, end in spelled_out(secret))}
    parts.update(_BASE64_LINE.findall(secret))
    spellings = set(parts)
    if "\n" in (block := secret.strip()) and len(block) <= _LONGEST_INDENTED:
        spellings.update(block.replace("\n", indent) for indent in _INDENTS)
    for part in parts:
        encoded = part.encode(errors="replace")
        escaped = json.dumps(part, ensure_ascii=False)[1:-1]
        spellings.update((escaped, escaped.translate(GO_JSON_ESCAPES), json.dumps(part)[1:-1]))
        spellings.add(quote(encoded, safe=""))
        if len(part) >= _SHORTEST:
            spellings.add(base64.b64encode(encoded).decode())
            spellings.add(base64.b64encode(encoded + b"\n").decode())
    return spellings


def _is_unlikely_by_chance(value: str) -> bool:
    is_plain = value.isalpha() or value.replace(".", "").isdigit()
    return len(value) >= (_SHORTEST_WORD if is_plain else _SHORTEST) and not value.isspace()


def _blank(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], SENSITIVE]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
