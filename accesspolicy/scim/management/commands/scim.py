from typing import Annotated

from django_typer.management import command
from typer import Option

from accesspolicy.scim import calls, presenters, tokens
from accesspolicy.scim.provisioning import waiting
from tenancy.commandline.base import Bench, HubCommand, Json


class Command(HubCommand):
    help = "Set up SCIM for a bench, and see what its provider has sent."

    @command("create-token")
    def create_token(
        self, bench: Bench, name: Annotated[str, Option(help="Which provider it is for.")] = "", json: Json = False
    ) -> None:
        """Make a SCIM token and print it, once."""
        new = tokens.create_token(self.enter(bench), name=name)
        self.note(f"The base URL is {tokens.base_url()}")
        self.print_bare(new.secret, presenters.new_token_data(*new), json)

    @command("tokens")
    def list_tokens(self, bench: Bench, json: Json = False) -> None:
        """List the bench's SCIM tokens."""
        rows = map(presenters.token_data, tokens.tokens_of(self.enter(bench)).order_by("created_at"))
        self.print_rows(rows, ["id", "name", "hint", "createdAt"], json)

    @command("revoke-token")
    def revoke_token(self, bench: Bench, token_id: str) -> None:
        """Revoke a token by the id that `scim tokens` shows."""
        tokens.revoke_token(self.enter(bench), token_id)
        self.note("Revoked.")

    @command()
    def users(
        self,
        bench: Bench,
        only_waiting: Annotated[bool, Option("--waiting", help="Only those who are not members yet.")] = False,
        json: Json = False,
    ) -> None:
        """List the users that the provider sent."""
        users = waiting.directory_of(self.enter(bench), only_waiting=only_waiting).order_by("created_at")
        self.print_rows(map(presenters.user_data, users.iterator()), ["id", "userName", "state", "problem"], json)

    @command()
    def invite(self, bench: Bench, user_id: str) -> None:
        """Mail an invite to a user who is waiting, and print its link."""
        self.stdout.write(waiting.invite(self.enter(bench), user_id).url)

    @command()
    def requests(
        self,
        bench: Bench,
        errors: Annotated[bool, Option("--errors", help="Only those that failed.")] = False,
        json: Json = False,
    ) -> None:
        """List the provider's recent requests."""
        rows = map(presenters.request_data, calls.calls_of(self.enter(bench), only_errors=errors).order_by("id"))
        self.print_rows(rows, ["createdAt", "method", "path", "status", "error"], json)
