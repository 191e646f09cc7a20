import os
from typing import Annotated

from typer import Option

from tenancy.commandline.base import HubCommand
from workbench.server.launch import launch

DEFAULT_WORKERS = min(os.cpu_count() or 1, 4)

Port = Annotated[int | None, Option(min=1, max=65535, help="WORKBENCH_PORT, or 8000, if left out.")]
Workers = Annotated[int, Option(min=1, help="Worker processes.")]


class Command(HubCommand):
    help = "Migrate the database, then run the production server."

    def handle(self, host: str = "127.0.0.1", port: Port = None, workers: Workers = DEFAULT_WORKERS) -> None:
        self.check()
        launch(host=host, port=port, workers=workers)
