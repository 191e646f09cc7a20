from typing import Annotated

from typer import Option

from accesspolicy.signin.signup import set_up
from tenancy.actions.recovery import password_link
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import HubCommand, Json
from tenancy.presenters import tenant_data, user_data


class Command(HubCommand):
    help = "Make the root and its owner without a browser, and print the link that sets their password."

    def handle(
        self,
        email: Annotated[str, Option(help="The owner's address.")],
        name: Annotated[str, Option(help="The owner's name.")] = "",
        json: Json = False,
    ) -> None:
        owner, root = set_up(email=email, name=name)
        link = password_link(COMMAND_LINE, owner)
        self.note(f"{owner.email} owns {root.name}. Start the server, then open this link to set a password:")
        self.print_bare(link, {"user": user_data(owner), "tenant": tenant_data(root), "passwordLink": link}, json)
