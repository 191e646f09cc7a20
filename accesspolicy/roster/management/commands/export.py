from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from accesspolicy.roster.bench_export import bench_export
from accesspolicy.roster.management.base import FileCommand
from accesspolicy.roster.members_csv import members_csv
from tenancy.audit.csv import bench_audit_csv, hub_audit_csv
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import Bench
from tenancy.management.audit_filters import ActorId, Since, TargetId, Until, filters_from


class Command(FileCommand):
    help = "Print a bench's members, its audit log, or all that it stores."

    @command()
    def members(
        self,
        bench: Bench,
        include_invited: Annotated[bool, Option("--include-invited", help="Also those with a pending invite.")] = False,
    ) -> None:
        """Print the members as CSV, which `import-members` reads."""
        self.print_pieces(members_csv(self.enter(bench), include_invited=include_invited).pieces)

    @command()
    def audit(
        self,
        bench: Annotated[str | None, Argument(help="A bench's slug or id; the whole hub if left out.")] = None,
        since: Since = None,
        until: Until = None,
        actor_id: ActorId = None,
        target_id: TargetId = None,
    ) -> None:
        """Print the audit log as CSV."""
        filters = filters_from(since, until, actor_id, target_id)
        log = hub_audit_csv(COMMAND_LINE, filters) if bench is None else bench_audit_csv(self.enter(bench), filters)
        self.print_pieces(log.pieces)

    @command("bench")
    def whole_bench(self, bench: Bench) -> None:
        """Print all that a bench stores as JSON, except secrets and conversations."""
        self.print_pieces(bench_export(self.enter(bench)).pieces)
