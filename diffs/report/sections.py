"""Cut a plan's overview into pieces of bounded size, so that a page never loads a whole plan."""

from collections.abc import Iterator
from typing import Final

from diffs.model.plan import Plan
from diffs.model.values import Json
from diffs.report.grouping import Grouping
from diffs.report.overview.build import overview_of

OVERVIEW: Final = "overview"


def sections(plan: Plan, grouping: Grouping) -> Iterator[tuple[str, int, Json]]:
    """Yield each piece as (name, page, JSON): the overview, then the later pages of its lists."""
    overview, pages = overview_of(plan, grouping)
    yield OVERVIEW, 0, overview
    for number, listing in enumerate(pages):
        yield listing["name"], number, listing
