"""What `user import` does and prints."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from accesspolicy.roster.accounts.importing import Outcome, Step, import_accounts, plan_accounts
from accesspolicy.roster.accounts.reading import read_accounts
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import HubCommand
from tenancy.errors import Invalid

_ROWS_BETWEEN_NOTES = 10_000


def import_file(
    command: HubCommand,
    path: Path,
    *,
    dry_run: bool,
    skip_errors: bool,
    verified: bool,
    encoding: str | None,
    json: bool,
) -> None:
    try:
        found = read_accounts(path.read_bytes(), encoding=encoding, verified=verified)
    except OSError as error:
        raise Invalid("unreadable_file", f"Cannot read {path}: {error.strerror}.") from None
    steps = plan_accounts(COMMAND_LINE, found.entries)
    errors = sum(step.outcome == Outcome.ERROR for step in steps)
    refused = errors and not skip_errors
    if not (dry_run or refused):
        _run(command, steps)
    _print_rows(command, steps, json)
    if found.ignored_columns:
        command.note(f"Columns that are not read: {', '.join(map(repr, found.ignored_columns))}.")
    command.note(_summary(steps) + (" Nothing was changed." if dry_run or refused else ""))
    if refused:
        raise Invalid("rows_have_errors", "Correct the rows with errors, or pass --skip-errors.")


def _run(command: HubCommand, steps: Sequence[Step]) -> None:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as bar:
        task = bar.add_task("Importing", total=len(steps))

        def show(done: int) -> None:
            bar.update(task, completed=done)
            if not console.is_terminal and done % _ROWS_BETWEEN_NOTES == 0:
                command.note(f"{done:,} of {len(steps):,} rows.")

        import_accounts(COMMAND_LINE, steps, show)


def _print_rows(command: HubCommand, steps: Sequence[Step], json: bool) -> None:
    """As text, only the rows about which there is something to say."""
    rows = [
        {
            "line": step.line,
            "email": step.account and step.account.email,
            "name": step.account and step.account.name,
            "externalId": step.account and step.account.external_id,
            "emailVerified": step.account and step.account.email_verified,
            "hasPassword": step.account and step.account.password_hash is not None,
            "outcome": step.outcome.value,
            # It can quote a cell, which must not steer the terminal.
            "message": "".join(filter(str.isprintable, step.message)),
        }
        for step in steps
        if json or step.message
    ]
    if rows or json:
        command.print_rows(rows, ["line", "email", "outcome", "message"], json)


def _summary(steps: Sequence[Step]) -> str:
    counts = Counter(step.outcome for step in steps)
    summary = ", ".join(f"{outcome}: {counts[outcome]:,}" for outcome in Outcome).capitalize() + "."
    new = [step.account for step in steps if step.account and step.outcome == Outcome.NEW]
    if without := sum(account.password_hash is None for account in new):
        summary += f" New with no password: {without:,}."
    if unverified := sum(not account.email_verified for account in new):
        summary += f" New and asked to verify their address at sign-in: {unverified:,} (see --verified)."
    return summary
