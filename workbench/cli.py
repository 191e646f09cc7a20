"""The entry point of both `manage.py` and the installed `workbench` command."""

import os
import sys

from django.core.management import execute_from_command_line
from django.db import OperationalError


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workbench.settings")
    os.environ.setdefault("TYPER_STANDARD_TRACEBACK", "1")
    try:
        execute_from_command_line(sys.argv)
    except OperationalError as error:
        sys.exit(f"The database cannot be used: {str(error).splitlines()[0]}. Check DATABASE_URL.")
