"""Find the secrets inside one string: a configuration file, a script, a URL or a message."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Final
from urllib.parse import unquote

import orjson

from diffs.model.lazy_regex import lazy
from diffs.model.paths import leaves
from diffs.model.values import Json
from diffs.secrets.find_in_fields import find_in_fields
from diffs.secrets.names import mentions_secret
from diffs.secrets.syntax.assignments import in_assignments
from diffs.secrets.syntax.base64_runs import base64_runs
from diffs.secrets.syntax.commands import in_commands
from diffs.secrets.syntax.config_files import parse_config
from diffs.secrets.syntax.spans import Located, Span, merged
from diffs.secrets.syntax.token_shapes import token_shapes
from diffs.secrets.syntax.urls import in_urls
from diffs.secrets.values import is_template

_SHORTEST: Final = 6
# Most strings of an object are names, paths, images and field names. None of those is searched.
_PLAIN_NAME = lazy(r"(?:[a-z0-9]{1,15}+(?:[-_.:/]|(?=[A-Z][a-z]{2}).|\Z)|/(?!/))++")
# Ignition and OpenShift's MachineConfig hold a file as a percent-encoded URL.
_DATA_URL = lazy(r"""\bdata:[\w/;=.+-]{0,80},([^\s"]++)""")
_LONGEST_CACHED: Final = 500
# A file in a file in a file is still opened. Deeper ones are only scanned line by line.
_DEEPEST: Final = 3


def find_in_text(text: str) -> tuple[Span, ...]:
    """Return where the secrets are, in order and without overlaps."""
    return _find(text, 0)


def _find(text: str, depth: int) -> tuple[Span, ...]:
    if len(text) < _SHORTEST or _PLAIN_NAME.fullmatch(text):
        return ()
    return (_cached_search if len(text) <= _LONGEST_CACHED else _search)(str(text), depth)


def _search(text: str, depth: int) -> tuple[Span, ...]:
    is_named = mentions_secret(text) or "stringData" in text
    may_open = depth < _DEEPEST
    if is_named and may_open and _is_clean_json(text, depth):
        return ()
    spans = [*token_shapes(text), *in_urls(text), *in_commands(text)]
    if may_open:
        spans += (span for span, decoded in base64_runs(text) if _find(decoded, depth + 1))
        encoded = _DATA_URL.finditer(text) if "data:" in text and "%" in text else ()
        spans += (url.span(1) for url in encoded if _find(unquote(url[1]), depth + 1))
    if is_named:
        spans += in_assignments(text)
        if may_open and (documents := parse_config(text)):
            spans = [*_outside_values(spans, documents), *_in_documents(documents, text, depth)]
    return merged(spans)


_cached_search = lru_cache(maxsize=16384)(_search)


def _is_clean_json(text: str, depth: int) -> bool:
    """Clear large JSON, such as a dashboard, without the slower parser that gives positions."""
    if not text.startswith(("{", "[")):
        return False
    try:
        value = orjson.loads(text)
        orjson.dumps(value)  # Refuses what is nested too deeply to walk.
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return False
    fields = find_in_fields(value)
    return not (fields.secrets or any(_find(inner, depth + 1) for _, _, inner in fields.texts))


def _outside_values(spans: list[Span], documents: list[Json]) -> Iterator[Span]:
    """Drop what was found in a value that a parser has read. Findings in comments stay."""
    scalars = (leaf for _, leaf in leaves(documents)) if spans else ()
    read = merged(leaf.span for leaf in scalars if isinstance(leaf, Located) and leaf)
    starts = [start for start, _ in read]
    for start, end in spans:
        position = bisect_right(starts, start) - 1
        if position < 0 or start >= read[position][1]:
            yield start, end


def _in_documents(documents: list[Json], text: str, depth: int) -> Iterator[Span]:
    for document in documents:
        fields = find_in_fields(document)
        texts = [value for _, _, value in fields.texts]
        for secret in fields.secrets:
            for _, value in leaves(secret.value):
                if secret.hint is None and isinstance(value, str) and is_template(value):
                    texts.append(value)  # The references that fill a Secret must stay readable.
                elif isinstance(value, Located):
                    yield value.span
                elif value and isinstance(value, str | int | float):
                    yield from _copies(value, text)
        for value in texts:
            for start, end in _find(value, depth + 1):
                if isinstance(value, Located):
                    yield from _within(value, start, end, text)
                else:
                    yield from _copies(value[start:end], text)


def _within(value: Located, start: int, end: int, text: str) -> list[Span]:
    """Map a span of a parsed value to the text, where it may be indented or escaped."""
    first, last = value.span
    if text[first:last] == value:
        return [(first + start, first + end)]
    return [(first + a, first + b) for a, b in _copies(value[start:end], text[first:last])]


def _copies(value: Json, text: str) -> list[Span]:
    """Search for a value whose position is not known. If it is not found, hide all the text."""
    spans = []
    for line in filter(None, map(str.strip, str(value).splitlines())):
        spellings = "|".join(map(re.escape, {line, json.dumps(line, ensure_ascii=False)[1:-1]}))
        # A short value must not match in the middle of a word.
        pattern = spellings if len(line) >= 12 else rf"(?:(?<!\w)|(?<=\\n))(?:{spellings})(?!\w)"
        spans += [found.span() for found in re.finditer(pattern, text)] or [(0, len(text))]
    return spans
