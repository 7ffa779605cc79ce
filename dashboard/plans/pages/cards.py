"""Draws stored changes as cards. The first are open; the others fetch their diff when opened."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from django.utils.safestring import SafeString

from dashboard.plans.models import ChangeRow, Plan
from dashboard.plans.pages.links import PlanLinks
from diffs.model.values import Object
from diffs.report.document import change_from_json
from diffs.report.html.changes import body
from diffs.report.html.links import anchor
from diffs.report.html.side_by_side import PAGE_ROWS

_MAX_OPEN: Final = 25
_ROWS_WHEN_LISTED: Final = 100
# How much stored JSON one page may turn into diffs. The time for that grows with its size.
_MAX_READ_BYTES: Final = 400_000
# Roughly, what a card takes beside its diff.
_CLOSED_CARD_BYTES: Final = 950
_COMMENTS_BYTES: Final = 450


class Card(NamedTuple):
    """Holds what a template needs of one change. The renderer has escaped the HTML in `body`."""

    row: ChangeRow
    anchor: str
    url: str
    body: SafeString | None
    heading: str  # Names the scopes, on the first card of each group.


def cards(plan: Plan, rows: Sequence[ChangeRow], room: int, fold_from: int | None) -> list[Card]:
    """Return a card for each row, and open as many as fit in `room` characters of HTML.

    The rows come without their `data`. Rows ranked `fold_from` or later stay closed.
    """
    links = PlanLinks(plan)
    room -= len(rows) * _CLOSED_CARD_BYTES
    wanted = [row for row in rows if room > 0 and (fold_from is None or row.rank < fold_from)]
    data = dict(ChangeRow.objects.filter(pk__in=_affordable(wanted)).values_list("pk", "data"))
    found = []
    for row in rows:
        opened = (
            _body(row, data[row.pk], links, _ROWS_WHEN_LISTED)
            if row.pk in data and room > 0
            else None
        )
        size = len(opened) + _COMMENTS_BYTES if opened else 0
        if size > room:
            opened, size = None, 0
        room -= size
        found.append(_card(row, links, opened))
    return found


def open_card(plan: Plan, row: ChangeRow) -> Card:
    links = PlanLinks(plan)
    return _card(row, links, _body(row, row.data, links, PAGE_ROWS))


def _card(row: ChangeRow, links: PlanLinks, opened: SafeString | None) -> Card:
    heading = row.context.get("heading", "")
    return Card(row, anchor(row.address), links.change(row.address), opened, heading)


def _body(row: ChangeRow, data: Object, links: PlanLinks, lines: int) -> SafeString:
    return SafeString(body(change_from_json(data), links, lines, row.context))


def _affordable(rows: Sequence[ChangeRow]) -> list[int]:
    chosen: list[int] = []
    left = _MAX_READ_BYTES
    for row in rows:
        if row.size <= left and len(chosen) < _MAX_OPEN and row.action != "unchanged":
            chosen.append(row.pk)
            left -= row.size
    return chosen
