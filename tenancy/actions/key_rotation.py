"""Finds out which key the stored secrets are under, and moves them to the present one while the hub runs."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from tenancy.encryption import SealedColumn, encrypt, is_under_present_key, sealed_columns, unseal
from tenancy.errors import Conflict

BATCH = 200


@dataclass
class KeyReport:
    """Numbers of secrets, as they were found."""

    current: int = 0
    # Under one of the old keys, or unencrypted.
    outdated: int = 0
    # By model: those that none of the keys opens.
    unreadable: Counter[str] = field(default_factory=Counter)

    def tally(self, column: SealedColumn, stored: str) -> str | None:
        """Counts a secret, and returns it opened if it is outdated."""
        if is_under_present_key(stored):
            self.current += 1
            return None
        try:
            secret = unseal(stored)
        except Conflict:
            self.unreadable[column.model._meta.label] += 1
            return None
        self.outdated += 1
        return secret

    @property
    def problem(self) -> str | None:
        if not self.unreadable:
            return None
        where = ", ".join(f"{count:,} in {model}" for model, count in self.unreadable.items())
        return f"None of the keys opens some stored secrets ({where}). Add their key to WORKBENCH_OLD_ENCRYPTION_KEYS."


def _map_secrets(column: SealedColumn, value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return value | {key: _map_secrets(column, value[key], change) for key in column.keys if key in value}
    if isinstance(value, list):
        return [_map_secrets(column, item, change) for item in value]
    return change(value) if value and isinstance(value, str) else value


def _rows(column: SealedColumn) -> QuerySet[Any]:
    return column.model._base_manager.order_by("pk")


def _batches(column: SealedColumn) -> Iterator[list[tuple[Any, Any]]]:
    remaining = _rows(column)
    while batch := list(remaining.values_list("pk", column.name)[:BATCH]):
        yield batch
        remaining = _rows(column).filter(pk__gt=batch[-1][0])


def check_secrets(*, sample: bool = False) -> KeyReport:
    """Tries the keys on every stored secret or, for a quick answer, on a `sample` of each column."""
    report = KeyReport()
    for column in sealed_columns():
        for batch in _batches(column):
            for _, value in batch:
                _map_secrets(column, value, partial(report.tally, column))
            if sample:
                break
    return report


def _resealed(report: KeyReport, column: SealedColumn, stored: str) -> str:
    secret = report.tally(column, stored)
    return stored if secret is None else encrypt(secret)


def rotate_keys() -> KeyReport:
    """Re-encrypts what is outdated, and leaves what is unreadable as it is. Safe to interrupt, and to run again."""
    report = KeyReport()
    for column in sealed_columns():
        for batch in _batches(column):
            for pk, value in batch:
                fresh = _map_secrets(column, value, partial(_resealed, report, column))
                if fresh != value:
                    _replace(column, pk, value, fresh)
    return report


@transaction.atomic
def _replace(column: SealedColumn, pk: Any, read: Any, fresh: Any) -> None:
    # One row's lock at a time, so that this can deadlock with nobody.
    row = _rows(column).filter(pk=pk)
    for present in row.select_for_update(no_key=True).values_list(column.name, flat=True):
        if present != read:
            # Someone wrote it meanwhile, and their value is the one to keep.
            fresh = _map_secrets(column, present, partial(_resealed, KeyReport(), column))
        row.update(**{column.name: fresh})
