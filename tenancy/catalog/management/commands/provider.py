from typing import Annotated

from django_typer.management import command
from typer import Option

from tenancy.catalog.cleaning import parse_object
from tenancy.catalog.commandline import Inherit, RowsCommand, Yes
from tenancy.catalog.models import Provider
from tenancy.commandline.base import Bench, Json


class Command(RowsCommand):
    help = "Set, list, disable and delete a bench's providers."
    model = Provider
    columns = ["baseUrl"]

    @command("set")
    def set_(
        self,
        bench: Bench,
        name: str,
        base_url: Annotated[str | None, Option(help="Such as https://api.example.com/v1.")] = None,
        config: Annotated[str | None, Option(help="A JSON object.")] = None,
        inherit: Inherit = None,
        yes: Yes = False,
        json: Json = False,
    ) -> None:
        """Add, change or override a provider."""
        parsed = None if config is None else parse_object(config, field="config")
        self.set_row(bench, name, json, base_url=base_url, config=parsed, inherit=inherit, confirmed=yes)
