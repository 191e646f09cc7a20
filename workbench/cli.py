"""The entry point of both `manage.py` and the installed `workbench` command."""

import gc
import io
import os
import sys

from django.core.management import execute_from_command_line
from django.db import OperationalError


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
    try:
        execute_from_command_line(sys.argv)
    except OperationalError as error:
        sys.exit(f"The database cannot be used: {str(error).splitlines()[0]}. Check DATABASE_URL.")
