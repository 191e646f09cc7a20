from datetime import date, timedelta
from functools import reduce
from typing import Annotated, Any

from django.utils import timezone
from django_typer.management import command
from typer import Argument, BadParameter, Option

from accesspolicy.usage.actions import policies
from accesspolicy.usage.actions.plans import MAX_TRIAL_DAYS
from accesspolicy.usage.billing.daily import daily_csv, daily_report, days_between, parse_day
from accesspolicy.usage.commandline import PolicyFile, read_file
from accesspolicy.usage.document import Document, PolicyList
from accesspolicy.usage.engine.limits import plain
from accesspolicy.usage.presenters import policies_data, revision_data
from accesspolicy.usage.report import caps_of, usage_of
from accesspolicy.usage.usage_policy import Settings
from tenancy.commandline.base import Bench, Expiry, HubCommand, Json
from tenancy.errors import Invalid

Limit = Annotated[str | None, Option(metavar="N")]
Names = Annotated[str | None, Option(metavar="A,B")]
Revision = Annotated[int, Option(min=0, help="Save only if this is still the present revision.", show_default=False)]


def _day(text: str) -> date:
    try:
        return parse_day(text)
    except ValueError as error:
        raise BadParameter(f"{error}.") from None


def _limits(**flags: str | None) -> Settings:
    """The flags that were given. An empty one removes its limit."""
    for value in flags.values():
        if value and not value.strip("0.- "):
            raise Invalid("zero_limit", 'A limit cannot be 0. For no limit, leave it empty: --max-cpu "".')
    return {name: value or None for name, value in flags.items() if value is not None}


def _under(path: str, settings: Settings) -> Settings:
    return reduce(lambda inner, key: {key: inner}, reversed(path.split()), settings) if settings else {}


def _names(text: str) -> list[str] | None:
    return [name.strip() for name in text.split(",") if name.strip()] or None


def _named_numbers(flag: str, given: list[str] | None) -> dict[str, str | None]:
    numbers = {}
    for name, equals, amount in (text.partition("=") for text in given or []):
        if not equals:
            raise Invalid("invalid", f"Write {flag} {name}=1000, or {flag} {name}= to remove it.")
        numbers[name] = amount or None
    return numbers


class Command(HubCommand):
    help = "Read and change a bench's limits, expiry and suspension."

    def print_policies(self, versioned: policies.Versioned, json: bool) -> None:
        settings = {path: plain(value) for path, value in versioned.document.flat().items()}
        self.print_one(policies_data(versioned) if json else {"revision": versioned.revision, **settings}, json)

    @command()
    def show(self, bench: Bench, json: Json = False) -> None:
        """Show a bench's own policies."""
        self.print_policies(policies.policies_of(self.enter(bench)), json)

    @command()
    def usage(self, bench: Bench, json: Json = False) -> None:
        """Show each limit that binds a bench, and how much of it is used."""
        usage = usage_of(self.enter(bench))
        if json:
            self.print_json(usage)
        else:
            self.print_rows(usage["limits"], ["limit", "used", "max", "tenantId"], json)

    @command()
    def daily(
        self,
        bench: Bench,
        first: Annotated[date | None, Option("--from", parser=_day, metavar="DATE")] = None,
        last: Annotated[date | None, Option("--to", parser=_day, metavar="DATE", help="Included.")] = None,
        csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
        json: Json = False,
    ) -> None:
        """Show what a bench and all under it used on each day, by default of this month."""
        access, days = self.enter(bench), days_between(first, last)
        if csv:
            self.stdout.write("".join(daily_csv(access, days).pieces), ending="")
            return
        report = daily_report(access, days)
        if json:
            self.print_json(report)
        else:
            totals = [{"day": "total", "name": name, "used": used} for name, used in report["totals"].items()]
            self.print_rows([*report["days"], *totals], ["day", "name", "used"], json)

    @command()
    def caps(self, bench: Bench, json: Json = False) -> None:
        """Show how much a bench holds, against each cap."""
        self.print_rows(caps_of(self.enter(bench))["caps"], ["limit", "used", "max", "tenantId"], json)

    @command("set")
    def set_(
        self,
        bench: Bench,
        max_cpu: Limit = None,
        max_memory_mb: Limit = None,
        max_instances: Limit = None,
        on: Annotated[
            str | None, Option(metavar="PLATFORM", help="Apply --max-… and --largest-… to this platform only.")
        ] = None,
        largest_cpu: Limit = None,
        largest_memory_mb: Limit = None,
        unit_minutes: Limit = None,
        builds: Limit = None,
        wall_seconds: Limit = None,
        platforms: Names = None,
        seats: Limit = None,
        child_tenants: Limit = None,
        features: Names = None,
        meter: Annotated[list[str] | None, Option(metavar="NAME=N", help="Repeat for more.")] = None,
        cap: Annotated[
            list[str] | None, Option(metavar="NAME=N", help="Such as storageMb=20480. Repeat for more.")
        ] = None,
        revision: Revision = 0,
        json: Json = False,
    ) -> None:
        """Change some limits and keep the rest. An empty value removes one."""
        at_once = _limits(maxCpu=max_cpu, maxMemoryMb=max_memory_mb, maxInstanceCount=max_instances)
        largest = _limits(cpu=largest_cpu, memoryMb=largest_memory_mb)
        if largest and not on:
            raise Invalid("invalid", "The largest machine is set for a platform. Add --on linux/amd64, or another.")
        usage = _under("concurrencyLimits", at_once) | _under("shapeLimits largestAcceptableShape", largest)
        if on:
            usage = _under(f"perPlatformLimits {on}", usage)
        usage |= _under("usageLimits", _limits(unitMinutes=unit_minutes, builds=builds, wallSeconds=wall_seconds))
        if platforms is not None:
            usage["enabledPlatforms"] = _names(platforms)
        counts = {"seats": seats, "childTenants": child_tenants}
        entitlements: dict[str, Any] = {name: value or None for name, value in counts.items() if value is not None}
        entitlements |= _under("meters", _named_numbers("--meter", meter)) | _named_numbers("--cap", cap)
        if features is not None:
            entitlements["features"] = _names(features)
        if not usage and not entitlements:
            raise Invalid("invalid", "Give a limit to change, such as --max-cpu 16.")
        access = self.enter(bench)
        changed = policies.patch_policies(access, usage=usage, entitlements=entitlements, revision=revision)
        self.print_policies(changed, json)

    @command()
    def apply(
        self,
        bench: Bench,
        file: PolicyFile,
        force: Annotated[bool, Option("--force", help="Ignore the revision in the file.")] = False,
        json: Json = False,
    ) -> None:
        """Replace the policy list with a file's."""
        given = read_file(file, PolicyList)
        document, revision = Document.parse(given.policies), 0 if force else given.revision
        self.print_policies(policies.replace_policies(self.enter(bench), document, revision=revision), json)

    @command()
    def expire(
        self,
        bench: Bench,
        at: Expiry = None,
        days: Annotated[int | None, Option(min=0, max=MAX_TRIAL_DAYS, help="This many days from now.")] = None,
        never: Annotated[bool, Option("--never", help="Clear the expiry.")] = False,
        revision: Revision = 0,
        json: Json = False,
    ) -> None:
        """Set, extend or clear the moment when a bench becomes read-only."""
        if [at is not None, days is not None, never].count(True) != 1:
            raise Invalid("invalid", "Give one of --at DATE, --days N and --never.")
        if days is not None:
            at = timezone.now().replace(microsecond=0) + timedelta(days=days)
        self.print_policies(policies.set_expiry(self.enter(bench), at, revision=revision), json)

    @command()
    def history(self, bench: Bench, json: Json = False) -> None:
        """List the revisions, newest first."""
        access = self.enter(bench)
        rows: list[dict[str, Any]] = []
        for revision in policies.history_of(access).order_by("-number"):
            data = revision_data(access, revision)
            words = [f"{c['setting']}: {plain(c['before'])} → {plain(c['after'])}" for c in data["changes"]]
            rows.append({**data} if json else {**data, "changes": "; ".join(words)})
        self.print_rows(rows, ["revision", "createdAt", "by", "note", "changes"], json)

    @command()
    def rollback(
        self,
        bench: Bench,
        to_revision: Annotated[int, Argument(help="The revision to bring back.")],
        revision: Revision = 0,
        json: Json = False,
    ) -> None:
        """Save an earlier list, its expiry included, as a new revision."""
        self.print_policies(policies.roll_back(self.enter(bench), to_revision, revision=revision), json)

    @command()
    def suspend(self, bench: Bench) -> None:
        """Stop leases and metered use in a bench and its subtree."""
        access = self.enter(bench)
        policies.set_suspended(access, True)
        self.note(f"Suspended {access.tenant_name}.")

    @command()
    def resume(self, bench: Bench) -> None:
        """End a bench's own suspension."""
        access = self.enter(bench)
        policies.set_suspended(access, False)
        self.note(f"Resumed {access.tenant_name}.")
