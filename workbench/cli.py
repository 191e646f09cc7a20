"""The entry point of both `manage.py` and the installed `workbench` command."""

import contextlib
import gc
import io
import os
import sys
import tempfile
from pathlib import Path

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import NotSupportedError, OperationalError

from workbench import __version__

# Earlier ones run the batched deletes of pruning wrongly.
MIN_DJANGO = (5, 2, 2)
_HELP = {"--help", "-h"}
_KEPT_FOR_HELP = ("DJANGO_SETTINGS_MODULE", "TYPER_USE_RICH", "PATH", "TERM", "COLUMNS", "NO_COLOR", "SYSTEMROOT")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workbench.settings")
    # Plain help and tracebacks: importing rich would add a tenth to every command.
    os.environ.setdefault("TYPER_USE_RICH", "0")
    # Start-up and requests make many objects and few cycles; the default of 700 collects far too often.
    gc.set_threshold(20_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Under an ASCII locale, printing a name must not fail after the change is saved.
        sys.stdout.reconfigure(errors="backslashreplace")
    if any("\udc80" <= character <= "\udcff" for argument in sys.argv for character in argument):
        sys.exit("An argument is not valid text. Check that the terminal and the locale use UTF-8.")
    arguments = sys.argv[1:] or ["help"]
    if arguments[0] in ("--version", "-V", "version"):
        print(f"Workbench {__version__}")
    elif django.VERSION[:3] < MIN_DJANGO:
        sys.exit(f"Django {django.get_version()} is too old. Install 5.2.2 or newer.")
    elif arguments[0] == "help" or _HELP & set(arguments):
        _print_help(arguments)
    else:
        _run()


def _run() -> None:
    try:
        execute_from_command_line(sys.argv)
    except OperationalError as error:
        sys.exit(f"The database cannot be used: {str(error).splitlines()[0]}. Check DATABASE_URL.")
    except (NotSupportedError, ImproperlyConfigured) as error:
        sys.exit(f"{str(error).splitlines()[0].rstrip('.')}.")


def _print_help(arguments: list[str]) -> None:
    """Commands load only with settings. Help gets throwaway ones, so that it leaves nothing and needs nothing set."""
    from workbench.conf.environment import Environment
    from workbench.help import overview

    kept = {name: os.environ[name] for name in _KEPT_FOR_HELP if name in os.environ}
    kept["WORKBENCH_EXTRA_APPS"] = Environment.of_process().text("WORKBENCH_EXTRA_APPS")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ.clear()
        os.environ.update(kept, WORKBENCH_DATA_DIR=scratch)
        if set(arguments) <= {"help", *_HELP}:
            django.setup()
            print(overview(Path(sys.argv[0]).name))
        else:
            _run()
