"""Turns the text of a search box into conditions on plans or on changes."""

import re
import unicodedata
from typing import Final

import orjson
from django.db.models import Q

from dashboard.core.fields import storable

_MOST_WORDS: Final = 10
_LONGEST_SEARCH: Final = 2000
_PLAN_NUMBER = re.compile(r"#?([0-9]{1,18})")
# What precedes the text on a line of a diff: indentation, a diff marker, and list dashes.
_LINE_START = re.compile(r"\A\s*(?:\+|[-~<>]\s)?(?:\s*-\s)*\s*")
_KEY_AND_VALUE = re.compile(r'"?([^"]+?)"?:(?:\s+(.*?),?)?', re.DOTALL)
# A value that starts on the next line: a block of text, or a map or list of indented JSON.
_OPENS_BLOCK = re.compile(r"\|2?[-+]?|[{\[]")


def searchable(text: str) -> str:
    """Return the form in which text is both indexed and searched for."""
    return unicodedata.normalize("NFC", storable(text)).lower()


def plans_matching(text: str) -> Q:
    """Match the plans that have every word in their number, title, author or target."""
    condition = Q()
    for word in _words(text):
        found = Q(search__contains=word) | Q(target__name__icontains=word)
        if number := _PLAN_NUMBER.fullmatch(word):
            found |= Q(pk=int(number[1]))
        condition &= found
    return condition


def changes_matching(text: str) -> Q:
    """Match the changes that have every word in their search text, or the whole line in a diff."""
    condition = Q()
    for word in _words(text):
        found = Q(search__contains=word)
        if (escaped := _as_in_json(word)) != word:
            found |= Q(search__contains=escaped)
        condition &= found
    for fragment in _line_as_stored(storable(text.strip()[:_LONGEST_SEARCH])):
        condition |= Q(data__icontains=fragment)
    return condition


def _words(text: str) -> list[str]:
    return searchable(text[:_LONGEST_SEARCH]).split()[:_MOST_WORDS]


def _line_as_stored(text: str) -> set[str]:
    """Return the ways in which a line of YAML from a diff can appear in a change's stored JSON.

    A single word gives none. It should find only changed fields, not the lines around them.
    """
    line = _LINE_START.sub("", text)
    if line == text and len(text.split()) < 2 and not text.endswith(":"):
        return set()
    forms = {line}
    if pair := _KEY_AND_VALUE.fullmatch(line):
        key, value = pair[1], pair[2] or ""
        value = "" if _OPENS_BLOCK.fullmatch(value) else value
        forms |= {f'"{key}":{value}', f'"{key}":"{_as_in_json(value)}'}
    # The line may be part of a file in a ConfigMap, whose quotes are escaped in the JSON.
    return {*forms, *map(_as_in_json, forms)} - {""}


def _as_in_json(text: str) -> str:
    return orjson.dumps(text).decode()[1:-1]
