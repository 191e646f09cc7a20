from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from django.db import transaction
from django.db.models import QuerySet
from django_typer.management import command
from typer import Argument, Option

from accesspolicy.actions.external_accounts import create_known_bench, set_external_id
from accesspolicy.actions.members import add_member
from accesspolicy.actions.restructuring import delete_bench, move_bench
from accesspolicy.usage.actions.plans import on_plan
from accesspolicy.usage.presenters import customer_data, customers_data
from tenancy import directory
from tenancy.actions.accounts import account_by_address
from tenancy.actions.tenants import set_icon, update_tenant
from tenancy.authz.actors import COMMAND_LINE
from tenancy.catalog.commandline import Yes
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.db.rows import TenantRow
from tenancy.errors import Invalid
from tenancy.models import Role, Tenant
from tenancy.presenters import tenant_data
from tenancy.text.icons import PALETTE

ExternalId = Annotated[str | None, Option(metavar="ID", help="What your billing system knows it by.")]


def _light(benches: QuerySet[Tenant]) -> list[TenantRow]:
    return list(map(TenantRow._make, benches.order_by("created_at").values_list(*TenantRow.columns())))


def _branches(
    parent: Tenant | TenantRow, children: dict[str | None, list[TenantRow]], indent: str = ""
) -> Iterator[str]:
    for child in children[parent.id]:
        last = child is children[parent.id][-1]
        yield f"{indent}{'└── ' if last else '├── '}{child.name} ({child.slug})"
        yield from _branches(child, children, indent + ("    " if last else "│   "))


class Command(HubCommand):
    help = "Show, make, change, move and delete benches."

    @command()
    def tree(
        self,
        bench: Annotated[str | None, Argument(help="Where to start; the root if left out.")] = None,
        json: Json = False,
    ) -> None:
        """Draw the tree of benches."""
        top = Tenant.objects.root() if bench is None else self.enter(bench).tenant
        benches = _light(directory.descendants(self.enter(top.id))) if top else []
        if json or top is None:
            self.print_rows([tenant_data(top), *map(tenant_data, benches)] if top else [], [], json)
            return
        children = defaultdict(list)
        for tenant in benches:
            children[tenant.parent_id].append(tenant)
        self.stdout.write("\n".join([f"{top.name} ({top.slug})", *_branches(top, children)]))

    @command("list")
    def list_(
        self,
        search: str = "",
        plan: Annotated[str | None, Option(help="Only those on this plan.")] = None,
        json: Json = False,
    ) -> None:
        """List benches."""
        benches = directory.visible_benches(COMMAND_LINE, search)
        rows = [tenant_data(bench) for bench in _light(benches if plan is None else on_plan(benches, plan))]
        self.print_rows(customers_data(COMMAND_LINE, rows), ["id", "slug", "name", "createdAt", "plan"], json)

    @command()
    def show(self, bench: Bench, json: Json = False) -> None:
        """Show one bench."""
        self.print_one(customer_data(COMMAND_LINE, self.enter(bench).tenant), json)

    @command()
    def create(
        self,
        name: str,
        slug: str | None = None,
        parent: Annotated[str | None, Option(help="The parent's slug or id; the root if left out.")] = None,
        owner: Annotated[str | None, Option(metavar="EMAIL", help="An existing account to own it.")] = None,
        external_account_id: ExternalId = None,
        json: Json = False,
    ) -> None:
        """Make a bench."""
        with transaction.atomic():
            bench = create_known_bench(COMMAND_LINE, external_account_id, name=name, slug=slug, parent=parent)
            if owner is not None:
                add_member(self.enter(bench.id), user_id=account_by_address(COMMAND_LINE, owner).id, role=Role.OWNER)
        self.print_one(customer_data(COMMAND_LINE, bench), json)

    @command()
    def update(
        self,
        bench: Bench,
        name: str | None = None,
        slug: str | None = None,
        external_account_id: ExternalId = None,
        json: Json = False,
    ) -> None:
        """Change a bench's name, slug or external id. An empty external id removes it."""
        access = self.enter(bench)
        with transaction.atomic():
            if external_account_id is not None:
                set_external_id(access, external_account_id or None)
            tenant = access.tenant if name is None and slug is None else update_tenant(access, name=name, slug=slug)
        self.print_one(customer_data(COMMAND_LINE, tenant), json)

    @command()
    def icon(
        self,
        bench: Bench,
        monogram: str | None = None,
        color: Annotated[str | None, Option(help=", ".join(PALETTE))] = None,
        json: Json = False,
    ) -> None:
        """Set the icon. A part that is left out goes back to its default."""
        self.print_one(set_icon(self.enter(bench), monogram=monogram, color=color).icon, json)

    @command()
    def move(
        self,
        bench: Bench,
        parent: Annotated[str, Argument(help="The new parent.")],
        yes: Yes = False,
        json: Json = False,
    ) -> None:
        """Move a bench with its subtree."""
        self.print_one(customer_data(COMMAND_LINE, move_bench(self.enter(bench), parent=parent, confirmed=yes)), json)

    @command()
    def delete(self, bench: Bench, yes: Annotated[bool, Option("--yes", help="Confirm.")] = False) -> None:
        """Delete a bench and everything in it."""
        access = self.enter(bench)
        if not yes:
            raise Invalid(
                "unconfirmed", f"This deletes {access.tenant_name} and everything in it. Add --yes to confirm."
            )
        delete_bench(access)
        self.note(f"Deleted {access.tenant_name}.")
