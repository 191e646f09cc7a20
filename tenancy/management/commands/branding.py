from pathlib import Path
from typing import Annotated

from django.db import transaction
from django_typer.management import command
from typer import Option

from tenancy.actions import branding
from tenancy.authz.actors import COMMAND_LINE
from tenancy.branding.presenters import branding_data
from tenancy.commandline.base import HubCommand, Json
from tenancy.errors import Invalid
from tenancy.models import Branding

Link = Annotated[str | None, Option(help="An empty one is removed.")]


class Command(HubCommand):
    help = "Give pages and mail your product's name, colour and logo."

    def _print(self, stored: Branding, json: bool) -> None:
        data = branding_data(stored)
        sections = [f"{section}={setting}" for section, setting in data["sections"].items()]
        self.print_one(data if json else {**data, "sections": sections}, json)

    @command()
    def show(self, json: Json = False) -> None:
        """Print the branding."""
        self._print(branding.branding_for(COMMAND_LINE), json)

    @command("set")
    def set_(
        self,
        name: str | None = None,
        color: Annotated[str | None, Option(help="In hex, such as '#0f766e'.")] = None,
        logo: Annotated[Path | None, Option(help="A PNG, JPEG or SVG file.")] = None,
        no_logo: Annotated[bool, Option("--no-logo", help="Remove the logo.")] = False,
        bench_word: Annotated[str | None, Option(help="bench, organization, workspace or team.")] = None,
        support_url: Link = None,
        terms_url: Link = None,
        privacy_url: Link = None,
        section: Annotated[
            list[str] | None, Option(help="Such as catalog=off or sso=feature:sso. Repeat it for more.")
        ] = None,
        json: Json = False,
    ) -> None:
        """Change what you name, and keep the rest."""
        with transaction.atomic():
            stored = branding.update_branding(
                COMMAND_LINE,
                name=name,
                color=color,
                bench_word=bench_word,
                support_url=support_url,
                terms_url=terms_url,
                privacy_url=privacy_url,
                sections=dict(each.partition("=")[::2] for each in section or ()),
            )
            if logo:
                stored = _upload(Path(logo))
            elif no_logo:
                stored = branding.set_logo(COMMAND_LINE, None)
        self._print(stored, json)


def _upload(path: Path) -> Branding:
    try:
        with path.open("rb") as file:
            return branding.set_logo(COMMAND_LINE, file)
    except OSError as error:
        raise Invalid("unreadable_file", f"Cannot read {path}: {error.strerror}.") from None
