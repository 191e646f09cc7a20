from tenancy.commandline.base import HubCommand
from workbench.management.commands.serve import Port, Workers
from workbench.server.launch import launch


class Command(HubCommand):
    help = "Run the server on loopback, with signup open unless WORKBENCH_SIGNUP says otherwise."

    def handle(self, port: Port = None, workers: Workers = 1) -> None:
        self.check()
        launch(host="127.0.0.1", port=port, workers=workers, defaults={"WORKBENCH_SIGNUP": "open"})
