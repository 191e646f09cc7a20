from django_typer.management import command

from accesspolicy.roster import results
from accesspolicy.roster.importing import delete_import
from accesspolicy.roster.management.base import ReportCommand
from accesspolicy.roster.presenters import import_summary_data
from tenancy.commandline.base import Bench, Json


class Command(ReportCommand):
    help = "Fetch the results and links of the last hour's import-members runs."

    @command("list")
    def list_(self, bench: Bench, json: Json = False) -> None:
        """List the command line's imports."""
        rows = map(import_summary_data, results.own_imports(self.enter(bench)).order_by("created_at"))
        self.print_rows(rows, ["id", "filename", "status", "percent", "expiresAt"], json)

    @command()
    def show(self, bench: Bench, import_id: str, json: Json = False) -> None:
        """Print an import's result again."""
        run = results.own_import(self.enter(bench), import_id)
        self.print_report(results.report_of(run), run, json)
        if run.is_running:
            self.note(f"It is {run.percent}% done. A running server or worker finishes it.")

    @command()
    def delete(self, bench: Bench, import_id: str) -> None:
        """Stop an import and forget its result. Its invites stay."""
        delete_import(self.enter(bench), import_id)
        self.note("Deleted.")
