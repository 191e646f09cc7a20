from typing import Annotated

from django.core.management import CommandError
from django_typer.management import command
from typer import Option

from accesspolicy.actions.partner_tokens import revoke_as_operator
from tenancy.actions import tokens
from tenancy.actions.accounts import account_by_address
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import Expiry, HubCommand, Json
from tenancy.models import Token
from tenancy.presenters import new_token_data, token_data


class Command(HubCommand):
    help = "Make, list and revoke bearer tokens."

    @command()
    def create(
        self,
        name: Annotated[str, Option(help="What the token is for.")],
        partner: Annotated[bool, Option("--partner", help="A token for your own backend.")] = False,
        user: Annotated[str | None, Option(metavar="EMAIL", help="A token that acts as this person.")] = None,
        expires: Expiry = None,
        json: Json = False,
    ) -> None:
        """Make a token and print it, once."""
        if partner == (user is not None):
            raise CommandError("Give either --partner or --user EMAIL.")
        if user is None:
            new = tokens.create_partner_token(COMMAND_LINE, name=name, expires_at=expires)
        else:
            person = account_by_address(COMMAND_LINE, user)
            new = tokens.create_user_token(COMMAND_LINE, person, name=name, expires_at=expires)
        self.print_bare(new.secret, new_token_data(*new), json)

    @command("list")
    def list_(self, json: Json = False) -> None:
        """List the tokens that have not expired."""
        live = tokens.live_tokens().select_related("user", "tenant").order_by("created_at")
        rows = ({**token_data(token), "for": str(token.user or token.tenant or "the hub")} for token in live)
        self.print_rows(rows, ["id", "kind", "name", "for", "hint", "lastUsedAt", "expiresAt"], json)

    @command()
    def revoke(
        self,
        token_id: str,
        keep_invites: Annotated[bool, Option("--keep-invites", help="For rotating a partner token.")] = False,
    ) -> None:
        """Revoke a token by the id that `token list` shows. A partner token's pending invites end with it."""
        pending = revoke_as_operator(COMMAND_LINE, Token.objects.all(), token_id, keep_invites=keep_invites)
        invites = f" {'Kept' if keep_invites else 'Ended'} its {pending:,} pending invite{'s' * (pending != 1)}."
        self.note(f"Revoked.{invites if pending else ''}")
