"""What both kinds of file are read into."""

from typing import NamedTuple

from accesspolicy.roster.reading.limits import MAX_ROWS
from tenancy.errors import Invalid, TooLarge


class Row(NamedTuple):
    """Trimmed cells, of which at least one holds something."""

    line: int
    cells: list[str]

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def bad_file(code: str, detail: str) -> Invalid:
    return Invalid(code, detail, field="file")


def too_many_rows() -> TooLarge:
    return TooLarge("too_many_rows", f"A file holds at most {MAX_ROWS:,} people. Split it in parts.", field="file")
