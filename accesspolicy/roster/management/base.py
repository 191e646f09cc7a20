from collections.abc import Iterable
from typing import Any

from tenancy.commandline.base import HubCommand


class FileCommand(HubCommand):
    """Prints UTF-8 whatever the locale: the output is a file to keep, and an import's links are printed only once."""

    def execute(self, *args: Any, **options: Any) -> Any:
        if hasattr(self.stdout, "reconfigure"):
            self.stdout.reconfigure(encoding="utf-8", newline="")
        return super().execute(*args, **options)

    def print_pieces(self, pieces: Iterable[str]) -> None:
        for piece in pieces:
            self.stdout.write(piece, ending="")
