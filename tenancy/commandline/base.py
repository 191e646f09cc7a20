"""Results go to stdout, notes to stderr, and a refusal is one line and a non-zero exit."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from django.core.management import CommandError
from django_typer.management import TyperCommand
from typer import Argument, BadParameter, Option

from tenancy.authz.access import Access
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import access_to
from tenancy.commandline.migrating import migrate_if_needed
from tenancy.errors import Invalid, Refusal
from tenancy.text.json import dumps

# typer exports only this subclass of its click's UsageError.
UsageError: Any = BadParameter.__base__


def _parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadParameter("write a date such as 2030-01-31, or a time such as 2030-01-31T12:00:00Z.") from None


Json = Annotated[bool, Option("--json", help="Print JSON.")]
Bench = Annotated[str, Argument(help="The bench's slug or id.")]
Expiry = Annotated[datetime | None, Option(parser=_parse_time, metavar="DATE", help="When it expires, in UTC.")]


def _cell(value: Any) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case list():
            return ", ".join(map(_cell, value))
        case dict():
            return " ".join(map(_cell, value.values()))
    return str(value)


# No docstring: django-typer would show it in place of each command's help.
class HubCommand(TyperCommand):
    # The checks load every page, which a command has no use for. `serve` runs them.
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {"verbosity", "version", "settings", "pythonpath", "skip_checks"}
    migrates = True

    def execute(self, *args: Any, **options: Any) -> Any:
        if self.migrates:
            migrate_if_needed()
        try:
            return super().execute(*args, **options)  # type: ignore[no-untyped-call]
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        # django-typer would print the whole help to stdout, where a script expects the result.
        if isinstance(error, UsageError) and self._called_from_command_line:
            error = SystemExit(f"{error.format_message()} See --help.")
            super().__exit__(SystemExit, error, traceback)  # type: ignore[no-untyped-call]
            raise error
        return super().__exit__(kind, error, traceback)  # type: ignore[no-untyped-call]

    def enter(self, bench: str) -> Access:
        access = access_to(COMMAND_LINE, bench)
        if access is None:
            raise Invalid("not_found", f"No bench has the slug or id {bench!r}. `tenant tree` lists them.")
        return access

    def note(self, message: str) -> None:
        self.stderr.write(message, style_func=str)

    def print_json(self, data: Any) -> None:
        self.stdout.write(dumps(data, indent=True).decode())

    def print_bare(self, text: str, data: Mapping[str, Any], json: bool) -> None:
        """Prints only `text`, for a shell to capture, unless asked for JSON."""
        if json:
            self.print_json(data)
        else:
            self.stdout.write(text)

    def print_one(self, data: Mapping[str, Any], json: bool) -> None:
        if json:
            self.print_json(data)
        else:
            self._print_aligned([[key, _cell(value)] for key, value in data.items()])

    def print_rows(self, rows: Iterable[Mapping[str, Any]], columns: Sequence[str], json: bool) -> None:
        rows = list(rows)
        if json:
            self.print_json(rows)
        elif rows:
            self._print_aligned([list(columns), *([_cell(row[column]) for column in columns] for row in rows)])
        else:
            self.note("Nothing to list.")

    def _print_aligned(self, lines: list[list[str]]) -> None:
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        self.stdout.write("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
