from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import Progress
from typer import Argument, Option

from accesspolicy.roster.importing import RowsHaveErrors, import_people, require_no_errors
from accesspolicy.roster.management.base import FileCommand
from accesspolicy.roster.planning import Options, Report, plan_import
from accesspolicy.roster.presenters import import_json, summary
from accesspolicy.roster.reading.people import People, read_people
from tenancy.authz.access import Access
from tenancy.commandline.base import Bench, Json
from tenancy.errors import Conflict, Invalid

WIDEST_COLUMN = 40


class Command(FileCommand):
    help = "Invite the people in a CSV or XLSX file, and print each one's link, once."

    def handle(
        self,
        bench: Bench,
        file: Annotated[Path, Argument(help="An email column, and optionally name and role.")],
        dry_run: Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
        skip_errors: Annotated[
            bool, Option("--skip-errors", help="Import the good rows of a file with bad ones.")
        ] = False,
        send: Annotated[bool, Option("--send", help="Also mail each person.")] = False,
        accounts: Annotated[bool, Option("--accounts", help="Make accounts and memberships, not invites.")] = False,
        include_invited: Annotated[
            bool, Option("--include-invited", help="Do not skip people who have an invite.")
        ] = False,
        encoding: Annotated[str | None, Option(help="Such as windows-1250, if the guess is wrong.")] = None,
        json: Json = False,
    ) -> None:
        access = self.enter(bench)
        options = Options(accounts=accounts, send=send, include_invited=include_invited)
        try:
            with Path(file).open("rb") as opened:
                people = read_people(opened, encoding=encoding)
        except OSError as error:
            raise Invalid("unreadable_file", f"Cannot read {file}: {error.strerror}.") from None
        try:
            report = plan_import(access, people, options) if dry_run else _run(access, people, options, skip_errors)
            if dry_run and not skip_errors:
                require_no_errors(report)
        except RowsHaveErrors as refusal:
            self._print(refusal.report, json)
            raise Invalid(refusal.code, f"{refusal.detail} Correct the file, or pass --skip-errors.") from None
        self._print(report, json)
        self.note(summary(report) + (" Nothing was changed." if dry_run else ""))
        if report.stopped:
            raise Conflict("import_stopped", "The import stopped early. Import the file again to finish.")

    def _print(self, report: Report, json: bool) -> None:
        self.print_pieces(import_json(report) if json else _table(report))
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


def _run(access: Access, people: People, options: Options, skip_errors: bool) -> Report:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as bar:
        task = bar.add_task("Importing", total=None)
        return import_people(
            access,
            people,
            options,
            skip_errors=skip_errors,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
