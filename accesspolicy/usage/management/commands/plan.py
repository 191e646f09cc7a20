from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from accesspolicy.usage.actions import plans
from accesspolicy.usage.actions.assignments import plan_of
from accesspolicy.usage.commandline import PlanFile, read_file
from accesspolicy.usage.document import Document
from accesspolicy.usage.engine.limits import plain
from accesspolicy.usage.models import Plan
from accesspolicy.usage.presenters import plan_data, policies_data, tenant_plan_data
from accesspolicy.usage.schema import PlainSettings
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.errors import Invalid
from tenancy.rest.inputs import validated
from tenancy.text.json import dumps, loads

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
        file: Annotated[str, Argument(help="JSON with usage and entitlements, or policies. - is standard input.")],
        trial_days: int | None = None,
        default: Annotated[bool, Option("--default", help="Give it to benches that people make.")] = False,
        json: Json = False,
    ) -> None:
        """Make a plan from a file."""
        given = read_file(file, PlanFile)
        document = plans.restated(Document(), given.listed(), given.given())
        plan = plans.create_plan(COMMAND_LINE, name=name, document=document, trial_days=trial_days, default=default)
        self.print_plan(plan, json)

    @command()
    def update(
        self,
        name: Name,
        file: Annotated[str | None, Option(help="New usage, entitlements or policies.")] = None,
        trial_days: int | None = None,
        no_trial: Annotated[bool, Option("--no-trial")] = False,
        default: Annotated[bool | None, Option("--default/--not-default")] = None,
        json: Json = False,
    ) -> None:
        """Change a plan, which changes no bench."""
        if no_trial and trial_days is not None:
            raise Invalid("invalid", "Give --trial-days or --no-trial, not both.")
        changes: plans.PlanChanges = {}
        given = None if file is None else read_file(file, PlanFile)
        if no_trial or trial_days is not None:
            changes["trial_days"] = trial_days
        if default is not None:
            changes["default"] = default
        listed, settings = (given.listed(), given.given()) if given else (None, {})
        self.print_plan(plans.edit_plan(COMMAND_LINE, name, listed, settings, **changes), json)

    @command("roll-out")
    def roll_out(self, name: Name, json: Json = False) -> None:
        """Have the worker apply a plan again to the benches that are on it. They keep their overrides and expiry."""
        self.print_one({"benches": plans.roll_out(COMMAND_LINE, name)}, json)

    @command()
    def of(self, bench: Bench, json: Json = False) -> None:
        """Show which plan a bench is on, and its overrides."""
        data = tenant_plan_data(plan_of(self.enter(bench)))
        self.print_one(data if json else {**data, "overrides": dumps(data["overrides"]).decode()}, json)

    @command()
    def delete(self, name: Name) -> None:
        """Delete a plan. Benches keep the policies that it gave them."""
        plans.delete_plan(COMMAND_LINE, name)
        self.note(f"Deleted {name}.")

    @command()
    def apply(
        self,
        name: Name,
        bench: Bench,
        overrides: Annotated[str, Option(metavar="JSON", help='Such as {"entitlements": {"seats": 80}}.')] = "{}",
        keep_overrides: Annotated[bool, Option("--keep-overrides/--drop-overrides")] = True,
        json: Json = False,
    ) -> None:
        """Put a bench on a plan. If it is on that one already, it keeps its expiry and overrides."""
        try:
            given = validated(PlainSettings, loads(overrides.encode())).given()
        except Invalid as refusal:
            raise Invalid(refusal.code, f"--overrides: {refusal.detail.replace('The body', 'It')}") from None
        access = self.enter(bench)
        applied = plans.apply_plan(access, name, given, keep_overrides=keep_overrides)
        if json:
            self.print_json(policies_data(applied))
        else:
            self.note(f"{access.tenant_name} is on {name}, at revision {applied.revision}.")
