from collections.abc import Iterable, Iterator
from typing import Any

from accesspolicy.roster.models import Import
from accesspolicy.roster.planning import Report
from accesspolicy.roster.presenters import import_json
from tenancy.commandline.base import HubCommand

WIDEST_COLUMN = 40


class FileCommand(HubCommand):
    """Prints UTF-8 whatever the locale, since the output is a file to keep."""

    def execute(self, *args: Any, **options: Any) -> Any:
        if hasattr(self.stdout, "reconfigure"):
            self.stdout.reconfigure(encoding="utf-8", newline="")
        return super().execute(*args, **options)

    def print_pieces(self, pieces: Iterable[str]) -> None:
        for piece in pieces:
            self.stdout.write(piece, ending="")


class ReportCommand(FileCommand):
    def print_report(self, report: Report, run: Import | None, json: bool) -> None:
        self.print_pieces(import_json(report, run) if json else _table(report))
        for note in report.notes:
            self.note(_printable(note))


def _table(report: Report) -> Iterator[str]:
    """A line at a time, since there may be 100,000."""

    def lines() -> Iterator[tuple[str, ...]]:
        yield "line", "email", "name", "role", "outcome", ""
        for row in report.rows:
            yield str(row.line), row.email, row.name, row.role, row.outcome, row.url or row.message

    widths = [min(max(len(line[column]) for line in lines()), WIDEST_COLUMN) for column in range(5)]
    for line in lines():
        yield _printable("  ".join(map(str.ljust, line, [*widths, 0])).rstrip()) + "\n"


def _printable(text: str) -> str:
    """A bad row is shown as the file has it, but must not steer the terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else "\ufffd" for char in text)
