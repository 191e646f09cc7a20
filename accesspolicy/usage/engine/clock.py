"""Use is counted in whole milliseconds since 1970 and in days since then, so that every sum is exact."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from django.utils import timezone

SECOND = 1000
DAY = 86_400 * SECOND
# How long an ended lease and an idempotency key are remembered: longer than any period.
MEMORY = 35 * DAY

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def now() -> int:
    return (timezone.now() - _EPOCH) // _MILLISECOND


def moment(time: int) -> datetime:
    return _EPOCH + time * _MILLISECOND


def date_of(day: int) -> date:
    return moment(day * DAY).date()


def day_of(when: date) -> int:
    return (when - _EPOCH.date()).days


def next_midnight(time: int) -> int:
    return (time // DAY + 1) * DAY


def by_day(start: int, end: int) -> Iterator[tuple[int, int]]:
    """Each day that the span touches, with its share of the span."""
    while start < end:
        until = min(end, next_midnight(start))
        yield start // DAY, until - start
        start = until


def period(time: int) -> range:
    """The days of the calendar month, in UTC."""
    return _month_of(time // DAY)


@lru_cache(maxsize=4)
def _month_of(day: int) -> range:
    first = moment(day * DAY).replace(day=1)
    following = (first + timedelta(days=31)).replace(day=1)
    return range((first - _EPOCH).days, (following - _EPOCH).days)
