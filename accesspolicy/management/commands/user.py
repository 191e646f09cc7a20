from pathlib import Path
from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from accesspolicy.privacy.actions import deleted_id, erase_user
from accesspolicy.privacy.exporting import export_of
from accesspolicy.roster.accounts.command import import_file
from accesspolicy.support import actions, rules, viewing
from accesspolicy.support.deletion import delete_user
from accesspolicy.support.presenters import account_data, viewing_data
from tenancy import directory
from tenancy.actions import accounts, recovery
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.errors import Invalid, found
from tenancy.presenters import user_data

Email = Annotated[str, Argument(help="The account's email address.")]
Account = Annotated[str, Argument(help="The account's email address or id.")]
Yes = Annotated[bool, Option("--yes", help="Confirm. It cannot be undone.")]


def _id_of(account: str) -> str:
    return accounts.account_by_address(COMMAND_LINE, account).id if "@" in account else account


def _require_confirmed(yes: bool) -> None:
    if not yes:
        raise Invalid("confirmation_required", "This cannot be undone. Add --yes to go ahead.")


class Command(HubCommand):
    help = "Make, import, help, disable, export and erase accounts."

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
        self.print_rows(map(user_data, users), ["id", "email", "name", "emailVerified", "externalId", "disabled"], json)

    @command()
    def show(self, account: Account, json: Json = False) -> None:
        """Show an account, with its benches, factors, providers and sessions."""
        data = account_data(COMMAND_LINE, rules.account(COMMAND_LINE, _id_of(account)))
        sign_in = found(data["signIn"])
        brief = {key: value for key, value in data.items() if key != "signIn"} | {
            "benches": [f"{each['slug']} ({each['role']}, {each['status']})" for each in data["benches"]],
            "factors": [each["type"] for each in sign_in["factors"]],
            "providers": [each["name"] for each in sign_in["providers"]],
            "sessions": len(sign_in["sessions"]),
        }
        self.print_one(data if json else brief, json)

    @command()
    def update(
        self,
        account: Account,
        name: str | None = None,
        external_id: Annotated[str | None, Option(help="An empty one removes it.")] = None,
        json: Json = False,
    ) -> None:
        """Change an account's name or external id."""
        given = {key: value for key, value in {"name": name, "external_id": external_id}.items() if value is not None}
        self.print_one(user_data(actions.update_account(COMMAND_LINE, _id_of(account), **given)), json)

    @command()
    def disable(self, account: Account) -> None:
        """Shut a person out of everything, from their next request."""
        self.note(f"{actions.update_account(COMMAND_LINE, _id_of(account), disabled=True)} is disabled.")

    @command()
    def enable(self, account: Account) -> None:
        """Let a disabled account back in."""
        self.note(f"{actions.update_account(COMMAND_LINE, _id_of(account), disabled=False)} is enabled.")

    @command("reset-password")
    def reset_password(
        self,
        account: Account,
        mail: Annotated[bool, Option("--mail", help="Mail the link to them, and do not print it.")] = False,
        json: Json = False,
    ) -> None:
        """Print a one-time link that sets a new password."""
        if mail:
            self.note(f"The link is on its way to {actions.send_password_reset(COMMAND_LINE, _id_of(account))}.")
        else:
            link = recovery.password_link(COMMAND_LINE, rules.account(COMMAND_LINE, _id_of(account)))
            self.print_bare(link, {"passwordLink": link}, json)

    @command("reset-mfa")
    def reset_mfa(self, account: Account) -> None:
        """Remove every second factor from an account, and end its sessions."""
        removed = actions.reset_factors(COMMAND_LINE, _id_of(account))
        self.note(f"Removed {removed} second factor{'s' * (removed != 1)}.")

    @command("sign-out")
    def sign_out(self, account: Account) -> None:
        """End a person's sessions, sign-ins to apps and user tokens."""
        self.note(f"{actions.sign_out(COMMAND_LINE, _id_of(account))} is signed out everywhere.")

    @command("view-as")
    def view_as(
        self,
        email: Email,
        bench: Bench,
        operator: Annotated[str, Option(help="The address of the operator whose browser is to show it.")],
        reason: Annotated[str, Option(help="For the bench's audit log.")],
        json: Json = False,
    ) -> None:
        """Show an operator a bench as this member sees it, for 30 minutes. Prints the page to open."""
        access, viewer = self.enter(bench), accounts.account_by_address(COMMAND_LINE, operator)
        member = directory.member_named(access, email)
        data = viewing_data(viewing.start_viewing(access, member.id, reason=reason, operator=viewer))
        self.print_bare(data["url"], data, json)

    @command()
    def export(self, account: Account) -> None:
        """Print all that the hub holds about a person, but for their messages, as JSON."""
        for piece in export_of(COMMAND_LINE, _id_of(account)).pieces:
            self.stdout.write(piece, ending="")

    @command()
    def delete(self, account: Account, yes: Yes = False) -> None:
        """Delete an account. Audit logs keep its address until it is erased."""
        user_id = _id_of(account)
        _require_confirmed(yes)
        delete_user(COMMAND_LINE, user_id)
        self.note(f"Deleted {user_id}.")

    @command()
    def erase(self, account: Account, yes: Yes = False) -> None:
        """Delete an account if it is still there, and take its name and addresses out of every table."""
        user_id = deleted_id(COMMAND_LINE, account) or _id_of(account)
        _require_confirmed(yes)
        erase_user(COMMAND_LINE, user_id)
        self.note(f"Erased {user_id}.")
