from typing import Annotated

from typer import Argument

from tenancy import directory
from tenancy.authz import checks
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.presenters import explained


class Command(HubCommand):
    help = "Say whether a member may take an action on a resource, and which rule decides."

    def handle(
        self,
        bench: Bench,
        member: Annotated[str, Argument(help="An address, name or id.")],
        action: str,
        resource: str,
        json: Json = False,
    ) -> None:
        access = self.enter(bench)
        decision = checks.check_member(access, directory.member_named(access, member), action, resource)
        answer = explained(access, decision)
        if json:
            self.print_json(answer)
            return
        self.stdout.write(f"{'Allowed' if decision.allowed else 'Denied'}. {checks.REASONS[decision.reason]}")
        for place, rule in enumerate(filter(None, [answer["grant"], *answer["beaten"]])):
            whose = f" ({rule['subject']['name']})" if rule["subject"] else ""
            terms = f"{rule['effect']} {rule['action']} on {rule['resource']}"
            self.stdout.write(f"  {'beats' if place else 'by'}: {terms}{whose}")
