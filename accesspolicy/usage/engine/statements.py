"""Sends several reads, or several writes, to PostgreSQL as one statement: its round trips are most of a lease's cost.

SQLite runs in this process, and gets them one by one.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tenancy.db.sql import fetch_prepared, on_postgresql
from tenancy.text.json import dumps

Row = tuple[Any, ...]


class Read(NamedTuple):
    """Its first column is never null, and its rows come in no particular order."""

    sql: str
    params: Sequence[Any]
    columns: int

    def rows(self) -> list[Row]:
        return fetch_prepared(self.sql, self.params, binary=True)


@lru_cache(maxsize=256)
def _side_by_side(first: str, *others: str) -> str:
    joins = (f"FULL JOIN ({sql}) read{index} ON FALSE" for index, sql in enumerate(others))
    return f"SELECT * FROM ({first}) first_read {' '.join(joins)}"


def read_together(*reads: Read) -> list[list[Row]]:
    if not on_postgresql():
        return [read.rows() for read in reads]
    params = [param for read in reads for param in read.params]
    rows = fetch_prepared(_side_by_side(*(read.sql for read in reads)), params, binary=True)
    results, start = [], 0
    for read in reads:
        results.append([row[start : start + read.columns] for row in rows if row[start] is not None])
        start += read.columns
    return results


class Upsert(NamedTuple):
    table: str
    columns: tuple[str, ...]
    on_conflict: str
    returning: str = "1"

    def sql(self, source: str) -> str:
        target = f"{self.table} AS stored ({', '.join(self.columns)})"
        return f"INSERT INTO {target} {source} ON CONFLICT {self.on_conflict} RETURNING {self.returning}"


@lru_cache(maxsize=32)
def _one_after_another(*upserts: Upsert) -> str:
    # Rows travel as JSON, so that one prepared statement serves any number of them.
    source = "SELECT {} FROM json_populate_recordset(CAST(NULL AS {}), %s)"
    parts = [upsert.sql(source.format(", ".join(upsert.columns), upsert.table)) for upsert in upserts]
    return f"WITH {', '.join(f'write{index} AS ({part})' for index, part in enumerate(parts))} SELECT * FROM write0"


def write_together(writes: Mapping[Upsert, Sequence[Row]]) -> list[Row]:
    """Each is to a table of its own. Returns what the first that has rows returns."""
    writes = {upsert: rows for upsert, rows in writes.items() if rows}
    if not writes:
        return []
    if on_postgresql():
        params = [
            dumps([dict(zip(upsert.columns, row, strict=True)) for row in rows]).decode()
            for upsert, rows in writes.items()
        ]
        return fetch_prepared(_one_after_another(*writes), params)
    returned = []
    for upsert, rows in writes.items():
        sql = upsert.sql(f"VALUES ({', '.join(['%s'] * len(upsert.columns))})")
        returned.append([result for row in rows for result in fetch_prepared(sql, row)])
    return returned[0]
