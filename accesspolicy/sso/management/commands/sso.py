import sys
from pathlib import Path
from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from accesspolicy.sso import connections, requirement
from accesspolicy.sso.connections import Details
from accesspolicy.sso.presenters import connection_data
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.errors import Invalid
from tenancy.text.decoding import unicode_text

Id = Annotated[str, Argument(help="The connection's id.")]
Issuer = Annotated[str | None, Option(help="For OpenID Connect.")]
ClientId = Annotated[str | None, Option(help="For OpenID Connect.")]
Secret = Annotated[bool, Option("--secret-from-stdin", help="Read OpenID Connect's client secret from standard input.")]
MetadataUrl = Annotated[str | None, Option(help="For SAML.")]
MetadataFile = Annotated[Path | None, Option(exists=True, dir_okay=False, help="For SAML, in place of an address.")]
GroupsClaim = Annotated[str | None, Option(help="The claim that lists a person's groups.")]


def _secret(wanted: bool) -> str | None:
    return sys.stdin.read() if wanted else None


def _text(file: Path | None) -> str | None:
    try:
        return unicode_text(file.read_bytes()) if file else None
    except ValueError:
        raise Invalid("invalid_metadata", "That file is not Unicode text. Download the metadata again.") from None


class Command(HubCommand):
    help = "Connect a bench to its own identity provider, and require it."

    @command("list")
    def list_connections(self, bench: Bench, json: Json = False) -> None:
        """List a bench's connections."""
        rows = connections.connections_of(self.enter(bench)).order_by("created_at")
        self.print_rows(map(connection_data, rows), ["id", "name", "protocol", "state", "issuer"], json)

    @command()
    def add(
        self,
        bench: Bench,
        protocol: Annotated[str, Argument(help="oidc or saml.")],
        name: Annotated[str, Argument(help="What people see on the button.")],
        issuer: Issuer = None,
        client_id: ClientId = None,
        secret: Secret = False,
        metadata_url: MetadataUrl = None,
        metadata_file: MetadataFile = None,
        groups_claim: GroupsClaim = None,
        json: Json = False,
    ) -> None:
        """Make a connection, and print the values that the provider needs."""
        given = Details(name, issuer, client_id, _secret(secret), _text(metadata_file), metadata_url, groups_claim)
        self.print_one(connection_data(connections.create_connection(self.enter(bench), protocol, given)), json)

    @command()
    def update(
        self,
        bench: Bench,
        connection: Id,
        name: str | None = None,
        state: Annotated[str | None, Option(help="active or disabled.")] = None,
        issuer: Issuer = None,
        client_id: ClientId = None,
        secret: Secret = False,
        metadata_url: MetadataUrl = None,
        metadata_file: MetadataFile = None,
        groups_claim: GroupsClaim = None,
        json: Json = False,
    ) -> None:
        """Change a connection. Another issuer or entity id drops its identities and sessions."""
        given = Details(name, issuer, client_id, _secret(secret), _text(metadata_file), metadata_url, groups_claim)
        row = connections.update_connection(self.enter(bench), connection, given, state=state)
        self.print_one(connection_data(row), json)

    @command()
    def delete(self, bench: Bench, connection: Id) -> None:
        """Delete a connection, with its identities and sessions."""
        connections.delete_connection(self.enter(bench), connection)
        self.note("Deleted the connection.")

    @command("requirement")
    def set_requirement(
        self,
        bench: Bench,
        required: Annotated[bool | None, Option("--required/--optional")] = None,
        max_session_hours: Annotated[int | None, Option(help="0 for no limit.")] = None,
        count_provider_mfa: Annotated[bool | None, Option(help="Count the provider's second factor.")] = None,
        json: Json = False,
    ) -> None:
        """Show or set whether the people at the bench's domains must use it. What you leave out stays."""
        access = self.enter(bench)
        now = requirement.read_requirement(access)
        if (required, max_session_hours, count_provider_mfa) != (None, None, None):
            now = requirement.set_requirement(
                access,
                required=now["required"] if required is None else required,
                max_session_hours=now["maxSessionHours"] if max_session_hours is None else max_session_hours or None,
                count_provider_mfa=now["countProviderMfa"] if count_provider_mfa is None else count_provider_mfa,
            )
        self.print_one(now, json)
