import signal
import time
from contextlib import suppress

from django.db import connection

from tenancy.commandline.base import HubCommand
from workbench.operations.worker import Worker


class Command(HubCommand):
    help = "Send webhooks and mail, and run the periodic jobs, apart from `serve`. Any number may run at once."

    def handle(self) -> None:
        connection.close()
        worker = Worker()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            worker.start()
            self.note("The worker is running.")
            # Not `join`, which takes the thread for finished once a signal has interrupted it.
            while worker.is_alive():
                time.sleep(1)
        worker.stop()
