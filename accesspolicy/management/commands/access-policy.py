from typing import Annotated

from django_typer.management import command
from typer import Option

from accesspolicy.joining import policy
from accesspolicy.joining.presenters import verdict_data
from tenancy.commandline.base import Bench, HubCommand, Json


class Command(HubCommand):
    help = "Show and change who can join a bench."

    @command()
    def show(self, bench: Bench, json: Json = False) -> None:
        """Show the policy."""
        self.print_one(policy.read_policy(self.enter(bench)), json)

    @command("set")
    def set_(
        self,
        bench: Bench,
        self_signup: Annotated[str | None, Option(help="off, allowed-domains or open; env unsets it.")] = None,
        allowed_domains: Annotated[str | None, Option(help="Domains, between commas.")] = None,
        tenancy_creation: Annotated[str | None, Option(help="owners, owners-admins or none.")] = None,
        members_create_workbenches: Annotated[bool | None, Option(help="Let every member make workbenches.")] = None,
        members_see_one_another: Annotated[bool | None, Option(help="For the root's plain members.")] = None,
        json: Json = False,
    ) -> None:
        """Change the policy. What is left out stays as it is."""
        changed = policy.update_policy(
            self.enter(bench),
            self_signup=policy.FOLLOW_ENVIRONMENT if self_signup == "env" else self_signup,
            allowed_domains=None if allowed_domains is None else allowed_domains.split(","),
            tenancy_creation=tenancy_creation,
            members_create_workbenches=members_create_workbenches,
            members_see_one_another=members_see_one_another,
        )
        self.print_one(changed, json)

    @command("try")
    def try_(self, bench: Bench, email: str, json: Json = False) -> None:
        """Say what the signup gate would answer to an address."""
        self.print_one(verdict_data(policy.try_address(self.enter(bench), email)), json)
