"""A plan cut into pieces of bounded size, so that drawing a page never needs all of it."""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from diffs.model.change import Action, Change
from diffs.model.plan import Plan
from diffs.model.values import Json
from diffs.report.overview.whole import overview_of

OVERVIEW: Final = "overview"
_WORST_FIRST: Final[tuple[Action, ...]] = (
    "rejected", "delete", "replace", "update", "forget", "create", "read", "unchanged",
)  # fmt: skip


def sections(plan: Plan) -> Iterator[tuple[str, int, Json]]:
    """Each piece as (name, page, JSON): the overview, then the later pages of its lists."""
    overview, pages = overview_of(plan)
    yield OVERVIEW, 0, overview
    for number, listing in enumerate(pages):
        yield listing["name"], number, listing


def review_order(plan: Plan) -> list[Change]:
    """The worst first, and one of a kind before repeats. Then the ignored, then the unchanged."""
    repeated = Counter(address for repeat in plan.repeats for address in repeat.addresses)

    def order(change: Change) -> tuple[bool, bool, int, bool]:
        only_repeats = 0 < len(change.fields) <= repeated[change.address]
        return (
            not change.is_notable,
            change.ignored,
            _WORST_FIRST.index(change.action),
            only_repeats,
        )

    return sorted(plan.changes, key=order)
