"""Runs each case beside a bystander, and exits non-zero if a limit is missed. Needs Linux."""

import argparse
import logging
import multiprocessing
import os
import re
import socket
import sys
import tempfile
from contextlib import ExitStack

import django

from benchmarks.dataset import create_database
from tests.support.environment import without_hub_settings
from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

DATABASES = ("postgresql", "sqlite")
_FAULT = re.compile(r"^Traceback.*\n(?: .*\n)+(.*)", re.MULTILINE)


def run(database, names):
    """In a process of its own, since it sets Django up on the hub's database to lay out each case."""
    with ExitStack() as stack:
        silent_provider = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        silent_issuer = f"http://127.0.0.1:{silent_provider.getsockname()[1]}"
        hub = Deployment(
            stack.enter_context(tempfile.TemporaryDirectory()),
            WORKBENCH_SIGNUP="open",
            WORKBENCH_WEBHOOK_PRIVATE_HOSTS="127.0.0.1",
            WORKBENCH_SSO_PRIVATE_HOSTS="127.0.0.1",
            WORKBENCH_OIDC_SILENT_ISSUER=silent_issuer,
            WORKBENCH_OIDC_SILENT_CLIENT_ID="hub",
            WORKBENCH_OIDC_SILENT_CLIENT_SECRET="secret",
        )
        if database == "postgresql":
            hub.settings["DATABASE_URL"] = create_database(stack.enter_context(throwaway_cluster()), "hub")
        hub.run("setup", "--email", "operator@example.com")
        environment = {**without_hub_settings(os.environ), **hub.settings}
        os.environ.clear()
        os.environ.update(environment, DJANGO_SETTINGS_MODULE="workbench.settings")
        os.chdir(hub.directory)
        django.setup()
        logging.disable(logging.INFO)
        from benchmarks.neighbours import floods, providers, removals  # noqa: F401
        from benchmarks.neighbours.stage import CASES, Stage

        if unknown := set(names) - set(CASES):
            sys.exit(f"No case {', '.join(unknown)}. There are: {', '.join(CASES)}.")
        stack.callback(hub.kill)
        stage = Stage(hub.start(), database, silent_issuer)
        for name in names or CASES:
            stage.play(name, CASES[name])
        for fault in sorted(set(_FAULT.findall(hub.log))):
            stage.misses.append(f"The server logged {fault}")
    sys.exit("\n".join(["Missed:", *stage.misses]) if stage.misses else 0)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.neighbours", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="only these; a wrong name lists them all")
    parser.add_argument("--database", choices=DATABASES, help="only this one")
    options, failed = parser.parse_args(), False
    for database in [options.database] if options.database else DATABASES:
        process = multiprocessing.get_context("fork").Process(target=run, args=(database, options.cases))
        process.start()
        process.join()
        failed |= process.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
