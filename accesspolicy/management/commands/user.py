from pathlib import Path
from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from accesspolicy.roster.accounts.command import import_file
from tenancy import directory
from tenancy.actions import accounts, recovery
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import HubCommand, Json
from tenancy.presenters import user_data

Email = Annotated[str, Argument(help="The account's email address.")]


class Command(HubCommand):
    help = "Make or import accounts, and get a locked-out person back in."

    @command()
    def create(
        self,
        email: Email,
        name: str = "",
        verified: Annotated[bool, Option(help="Whether the address counts as verified.")] = True,
        external_id: Annotated[str | None, Option(help="What your own product calls this person.")] = None,
        json: Json = False,
    ) -> None:
        """Make an account, and print the link that sets its password."""
        user = accounts.create_account(
            COMMAND_LINE, email=email, name=name, email_verified=verified, external_id=external_id
        )
        self.print_one({**user_data(user), "passwordLink": recovery.password_link(COMMAND_LINE, user)}, json)

    @command("import")
    def import_(
        self,
        file: Annotated[Path, Argument(help="With email, and any of name, externalId, passwordHash, emailVerified.")],
        dry_run: Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
        skip_errors: Annotated[
            bool, Option("--skip-errors", help="Import the good rows of a file with bad ones.")
        ] = False,
        verified: Annotated[
            bool, Option("--verified", help="Count an address as verified where the file does not say.")
        ] = False,
        encoding: Annotated[str | None, Option(help="Such as windows-1252, for a file that is not Unicode.")] = None,
        json: Json = False,
    ) -> None:
        """Make accounts, with their password hashes, from CSV, XLSX or JSON lines. It can be repeated."""
        import_file(
            self, Path(file), dry_run=dry_run, skip_errors=skip_errors, verified=verified, encoding=encoding, json=json
        )

    @command("list")
    def list_(self, search: str = "", json: Json = False) -> None:
        """List accounts."""
        users = directory.matching_accounts(accounts.accounts(COMMAND_LINE), search).order_by("created_at")
        self.print_rows(map(user_data, users), ["id", "email", "name", "emailVerified", "externalId"], json)

    @command("reset-password")
    def reset_password(self, email: Email, json: Json = False) -> None:
        """Print a one-time link that sets a new password."""
        link = recovery.password_link(COMMAND_LINE, accounts.account_by_address(COMMAND_LINE, email))
        self.print_bare(link, {"passwordLink": link}, json)

    @command("reset-mfa")
    def reset_mfa(self, email: Email) -> None:
        """Remove every second factor from an account."""
        removed = recovery.reset_mfa(COMMAND_LINE, accounts.account_by_address(COMMAND_LINE, email))
        self.note(f"Removed {removed} second factor{'s' * (removed != 1)}.")
