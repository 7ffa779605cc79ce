"""A plan cut into pieces of bounded size, so that drawing a page never needs all of it."""

from collections.abc import Iterator
from typing import Final

from diffs.model.change import Change
from diffs.model.plan import Plan
from diffs.model.values import Json
from diffs.report.grouping import tiers
from diffs.report.overview.build import overview_of

OVERVIEW: Final = "overview"


def sections(plan: Plan) -> Iterator[tuple[str, int, Json]]:
    """Each piece as (name, page, JSON): the overview, then the later pages of its lists."""
    overview, pages = overview_of(plan)
    yield OVERVIEW, 0, overview
    for number, listing in enumerate(pages):
        yield listing["name"], number, listing


def review_order(plan: Plan) -> list[Change]:
    return [change for tier in tiers(plan) for change in tier]
