"""An import's result, as JSON, as a CSV file and in a sentence."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import NotRequired

from typing_extensions import TypedDict

from accesspolicy.roster.models import Import, ImportStatus
from accesspolicy.roster.planning import Outcome, Report, RowResult
from tenancy.presenters import GroupName
from tenancy.text.downloads import Download, csv_download, json_list
from tenancy.text.json import dumps

_DONE = {"invite": "invited", "add": "added", "skip": "skipped", "error": "with errors"}
_PLANNED = {"invite": "to invite", "add": "to add", "skip": "to skip", "error": "with errors"}


class ImportRowData(TypedDict):
    line: int
    email: str
    name: str
    role: str
    outcome: Outcome
    message: str
    url: NotRequired[str]
    groups: NotRequired[list[GroupName]]


class ImportSummaryData(TypedDict):
    id: str
    filename: str
    status: ImportStatus
    percent: int
    createdAt: datetime
    expiresAt: datetime


class ImportData(TypedDict):
    # A dry run or a refused file is not kept, and has none of these.
    id: NotRequired[str]
    status: NotRequired[ImportStatus]
    percent: NotRequired[int]
    expiresAt: NotRequired[datetime]
    applied: bool
    counts: dict[str, int]
    notes: list[str]
    rows: list[ImportRowData]


def _row_data(row: RowResult) -> ImportRowData:
    data: ImportRowData = {
        "line": row.line,
        "email": row.email,
        "name": row.name,
        "role": row.role,
        "outcome": row.outcome,
        "message": row.message,
    }
    if row.url:
        data["url"] = row.url
    if row.groups:
        data["groups"] = [{"id": id_, "name": name} for id_, name in row.groups.items()]
    return data


def import_summary_data(run: Import) -> ImportSummaryData:
    return {
        "id": run.id,
        "filename": run.filename,
        "status": ImportStatus(run.status),
        "percent": run.percent,
        "createdAt": run.created_at,
        "expiresAt": run.expires_at,
    }


def import_data(report: Report, run: Import | None = None) -> ImportData:
    rows = [_row_data(row) for row in report.rows]
    data: ImportData = {"applied": report.applied, "counts": report.counts, "notes": report.notes, "rows": rows}
    if run:
        data.update(
            {"id": run.id, "status": ImportStatus(run.status), "percent": run.percent, "expiresAt": run.expires_at}
        )
    return data


def import_json(report: Report, run: Import | None) -> Iterator[str]:
    """`import_data` in pieces, since a long result is several times its size as one text."""
    head = {**import_data(replace(report, rows=[]), run), "counts": report.counts}
    del head["rows"]
    yield dumps(head).decode().removesuffix("}") + ',"rows":'
    yield from json_list(map(_row_data, report.rows))
    yield "}\n"


def report_csv(report: Report) -> Download:
    columns = ["line", "email", "name", "role", "outcome", "message", "url"]
    return csv_download("import-result.csv", columns, ([getattr(row, name) for name in columns] for row in report.rows))


def tally(report: Report) -> dict[str, int]:
    """The counts that are not zero, by their words."""
    words = _DONE if report.applied else _PLANNED
    return {words[outcome]: count for outcome, count in report.counts.items() if count}


def summary(report: Report) -> str:
    return (", ".join(f"{count:,} {words}" for words, count in tally(report).items()) or "The file lists nobody") + "."
