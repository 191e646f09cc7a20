from typing import Annotated

from django_typer.management import command
from typer import Option

from tenancy.catalog.cleaning import parse_object
from tenancy.catalog.commandline import Inherit, ProviderName, RowsCommand
from tenancy.catalog.models import CatalogEntry
from tenancy.commandline.base import Bench, Json


class Command(RowsCommand):
    help = "Set, list, disable and delete a bench's catalog entries."
    model = CatalogEntry
    columns = ["provider"]

    @command("set")
    def set_(
        self,
        bench: Bench,
        name: str,
        data: Annotated[str | None, Option(help="A JSON object.")] = None,
        provider: ProviderName = None,
        inherit: Inherit = None,
        json: Json = False,
    ) -> None:
        """Add, change or override a catalog entry."""
        parsed = None if data is None else parse_object(data, field="data")
        self.set_row(bench, name, json, data=parsed, provider=provider, inherit=inherit)
