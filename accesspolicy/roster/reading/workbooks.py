"""The rows of a workbook's one sheet of people."""

import io
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

import orjson

from accesspolicy.roster.reading import workbook_process
from accesspolicy.roster.reading.limits import HEAD_ROWS, MAX_CELLS, MAX_ROWS, MAX_UNPACKED_MIB, MIB
from accesspolicy.roster.reading.rows import Row, bad_file, too_many_rows
from tenancy.errors import Refusal, TooLarge

_ZIP = b"PK\x03\x04"
# An old .xls, or any workbook that has a password.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_SECONDS = 30
# In a printed row: a cell that is an address, and not a sentence that mentions one.
_ADDRESS_CELL = re.compile(rb'["<][^\s"<@]+@[^\s">@]+[">]')


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _COMPOUND_FILE))


def workbook_rows(content: bytes) -> Iterator[Row]:
    if content.startswith(_ZIP):
        _check_unpacked_size(content)
    with TemporaryFile() as printed:
        _print_rows(content, printed)
        printed.seek(_start_of_people(printed))
        for line in printed:
            if not line.startswith(b"["):
                return
            row = Row(*orjson.loads(line))
            if any(row.cells):
                yield row


def _check_unpacked_size(content: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _refusal(workbook_process.UNREADABLE) from None
    if unpacked > MAX_UNPACKED_MIB * MIB:
        detail = f"This workbook unpacks to more than {MAX_UNPACKED_MIB} MiB. Save only the people, as CSV."
        raise TooLarge("too_large", detail, field="file")


def _print_rows(content: bytes, output: IO[bytes]) -> None:
    program = [sys.executable, "-P", workbook_process.__file__, str(MAX_ROWS + HEAD_ROWS), str(MAX_CELLS)]
    try:
        run = subprocess.run(program, input=content, stdout=output, stderr=subprocess.DEVNULL, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise _refusal(workbook_process.TOO_LARGE) from None
    if run.returncode:
        raise _refusal(run.returncode)


def _refusal(status: int) -> Refusal:
    if status == workbook_process.TOO_MANY_ROWS:
        return too_many_rows()
    if status == workbook_process.LOCKED:
        return bad_file("unreadable_file", "This workbook has a password. Save a copy without one.")
    # A signal ends the program when it runs out of memory.
    if status == workbook_process.TOO_LARGE or status < 0:
        detail = (
            f"This workbook is too large: it may span {MAX_CELLS:,} cells, empty ones included. "
            "Delete stray cells far from the list, or save it as CSV."
        )
        return TooLarge("too_large", detail, field="file")
    return bad_file("unreadable_file", "This file is damaged, or is no Excel workbook. Export it as CSV or XLSX.")


def _start_of_people(printed: IO[bytes]) -> int:
    """Where the rows of the sheet that holds addresses begin, or else those of the first sheet."""
    starts: dict[str, int] = {}
    with_addresses: list[str] = []
    printed.seek(0)
    for line in printed:
        if not line.startswith(b"["):
            name = orjson.loads(line)
            starts[name] = printed.tell()
        elif name not in with_addresses and b"@" in line and _ADDRESS_CELL.search(line):
            with_addresses.append(name)
    if len(with_addresses) > 1:
        first, second, *_ = with_addresses
        detail = f"The sheets “{first}” and “{second}” both hold addresses. Save the one to import on its own."
        raise bad_file("ambiguous_sheet", detail)
    return starts[with_addresses[0]] if with_addresses else min(starts.values(), default=0)
