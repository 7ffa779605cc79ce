"""Read YAML or JSON that is held in a string, well enough to find the secrets in it."""

import re
from collections.abc import Iterator
from contextlib import suppress

from diffs.load.documents import parse_documents
from diffs.model.errors import InputError
from diffs.model.values import Json

_SEPARATOR = re.compile(r"^---.*$", re.MULTILINE)
_ACTION = re.compile(r"\{\{(?:[^{}]|\}(?!\})){0,2000}\}\}")
_LINE_OF_ACTIONS = re.compile(r"^[ \t]*(\$_[ \t]*)+$", re.MULTILINE)
_ANCHOR, _ALIAS = re.compile(r"[\s\[{,:]&[\w-]"), re.compile(r"(?<=[\s\[{,:])\*[\w-]+")


def embedded_documents(text: str) -> Iterator[Json]:
    """Template actions are blanked, and a document that still cannot be read is passed over."""
    blanked = _LINE_OF_ACTIONS.sub("", _ACTION.sub("$_", text))
    for source in _SEPARATOR.split(blanked):
        if _ANCHOR.search(source):
            # Each of many strings could otherwise expand to the whole alias budget.
            source = _ALIAS.sub("{}", source)
        with suppress(InputError):
            yield from (document.value for document in parse_documents(source))
