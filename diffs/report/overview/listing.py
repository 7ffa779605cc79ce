"""Lists whose first few items travel with the overview, and the others on numbered pages."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Final, Generic, TypedDict, TypeVar

from diffs.model.change import Action, Change

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
PAGE_ITEMS: Final = 50
_LONGEST_TEXT: Final = 1_500


class Listing(TypedDict, Generic[T]):
    name: str  # What the items are, which decides how they are drawn.
    items: list[T]
    rest: int
    next: int | None


class Ref(TypedDict):
    """An object that is mentioned. It has no action unless the plan has a change for it."""

    address: str
    kind: str
    namespace: str | None
    name: str
    action: Action | None


class Lister:
    """Makes listings, and keeps the pages that they lead to."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self.changes = {change.address: change for change in changes}
        self.pages: list[Listing[Any]] = []

    def listing(self, name: str, items: Sequence[T], first: int) -> Listing[T]:
        if len(items) <= first + 1:  # "1 more" would take as much room as the item.
            return Listing(name=name, items=list(items), rest=0, next=None)
        stops = range(first, len(items) + PAGE_ITEMS, PAGE_ITEMS)
        parts: list[Listing[T]] = []
        for start, stop in zip([0, *stops], stops, strict=False):
            rest = max(len(items) - stop, 0)
            following = len(self.pages) + len(parts) if rest else None
            parts.append(
                Listing(name=name, items=list(items[start:stop]), rest=rest, next=following)
            )
        self.pages.extend(parts[1:])
        return parts[0]

    def refs(self, addresses: Iterable[str | None], first: int = 3) -> Listing[Ref]:
        found = [self.ref(address) for address in dict.fromkeys(addresses) if address]
        return self.listing("refs", found, first)

    def ref(self, address: str) -> Ref:
        if change := self.changes.get(address):
            kind, namespace, name = shown_as(address, change.kind, change.namespace, change.name)
            return Ref(
                address=address, kind=kind, namespace=namespace, name=name, action=change.action
            )
        kind, _, rest = address.partition("/")
        namespace, _, name = rest.rpartition("/")
        kind = kind.partition(".")[0] if rest else kind
        return Ref(address=address, kind=kind, namespace=namespace or None, name=name, action=None)


def shown_as(
    address: str, kind: str, namespace: str | None, name: str
) -> tuple[str, str | None, str]:
    """A Terraform resource goes by its address alone, which also holds its module and index."""
    if kind[:1].islower() and f"{kind}.{name}" in address:
        return "", None, address
    return kind, namespace, name


def clip(text: str, length: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
