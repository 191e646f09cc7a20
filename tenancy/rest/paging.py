"""Lists, paged by a cursor so that a far page costs no more than the first."""

import base64
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from django.db.models import Q, QuerySet
from pydantic import Field
from typing_extensions import TypedDict

from tenancy.errors import Invalid
from tenancy.models import Record
from tenancy.rest.inputs import Query

DEFAULT_LIMIT = 50
MAX_LIMIT = 200

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Record)


class PageQuery(Query):
    cursor: str | None = None
    limit: Annotated[int, Field(ge=1, le=MAX_LIMIT)] = DEFAULT_LIMIT


class Page(TypedDict, Generic[Item]):
    data: list[Item]
    nextCursor: str | None


def whole(items: Iterable[Item]) -> Page[Item]:
    """A list that has a small bound of its own."""
    return {"data": list(items), "nextCursor": None}


def _cursor_after(row: Record) -> str:
    return base64.urlsafe_b64encode(f"{row.created_at.isoformat()} {row.pk}".encode()).decode().rstrip("=")


def _position(cursor: str) -> tuple[datetime, str]:
    try:
        moment, key = base64.urlsafe_b64decode(cursor + "==").decode("ascii").split(" ")
        if key.isprintable():
            return datetime.fromisoformat(moment).astimezone(UTC), key
    except (ValueError, OverflowError):
        pass
    raise Invalid("invalid_cursor", "Send the `nextCursor` of the page before, unchanged.", field="cursor")


def page(
    rows: QuerySet[Row], query: PageQuery, present: Callable[[Row], Item], *, newest_first: bool = False
) -> Page[Item]:
    beyond, sign = ("lt", "-") if newest_first else ("gt", "")
    if query.cursor:
        moment, key = _position(query.cursor)
        rows = rows.filter(
            Q(**{f"created_at__{beyond}": moment}) | Q(**{f"pk__{beyond}": key}), **{f"created_at__{beyond}e": moment}
        )
    fetched = list(rows.order_by(f"{sign}created_at", f"{sign}pk")[: query.limit + 1])
    shown = fetched[: query.limit]
    return {
        "data": [present(row) for row in shown],
        "nextCursor": _cursor_after(shown[-1]) if len(fetched) > len(shown) else None,
    }
