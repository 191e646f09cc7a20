from django.apps import AppConfig
from django.db.backends.signals import connection_created

from workbench.operations.connections import prepare_connection


class WorkbenchConfig(AppConfig):
    name = "workbench"

    def ready(self) -> None:
        connection_created.connect(prepare_connection)
