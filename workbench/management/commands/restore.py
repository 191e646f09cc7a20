from pathlib import Path
from typing import Annotated

from typer import Argument

from tenancy.commandline.base import HubCommand, Json
from workbench.backups.restoring import restore_backup


class Command(HubCommand):
    help = "Restore a backup into an empty hub that is not running, on SQLite or PostgreSQL."
    # The tables must first be built as they were when the backup was made.
    migrates = False

    def handle(self, file: Annotated[Path, Argument(help="A file that `backup` wrote.")], json: Json = False) -> None:
        self.print_one(restore_backup(file), json)
