from pathlib import Path
from typing import Annotated

from typer import Argument

from tenancy.commandline.base import HubCommand, Json
from workbench.backups.writing import write_backup


class Command(HubCommand):
    help = "Write the database, keys and uploads to one zip file. The hub can keep serving."

    def handle(self, file: Annotated[Path, Argument(help="The file to make.")], json: Json = False) -> None:
        self.print_one(write_backup(file), json)
        self.note(f"Wrote {file}. It holds the hub's keys, so guard it as you do the hub.")
