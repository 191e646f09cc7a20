from typing import Annotated

from django.conf import settings
from django.core.management import CommandError
from typer import Option

from accesspolicy.signin.signup import set_up
from tenancy.actions.recovery import password_link
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.credentials import naming
from tenancy.authz.gate import identify
from tenancy.commandline.base import HubCommand, Json
from tenancy.models import Membership, Role, Tenant
from tenancy.presenters import tenant_data
from workbench.operations.demo import seed


class Command(HubCommand):
    help = "Fill a local hub with made-up benches and people."

    def handle(
        self,
        email: Annotated[str, Option(help="The owner's address, if the hub is empty.")] = "owner@example.com",
        json: Json = False,
    ) -> None:
        if not settings.HUB.local:
            raise CommandError("This hub is public. Demo data is for a local hub only.")
        if Tenant.objects.root() is None:
            link = password_link(COMMAND_LINE, set_up(email=email)[0])
            self.note(f"{email} owns the hub. Start the server, then set a password at\n{link}")
        owner = Membership.objects.active().filter(tenant__parent=None, role=Role.OWNER).earliest("created_at")
        benches = seed(identify(naming(owner.user_id)))
        if not benches:
            self.note("The demo's benches exist already, so nothing was added.")
        self.print_rows(map(tenant_data, benches), ["slug", "name"], json)
