"""The shape of every list, and of every JSON request body."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja import Field, Schema
from pydantic import ConfigDict

from dashboard.core.paging import paginate

M = TypeVar("M", bound=Model)
T = TypeVar("T")


class Body(Schema):
    """A misspelt key is refused: ignoring it could leave a restriction off."""

    model_config = ConfigDict(extra="forbid")


class Listing(Schema, Generic[T]):
    items: list[T]
    next: str | None


class Paging(Schema):
    cursor: str | None = None
    limit: int = Field(100, ge=1, le=1000)

    def of(
        self,
        request: HttpRequest,
        rows: QuerySet[M],
        order: str = "pk",
        show: Callable[[M], Any] = lambda row: row,
    ) -> dict[str, Any]:
        page = paginate(rows, order, self.cursor, self.limit)
        return {"items": [show(row) for row in page.items], "next": page.next_url(request)}
