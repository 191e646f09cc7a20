"""The people that a file lists."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

from accesspolicy.roster.reading.cells import mailbox, name_in, role_in
from accesspolicy.roster.reading.columns import Layout, find_layout
from accesspolicy.roster.reading.limits import HEAD_ROWS, MAX_FILE_MIB, MAX_ROWS, MIB
from accesspolicy.roster.reading.rows import Row, bad_file, too_many_rows
from accesspolicy.roster.reading.text import text_rows
from accesspolicy.roster.reading.workbooks import is_workbook, workbook_rows
from tenancy.errors import TooLarge
from tenancy.models import Status
from tenancy.text.decoding import decode

# Far past any valid value, so that cutting there turns no bad value into a good one.
_MAX_CELL_LENGTH = 300
_REMARK = re.compile(r"#|```|(grand )?total\b", re.IGNORECASE)


class Entry(NamedTuple):
    """One person as the file has them, not yet checked."""

    line: int
    email: str
    name: str
    role: str
    # Why the row cannot be understood, and why it is not meant for importing.
    fault: str = ""
    left_out: str = ""


class People(NamedTuple):
    entries: list[Entry]
    # What had to be guessed, for whoever imports the file to check.
    notes: list[str]


def read_people(file: IO[bytes], *, encoding: str | None = None) -> People:
    content = file.read(MAX_FILE_MIB * MIB + 1)
    if len(content) > MAX_FILE_MIB * MIB:
        raise TooLarge("too_large", f"A file is at most {MAX_FILE_MIB} MiB. Split it in parts.", field="file")
    if is_workbook(content):
        return People(_entries(workbook_rows(content)), [])
    try:
        decoded = decode(content, encoding=encoding)
    except ValueError:
        what = f"text in the encoding {encoding[:40]!r}" if encoding else "text or a workbook"
        raise bad_file("unreadable_file", f"This file is not {what}. Save it as “CSV UTF-8” or XLSX.") from None
    entries = _entries(text_rows(decoded.text))
    return People(entries, [] if encoding or decoded.is_certain else _encoding_notes(entries, decoded.encoding))


def _encoding_notes(entries: list[Entry], encoding: str) -> list[str]:
    affected = (
        f"“{text}” on line {entry.line:,}"
        for entry in entries
        for text in (entry.name, entry.email)
        if not text.isascii()
    )
    if examples := ", ".join(islice(affected, 3)):
        return [
            f"The file does not say its encoding. Read as {encoding}, it has {examples}. "
            "If that is wrong, save it as “CSV UTF-8” or XLSX."
        ]
    return []


def _entries(rows: Iterator[Row]) -> list[Entry]:
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise bad_file("empty_file", "The file is empty.")
    layout = find_layout(head)
    # Files that were joined, or printed in pages, repeat their header.
    body = (row for row in chain(head[layout.preamble :], rows) if row.cells != layout.header and not _is_remark(row))
    found = (_entry(row, layout) for row in body) if layout.columns else _bare_entries(body)
    entries = list(islice(found, MAX_ROWS + 1))
    if len(entries) > MAX_ROWS:
        raise too_many_rows()
    return entries


def _is_remark(row: Row) -> bool:
    return _REMARK.match(next(filter(None, row.cells))) is not None and not any("@" in cell for cell in row.cells)


def _bare_entries(rows: Iterator[Row]) -> Iterator[Entry]:
    for row in rows:
        for cell in filter(None, row.cells):
            name, address = mailbox(cell[:_MAX_CELL_LENGTH])
            yield Entry(row.line, address, name, role_in(""))


def _entry(row: Row, layout: Layout) -> Entry:
    cells = dict.fromkeys(("email", "name", "first_name", "last_name", "role", "status", "kind"), "")
    for field, position in layout.columns.items():
        if position < len(row.cells):
            cells[field] = row.cells[position][:_MAX_CELL_LENGTH]
    shown_name, address = mailbox(cells["email"])
    name = cells["name"] or f"{cells['first_name']} {cells['last_name']}".strip() or shown_name
    fault = left_out = ""
    if layout.header and any(row.cells[len(layout.header) :]):
        fault = "This row has more cells than the header. Put quotes around a value that contains the separator."
    if cells["kind"] == "agent" and not address:
        left_out = "An agent, which has no address."
    elif cells["status"].lower() in (Status.SUSPENDED, Status.REMOVED):
        left_out = f"The file lists them as {cells['status'].lower()}."
    return Entry(row.line, address, name_in(name), role_in(cells["role"]), fault, left_out)
