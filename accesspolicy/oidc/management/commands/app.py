from typing import Annotated

from django_typer.management import command
from typer import Option

from accesspolicy.oidc import keys, registration
from accesspolicy.oidc.presenters import app_data, app_with_secret_data, environment_lines, signing_key_data
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import HubCommand, Json

_REDIRECT = Option("--redirect-uri", help="Exactly as the app sends it. Repeat it for more.")
AfterSignOut = Annotated[
    list[str] | None, Option("--post-logout-redirect-uri", help="Where sign-out may end. Repeat it for more.")
]
HomeUrl = Annotated[str | None, Option(help="A bench's pages link back to it, and invites end there.")]


class Command(HubCommand):
    help = "Register your own products, so that they can sign people in."

    @command()
    def create(
        self,
        name: str,
        redirect_uris: Annotated[list[str], _REDIRECT],
        post_logout_redirect_uris: AfterSignOut = None,
        home_url: HomeUrl = None,
        public: Annotated[bool, Option("--public", help="It runs in a browser or on a device.")] = False,
        json: Json = False,
    ) -> None:
        """Register an app, and print its settings as lines for a .env file. The secret is shown once."""
        new = registration.create_app(
            COMMAND_LINE,
            name=name,
            redirect_uris=redirect_uris,
            post_logout_redirect_uris=post_logout_redirect_uris,
            home_url=home_url,
            public=public,
        )
        self.print_bare(environment_lines(*new), app_with_secret_data(*new), json)

    @command("list")
    def list_(self, json: Json = False) -> None:
        """List apps."""
        rows = map(app_data, registration.apps(COMMAND_LINE).order_by("created_at"))
        self.print_rows(rows, ["id", "name", "public", "redirectUris", "homeUrl"], json)

    @command()
    def show(self, app_id: str, json: Json = False) -> None:
        """Show an app."""
        self.print_one(app_data(registration.app(COMMAND_LINE, app_id)), json)

    @command()
    def update(
        self,
        app_id: str,
        name: str | None = None,
        redirect_uris: Annotated[list[str] | None, _REDIRECT] = None,
        post_logout_redirect_uris: AfterSignOut = None,
        home_url: HomeUrl = None,
        json: Json = False,
    ) -> None:
        """Change an app. The addresses given replace those that it has, and '' clears them."""
        after_sign_out = list(filter(None, post_logout_redirect_uris)) if post_logout_redirect_uris else None
        app = registration.update_app(
            COMMAND_LINE,
            app_id,
            name=name,
            redirect_uris=redirect_uris or None,
            post_logout_redirect_uris=after_sign_out,
            home_url=home_url,
        )
        self.print_one(app_data(app), json)

    @command("rotate-secret")
    def rotate_secret(self, app_id: str, json: Json = False) -> None:
        """Print a new client secret. The old one stops working at once."""
        new = registration.replace_secret(COMMAND_LINE, app_id)
        self.print_bare(new.secret or "", app_with_secret_data(*new), json)

    @command()
    def delete(self, app_id: str) -> None:
        """Delete an app, and end every sign-in to it."""
        registration.delete_app(COMMAND_LINE, app_id)
        self.note("Deleted.")

    @command("keys")
    def keys_(self, json: Json = False) -> None:
        """List the keys that sign tokens."""
        rows = map(signing_key_data, keys.signing_keys(COMMAND_LINE).order_by("-created_at"))
        self.print_rows(rows, ["id", "state", "createdAt", "expiresAt"], json)

    @command("rotate-keys")
    def rotate_keys(
        self,
        immediately: Annotated[bool, Option("--immediately", help="After a leak: replace every key at once.")] = False,
        json: Json = False,
    ) -> None:
        """Sign with the next key from now on, and print its id. The old one stays published for seven days."""
        key = keys.rotate_signing_keys(COMMAND_LINE, immediately=immediately)
        self.print_bare(key.id, signing_key_data(key), json)
