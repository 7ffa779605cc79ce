"""Name the destinations of a plan. Each scope has a world of its own."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Final, Literal, TypeAlias

from diffs.model.wording import count, some_of

# `untouched`: the edit does not reach the scope, so it was not built.
ScopeState: TypeAlias = Literal["compared", "created", "deleted", "failed", "untouched"]
_SEPARATOR: Final = "::"


@dataclass(frozen=True, slots=True)
class Scope:
    """A cluster, or a root that nothing else uses. `roots` are the folders that were built."""

    name: str
    state: ScopeState = "compared"
    roots: tuple[str, ...] = ()


def in_scope(scope: str | None, address: str) -> str:
    """Make an address unique in a plan that has several scopes."""
    return address if scope is None else f"{scope}{_SEPARATOR}{address}"


def without_scope(scope: str | None, address: str) -> str:
    return address if scope is None else address.removeprefix(scope + _SEPARATOR)


def find_scope(names: Container[str], address: str) -> str | None:
    """Find the scope that an address starts with. A scope's or an object's name may hold `::`."""
    while _SEPARATOR in address:
        address = address.rpartition(_SEPARATOR)[0]
        if address in names:
            return address
    return None


def name_scopes(scopes: Iterable[str | None], most: int = 3) -> str:
    """List scopes for a sentence: `a and b`, or `9 scopes (a, b, c and 6 more)`."""
    names = sorted({scope for scope in scopes if scope is not None})
    listed = some_of(names, most)
    return listed if len(names) <= most + 1 else f"{count(len(names), 'scope')} ({listed})"
