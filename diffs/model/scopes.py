"""Name the destinations of a plan. Each scope has a world of its own."""

from dataclasses import dataclass
from typing import Final, Literal, TypeAlias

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
