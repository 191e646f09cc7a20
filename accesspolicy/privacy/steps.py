"""A sweep goes once through one table, a small window of it in each step."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet

from accesspolicy.privacy.traces import Traces
from tenancy.cleanup.queue import STEP_ROWS

# Given where it left off, or None at first. Returns where to go on, as JSON, or None at the end.
Sweep = Callable[[Traces, Any], Any]
Cleaner = Callable[[Traces, QuerySet[Any]], None]


def through(table: Callable[[], QuerySet[Any]], clean: Cleaner, size: int = STEP_ROWS) -> Sweep:
    """The window counts the rows that are read, not those that match, so a step is short however few do."""

    def sweep(traces: Traces, after: Any) -> Any:
        rows = table() if after is None else table().filter(pk__gt=after)
        last = next(iter(rows.order_by("pk").values_list("pk", flat=True)[size - 1 : size]), None)
        clean(traces, rows if last is None else rows.filter(pk__lte=last))
        return last

    return sweep


def addresses_in(*columns: str) -> Cleaner:
    """For columns of text or JSON, in a model that has `created_at`."""

    def clean(traces: Traces, rows: QuerySet[Any]) -> None:
        likely = rows.filter(traces.might_be_in(*columns))
        for pk, created_at, *values in likely.values_list("pk", "created_at", *columns):
            cleaned = traces.without_addresses(values, created_at)
            if changed := {name: new for name, old, new in zip(columns, values, cleaned, strict=True) if new != old}:
                rows.model._base_manager.filter(pk=pk).update(**changed)

    return clean
