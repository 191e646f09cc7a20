"""What the `provider`, `credential` and `catalog` commands share."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from django_typer.management import command
from typer import Option

from tenancy.catalog import actions
from tenancy.catalog.inheritance import visible_row, visible_rows
from tenancy.catalog.models import Inheritable
from tenancy.catalog.presenters import row_data
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.text.json import dumps

Inherit = Annotated[bool | None, Option("--inherit/--no-inherit", help="Whether child benches get it too.")]
Yes = Annotated[bool, Option("--yes", help="Confirm that stored secrets go to another provider.")]
ProviderName = Annotated[str | None, Option(help="The provider's name, or '' for none.")]


class RowsCommand(HubCommand):
    model: ClassVar[type[Inheritable]]
    columns: ClassVar[Sequence[str]]

    def set_row(self, bench: str, name: str, json: bool, **options: Any) -> None:
        access = self.enter(bench)
        given = {field: value for field, value in options.items() if value is not None}
        self.print_row(actions.set_row(access, self.model, name, **given), access.tenant_id, json)

    def print_row(self, row: Inheritable, seen_from: str, json: bool) -> None:
        self.print_one(row_data(row, seen_from) if json else self.in_words(row, seen_from), json)

    def in_words(self, row: Inheritable, seen_from: str) -> dict[str, Any]:
        data = row_data(row, seen_from).items()
        texts = {key: dumps(value).decode() if isinstance(value, dict) else value for key, value in data}
        return {**texts, "origin": row.tenant.slug}

    @command("list")
    def list_(self, bench: Bench, json: Json = False) -> None:
        """List what is in force, with where it comes from, and what the bench has disabled."""
        access = self.enter(bench)
        rows = visible_rows(access, self.model, include_disabled=True).select_related("tenant").order_by("name")
        present = row_data if json else self.in_words
        columns = ["name", *self.columns, "origin", "inherit", "disabled"]
        self.print_rows((present(row, access.tenant_id) for row in rows), columns, json)

    @command()
    def show(self, bench: Bench, name: str, json: Json = False) -> None:
        """Show the one that is in force under a name."""
        access = self.enter(bench)
        self.print_row(visible_row(access, self.model, name, include_disabled=True), access.tenant_id, json)

    @command()
    def disable(self, bench: Bench, name: str) -> None:
        """Take one out of use here and below, even if it is inherited. `set` or `delete` undoes it."""
        actions.disable_row(self.enter(bench), self.model, name)
        self.note("Disabled.")

    @command()
    def delete(self, bench: Bench, name: str, yes: Yes = False) -> None:
        """Delete one of the bench's own. Whatever it overrode is in force again."""
        actions.delete_row(self.enter(bench), self.model, name, confirmed=yes)
        self.note("Deleted.")
