"""Cursor paging: no count and no offset, so a late page costs as much as the first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from dashboard.core.errors import InvalidError
from dashboard.core.web import public_url

M = TypeVar("M", bound=Model)
_BATCH_ROWS = 2000


@dataclass(frozen=True)
class Page(Generic[M]):
    items: list[M]
    cursor: str | None  # Of the next page.

    def next_path(self, request: HttpRequest) -> str | None:
        """The request's own path and filters, at the next page."""
        if self.cursor is None:
            return None
        query = request.GET.copy()
        query["cursor"] = self.cursor
        return f"{request.path}?{query.urlencode()}"

    def next_url(self, request: HttpRequest) -> str | None:
        path = self.next_path(request)
        return public_url(path, request) if path else None


def paginate(rows: QuerySet[M], order: str, cursor: str | None, limit: int) -> Page[M]:
    """`order` names an integer column that is unique among the rows, such as "-pk"."""
    column = order.removeprefix("-")
    if cursor:
        if not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 19):
            raise InvalidError("The cursor is not one that this server gave out.", field="cursor")
        rows = rows.filter(**{f"{column}__{'gt' if column == order else 'lt'}": int(cursor)})
    items = list(rows.order_by(order)[: limit + 1])
    more = len(items) > limit
    return Page(items[:limit], str(getattr(items[limit - 1], column)) if more else None)


def in_batches(rows: QuerySet[M], column: str) -> Iterator[M]:
    """Yield every row in the order of a unique column, with one query for each batch.

    `iterator()` alone would fetch them all at once: server-side cursors are off, for PgBouncer.
    """
    remaining = rows = rows.order_by(column)
    while True:
        row = None
        for row in remaining[:_BATCH_ROWS].iterator():
            yield row
        if row is None:
            return
        remaining = rows.filter(**{f"{column}__gt": getattr(row, column)})
