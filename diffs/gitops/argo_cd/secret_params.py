"""Find what an ApplicationSet's template makes from secrets, by filling it in with others."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Final

from diffs.model.errors import InputError, LimitError
from diffs.model.paths import get_at, leaves
from diffs.model.resource import Resource
from diffs.model.values import UNKNOWN_PATTERN, Json, Object
from diffs.secrets.find_in_objects import find_secrets
from diffs.secrets.scrambling import scrambled
from diffs.secrets.values import is_name

_KEPT: Final = re.compile(f"({UNKNOWN_PATTERN.pattern})")
# A shorter secret may turn up by chance, so the whole field is hidden.
_DISTINCTIVE: Final = 12


def with_secret_fields(
    fill: Callable[[Object], Resource], params: Object, known: set[str]
) -> Resource:
    """Run `fill`, mark what it made from the secrets in `params`, and add those to `known`."""
    secrets = find_secrets(params).values
    if not secrets:
        return fill(params)
    known |= secrets
    pattern = re.compile("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))))
    other = _attempt(fill, _scrambled(params, pattern))
    made = _attempt(fill, params)
    if isinstance(made, InputError):
        if str(made) == str(other):
            raise made
        raise InputError("the template fails on a parameter that is secret", made.file, made.line)
    fields: dict[str, tuple[str, ...]] = {}
    for path, leaf in leaves(made.body):
        # If the template accepts no other secret, only the copies can be found.
        copied = _scrambled(leaf, pattern)
        counterpart = get_at(other.body, path) if isinstance(other, Resource) else copied
        if leaf != counterpart:
            parts = tuple(pattern.findall(str(leaf)))
            can_search = all(len(part) >= _DISTINCTIVE and not is_name(part) for part in parts)
            fields[str(leaf)] = parts if can_search and copied == counterpart else ()
    return replace(made, secret_fields=fields or None)


def _attempt(fill: Callable[[Object], Resource], params: Object) -> Resource | InputError:
    try:
        return fill(params)
    except LimitError:
        raise
    except InputError as error:
        return error


def _scrambled(value: Json, secrets: re.Pattern[str]) -> Json:
    if isinstance(value, dict):
        return {key: _scrambled(child, secrets) for key, child in value.items()}
    if isinstance(value, list):
        return [_scrambled(item, secrets) for item in value]
    if isinstance(value, str):
        return secrets.sub(lambda found: scrambled(found[0], _KEPT), value)
    return value
