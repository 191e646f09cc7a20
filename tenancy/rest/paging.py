"""Lists, paged by a cursor so that a far page costs no more than the first."""

import base64
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import Q, QuerySet
from pydantic import Field
from typing_extensions import TypedDict

from tenancy.db.compiled import Listing, fetch_compiled
from tenancy.db.sizes import fitting
from tenancy.errors import Invalid
from tenancy.models import Record
from tenancy.rest.inputs import Query

DEFAULT_LIMIT = 50
MAX_LIMIT = 200
MAX_SIFTED_BATCHES = 10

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


def _cursor_after(row: Any) -> str:
    key = row.pk if isinstance(row, Record) else row.id
    return base64.urlsafe_b64encode(f"{row.created_at.isoformat()} {key}".encode()).decode().rstrip("=")


def _position(cursor: str | None) -> tuple[datetime | None, str]:
    if not cursor:
        return None, ""
    try:
        moment, key = base64.urlsafe_b64decode(cursor + "==").decode("ascii").split(" ")
        if key.isprintable():
            return datetime.fromisoformat(moment).astimezone(UTC), key
    except (ValueError, OverflowError):
        pass
    raise _invalid_cursor()


def _invalid_cursor() -> Invalid:
    return Invalid("invalid_cursor", "Send the cursor that the page before gave, unchanged.", field="cursor")


def _following(rows: QuerySet[Any], after: Any, key: Any, newest_first: bool) -> QuerySet[Any]:
    beyond, sign = ("lt", "-") if newest_first else ("gt", "")
    if after:
        later = Q(**{f"created_at__{beyond}": after}) | Q(**{f"pk__{beyond}": key})
        try:
            rows = rows.filter(later, **{f"created_at__{beyond}e": after})
        except ValueError:
            # These rows are numbered, and the cursor's key is no number.
            raise _invalid_cursor() from None
    return rows.order_by(f"{sign}created_at", f"{sign}pk")


def _page_of(fetched: list[Any], limit: int, present: Callable[[Any], Item]) -> Page[Item]:
    """One more row is fetched than the page holds, which tells whether there is a next."""
    return {
        "data": list(map(present, fetched[:limit])),
        "nextCursor": _cursor_after(fetched[limit - 1]) if len(fetched) > limit else None,
    }


def page(
    rows: QuerySet[Row], query: PageQuery, present: Callable[[Row], Item], *, newest_first: bool = False
) -> Page[Item]:
    """Has fewer rows than the limit if they are large."""
    following = _following(rows, *_position(query.cursor), newest_first)
    limit = fitting(following, query.limit)
    return _page_of(list(following[: limit + 1]), limit, present)


def sifted_page(
    rows: QuerySet[Row], query: PageQuery, keep: Callable[[list[Row]], Iterable[Row]], present: Callable[[Row], Item]
) -> Page[Item]:
    """Of the rows that `keep` picks from each batch. If it picks few, a page can be short before the last."""
    kept: list[Row] = []
    cursor = query.cursor
    for _ in range(MAX_SIFTED_BATCHES):
        batch = list(_following(rows, *_position(cursor), newest_first=False)[: query.limit + 1])
        kept += keep(batch)
        if len(kept) > query.limit or len(batch) <= query.limit:
            return _page_of(kept, query.limit, present)
        cursor = _cursor_after(batch[-1])
    return {"data": list(map(present, kept)), "nextCursor": cursor}


def _columns(
    listing: Callable[..., QuerySet[Any]], row_type: Any, after: Any, key: Any, limit: int, **arguments: Any
) -> QuerySet[Any, Any]:
    return _following(listing(**arguments).values_list(*row_type.columns()), after, key, False)[: limit + 1]


def light_page(listing: Listing[Any], row_type: Any, query: PageQuery, present: Callable[[Any], Item]) -> Page[Item]:
    """For the busiest lists: SQL that is built once, and named tuples in place of model instances."""
    after, key = _position(query.cursor)
    window = {"row_type": row_type, "after": after, "key": key, "limit": query.limit}
    arguments: dict[str, Any] = {"listing": listing.build, **window, **listing.arguments}
    rows = _columns(**arguments) if listing.filtered else fetch_compiled(_columns, **arguments)
    return _page_of(list(map(row_type._make, rows)), query.limit, present)
