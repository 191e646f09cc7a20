from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import Progress
from typer import Argument, Option

from accesspolicy.roster.importing import RowsHaveErrors, attend, require_no_errors, start_import
from accesspolicy.roster.management.base import ReportCommand
from accesspolicy.roster.models import Import, ImportStatus
from accesspolicy.roster.planning import Options, plan_import
from accesspolicy.roster.presenters import summary
from accesspolicy.roster.reading.people import read_people
from accesspolicy.roster.results import report_of
from tenancy.commandline.base import Bench, Json
from tenancy.errors import Conflict, Invalid


class Command(ReportCommand):
    help = "Invite the people in a CSV or XLSX file, and print each one's link."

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
        encoding: Annotated[
            str | None, Option(help="Such as windows-1250, for a file that is not Unicode or Western.")
        ] = None,
        json: Json = False,
    ) -> None:
        access = self.enter(bench)
        options = Options(accounts=accounts, send=send, include_invited=include_invited)
        try:
            with Path(file).open("rb") as opened:
                people = read_people(opened, encoding=encoding)
        except OSError as error:
            raise Invalid("unreadable_file", f"Cannot read {file}: {error.strerror}.") from None
        run = None
        try:
            if dry_run:
                report = plan_import(access, people, options)
                if not skip_errors:
                    require_no_errors(report)
            else:
                run = _finish(start_import(access, people, options, skip_errors=skip_errors, filename=Path(file).name))
                report = report_of(run)
        except RowsHaveErrors as refusal:
            self.print_report(refusal.report, None, json)
            raise Invalid(refusal.code, f"{refusal.detail} Correct the file, or pass --skip-errors.") from None
        self.print_report(report, run, json)
        self.note(summary(report) + (" Nothing was changed." if dry_run else ""))
        if run and run.status == ImportStatus.STOPPED:
            raise Conflict("import_stopped", f"The import stopped early. {run.stop_reason}")


def _finish(run: Import) -> Import:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as bar:
        task = bar.add_task("Importing", total=None)
        return attend(run, progress=lambda done, total: bar.update(task, completed=done, total=total))
