"""Split a list into its first items, which the overview holds, and numbered later pages."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Final, Generic, NotRequired, TypedDict, TypeVar

from diffs.model.change import Action
from diffs.model.plan import Plan
from diffs.model.scopes import without_scope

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
    """An object that the page mentions. `action` is None if the plan has no change for it."""

    address: str
    kind: str
    namespace: str | None
    name: str
    action: Action | None
    scope: NotRequired[str]


class Lister:
    """Makes the listings of one plan, and collects their later pages."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.changes = {change.address: change for change in plan.changes}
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
        change = self.changes.get(address)
        scope = change.scope if change else self._plan.scope_of(address)
        local = without_scope(scope, address)
        if change:
            kind, namespace, name = shown_as(local, change.kind, change.namespace, change.name)
        else:
            kind, _, rest = local.partition("/")
            namespace, _, name = rest.rpartition("/")
            kind = kind.partition(".")[0] if rest else kind
        action = change.action if change else None
        ref = Ref(address=address, kind=kind, namespace=namespace or None, name=name, action=action)
        if scope:
            ref["scope"] = scope
        return ref


def shown_as(
    address: str, kind: str, namespace: str | None, name: str
) -> tuple[str, str | None, str]:
    """Show a Terraform resource by its address alone, which also holds its module and index."""
    if kind[:1].islower() and f"{kind}.{name}" in address:
        return "", None, address
    return kind, namespace, name


def full_name(ref: Ref) -> str:
    return f"{ref['namespace']}/{ref['name']}" if ref["namespace"] else ref["name"]


def clip(text: str, length: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
