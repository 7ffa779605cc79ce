"""Name the destinations of a plan. Each scope has a world of its own."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Final, Literal, TypeAlias

from diffs.model.wording import count, some_of

# `untouched`: the edit does not reach the scope, so it was not built.
ScopeState: TypeAlias = Literal["compared", "created", "deleted", "failed", "untouched"]
_SEPARATOR: Final = "::"
# In a list of scopes that is longer than this, scopes in one folder share its name.
_LONGEST_PLAIN_LIST: Final = 80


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
    """List scopes: `a and b`, `overlays/{a, b, c}`, or `9 scopes (a, b, c and 6 more)`."""
    names = sorted({scope for scope in scopes if scope is not None})
    if names == ["."]:
        return "the top folder"
    shown = names if len(names) <= most + 1 else names[:most]
    parts = _by_folder(shown) if len(", ".join(shown)) > _LONGEST_PLAIN_LIST else shown
    if len(shown) == len(names):
        return some_of(parts, len(parts))
    return f"{count(len(names), 'scope')} ({', '.join(parts)} and {len(names) - most:,} more)"


def _by_folder(names: list[str]) -> list[str]:
    folders: dict[str, list[str]] = {}
    for name in names:
        folder, slash, last = name.rpartition("/")
        folders.setdefault(folder + slash, []).append(last)
    parts = []
    for folder, lasts in folders.items():
        if folder and len(lasts) > 2:
            parts.append(f"{folder}{{{', '.join(lasts)}}}")
        else:
            parts += (folder + last for last in lasts)
    return parts
