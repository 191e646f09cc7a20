"""Reads of one row, which the server can make for many waiting requests with one statement."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from django.utils import timezone

from tenancy.db.sql import fetch_prepared, for_each_row, one_row

Values = Sequence[str | None]


class NeedsThread(Exception):
    """This work is too heavy for the event loop, and is to be done again on a thread."""


# Set while a request runs on the event loop. It suspends the request until its row has come.
fetch_together: ContextVar[Callable[[str, Values], Sequence[Any]] | None] = ContextVar("fetch_together", default=None)


def on_event_loop() -> bool:
    return fetch_together.get() is not None


class Lookup:
    """`select_from` is handed a SELECT of the text columns, and returns a SELECT of one row, which may use `now`."""

    def __init__(self, columns: Sequence[str], select_from: Callable[[str], str]) -> None:
        self.columns = columns
        self.for_one = select_from(one_row(columns))
        self.for_many = for_each_row(
            columns, lambda asked: f"SELECT s.place, found.* FROM ({select_from(asked)}) found"
        )

    def fetch(self, values: Values) -> Sequence[Any]:
        if fetch := fetch_together.get():
            return fetch(self.for_many, values)
        return fetch_prepared(self.for_one, dict(zip(self.columns, values, strict=True), now=timezone.now()))[0]
