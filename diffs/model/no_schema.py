"""Write the `no-schema` note, and read its kinds back so that several notes can be merged."""

import re
from collections.abc import Sequence
from typing import Final

from diffs.model.lazy_regex import lazy
from diffs.model.wording import some_of

NO_SCHEMA: Final = "no-schema"
NOT_PREDICTED: Final = "defaults, list merging and validation are not predicted"
_NOTE = lazy(f"There is no schema for (.+), so {NOT_PREDICTED}", re.DOTALL)


def no_schema_message(kinds: Sequence[str]) -> str:
    """Each of `kinds` reads like `Widget in example.com/v1`."""
    crds = "its CustomResourceDefinition" if len(kinds) == 1 else "their CustomResourceDefinitions"
    return (
        f"There is no schema for {some_of(kinds, len(kinds))}, so {NOT_PREDICTED}. "
        f"Add {crds} to the input or the snapshot, or plan with --live."
    )


def kinds_named_in(message: str) -> list[str]:
    found = _NOTE.match(message)
    return re.split(", | and ", found[1]) if found else []
