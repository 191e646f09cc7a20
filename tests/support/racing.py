from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connections

from tenancy.errors import Refusal


def race(*contestants):
    """Runs the functions at the same moment, each with a connection of its own. A refusal comes back as its code."""
    start = Barrier(len(contestants))

    def run(contestant):
        try:
            connections["default"].ensure_connection()
            start.wait(timeout=30)
            return contestant()
        except Refusal as refusal:
            return refusal.code
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(contestants)) as pool:
        return list(pool.map(run, contestants))
