from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from accesspolicy.usage.actions import plans
from accesspolicy.usage.commandline import PolicyFile, read_policy_file
from accesspolicy.usage.document import Document
from accesspolicy.usage.engine.limits import plain
from accesspolicy.usage.models import Plan
from accesspolicy.usage.presenters import plan_data, policies_data
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.errors import Invalid

Name = Annotated[str, Argument(help="The plan's name.")]


class Command(HubCommand):
    help = "Make, change and apply plans."

    def print_plan(self, plan: Plan, json: bool) -> None:
        settings = {path: plain(value) for path, value in Document(plan.entries).flat().items()}
        summary = {"name": plan.name, "trialDays": plan.trial_days, "default": plan.default, **settings}
        self.print_one(plan_data(plan) if json else summary, json)

    @command("list")
    def list_(self, json: Json = False) -> None:
        """List the plans."""
        rows = map(plan_data, plans.plans(COMMAND_LINE).order_by("name"))
        self.print_rows(rows, ["name", "trialDays", "default"], json)

    @command()
    def show(self, name: Name, json: Json = False) -> None:
        """Show a plan."""
        self.print_plan(plans.plan_named(COMMAND_LINE, name), json)

    @command()
    def create(
        self,
        name: Name,
        file: PolicyFile,
        trial_days: int | None = None,
        default: Annotated[bool, Option("--default", help="Give it to benches that people make.")] = False,
        json: Json = False,
    ) -> None:
        """Make a plan from a file of policies."""
        document = Document.parse(read_policy_file(file).policies)
        plan = plans.create_plan(COMMAND_LINE, name=name, document=document, trial_days=trial_days, default=default)
        self.print_plan(plan, json)

    @command()
    def update(
        self,
        name: Name,
        file: Annotated[str | None, Option(help="New policies.")] = None,
        trial_days: int | None = None,
        no_trial: Annotated[bool, Option("--no-trial")] = False,
        default: Annotated[bool | None, Option("--default/--not-default")] = None,
        json: Json = False,
    ) -> None:
        """Change a plan, which changes no bench."""
        if no_trial and trial_days is not None:
            raise Invalid("invalid", "Give --trial-days or --no-trial, not both.")
        changes: plans.PlanChanges = {}
        if file is not None:
            changes["document"] = Document.parse(read_policy_file(file).policies)
        if no_trial or trial_days is not None:
            changes["trial_days"] = trial_days
        if default is not None:
            changes["default"] = default
        self.print_plan(plans.update_plan(COMMAND_LINE, name, **changes), json)

    @command()
    def delete(self, name: Name) -> None:
        """Delete a plan. Benches keep the policies that it gave them."""
        plans.delete_plan(COMMAND_LINE, name)
        self.note(f"Deleted {name}.")

    @command()
    def apply(self, name: Name, bench: Bench, json: Json = False) -> None:
        """Replace a bench's policies with a plan's, and start its trial if it has one."""
        access = self.enter(bench)
        applied = plans.apply_plan(access, name)
        if json:
            self.print_json(policies_data(applied))
        else:
            self.note(f"{access.tenant_name} is on {name}, at revision {applied.revision}.")
