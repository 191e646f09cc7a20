from typing import Annotated

from django_typer.management import command
from typer import Option

from accesspolicy.signin import second_factors
from accesspolicy.signin.presenters import bench_mfa_data, operator_mfa_data
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import Bench, HubCommand, Json

Required = Annotated[bool | None, Option("--required/--optional", help="Leave both out to change nothing.")]


class Command(HubCommand):
    help = "Show or set where people need a second factor."

    @command()
    def bench(self, bench: Bench, required: Required = None, json: Json = False) -> None:
        """For the people of a bench and of all under it."""
        access = self.enter(bench)
        if required is not None:
            second_factors.set_bench_requirement(access, required=required)
        self.print_one(bench_mfa_data(access), json)

    @command()
    def operators(self, required: Required = None, json: Json = False) -> None:
        """For operators."""
        if required is not None:
            second_factors.set_operator_requirement(COMMAND_LINE, required=required)
        self.print_one(operator_mfa_data(COMMAND_LINE), json)
