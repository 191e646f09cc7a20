"""The people that a file lists."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

from accesspolicy.roster.reading.cells import is_guest_login, mailbox, name_in, primary_address, role_in
from accesspolicy.roster.reading.columns import Layout, find_layout
from accesspolicy.roster.reading.limits import HEAD_ROWS, MAX_FILE_MIB, MAX_ROWS, MIB
from accesspolicy.roster.reading.rows import Row, bad_file, too_many_rows
from accesspolicy.roster.reading.spelling import is_western_heading, is_western_name
from accesspolicy.roster.reading.statuses import StatusColumn, find_status_columns, status_of
from accesspolicy.roster.reading.text import text_rows
from accesspolicy.roster.reading.workbooks import is_workbook, workbook_rows
from tenancy.errors import Invalid, TooLarge
from tenancy.text.decoding import UNICODE, readings

# Far past any valid value, so that cutting there turns no bad value into a good one.
_MAX_CELL_LENGTH = 300
_REMARK = re.compile(r"#|```|(grand )?total\b", re.IGNORECASE)
# A list of names is too little text to tell more code pages apart, so others have to be named.
_WESTERN = ["cp1252", "mac-roman"]
_LOST_LETTER = re.compile(r"\?[\w?]|\w\?(?!\))")
# UTF-8 that some program took for a code page, and the mark for a byte that it could not read.
_GARBLED = re.compile("[ÃÂÐÑ][\x80-\xbf]|Ã[\u0152-\u2122]|\ufffd")
_DAMAGED_NAME = "This name lost letters when the file was saved. Correct it, or export the file again as UTF-8."


class Entry(NamedTuple):
    """One person as the file has them, not yet checked."""

    line: int
    email: str
    name: str
    role: str
    # Why the row cannot be understood, and why it is not meant for importing.
    fault: str = ""
    left_out: str = ""
    # The Groups cell, which only the bench can make sense of.
    groups: str = ""


class People(NamedTuple):
    entries: list[Entry]
    # What had to be guessed, for whoever imports the file to check.
    notes: list[str]


def read_people(file: IO[bytes], *, encoding: str | None = None) -> People:
    content = file.read(MAX_FILE_MIB * MIB + 1)
    if len(content) > MAX_FILE_MIB * MIB:
        raise TooLarge("too_large", f"A file is at most {MAX_FILE_MIB} MiB. Split it in parts.", field="file")
    if is_workbook(content):
        return People(_table(workbook_rows(content))[1], [])
    try:
        return _people_in_text(content, encoding)
    except ValueError:
        if encoding:
            raise _unreadable(f"This file is not text in the encoding {encoding[:40]!r}.") from None
        raise _unreadable("This file is not text or a workbook.") from None


def _unreadable(cause: str) -> Invalid:
    fix = "Save it as “CSV UTF-8” or XLSX, or name its encoding, such as windows-1250, windows-1251 or shift_jis."
    return bad_file("unreadable_file", f"{cause} {fix}")


def _people_in_text(content: bytes, encoding: str | None) -> People:
    plausible: list[People] = []
    misread = []
    for reading in readings(content, [encoding] if encoding else [*UNICODE, *_WESTERN]):
        header, entries = _table(text_rows(reading.text))
        if not reading.encoding.lower().startswith("utf"):
            entries = [_unless_letters_were_lost(entry) for entry in entries]
        if encoding or reading.is_certain:
            return People(entries, [])
        if text := next(_not_western(header, entries), None):
            misread.append(text)
        else:
            plausible.append(People(entries, _encoding_notes(entries, reading.encoding)))
    if plausible:
        _require_agreement(plausible[0].entries, plausible[-1].entries)
        return plausible[0]
    if not misread:
        raise ValueError("not text")
    raise _unreadable(f"This file does not say its encoding, and read as Western it has {misread[0]}.")


def _require_agreement(one_reading: list[Entry], another: list[Entry]) -> None:
    for one, other in zip(one_reading, another, strict=False):
        if one.name != other.name:
            choice = f"line {one.line:,} could be “{one.name}” or “{other.name}”"
            raise _unreadable(f"This file does not say its encoding, and {choice}.")


def _not_western(header: list[str], entries: list[Entry]) -> Iterator[str]:
    for entry in entries:
        for text in (entry.name, entry.email):
            if not is_western_name(text):
                yield f"“{text}” on line {entry.line:,}"
    # A misread heading could hide the column that says who is suspended.
    yield from (f"the heading “{cell[:40]}”" for cell in header if not is_western_heading(cell))


def _unless_letters_were_lost(entry: Entry) -> Entry:
    """A spreadsheet saves a question mark for each letter that its code page lacks."""
    return entry._replace(fault=_DAMAGED_NAME) if "?" in entry.name and _LOST_LETTER.search(entry.name) else entry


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


def _table(rows: Iterator[Row]) -> tuple[list[str], list[Entry]]:
    """The header, if there is one, and the people."""
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise bad_file("empty_file", "The file is empty.")
    layout = find_layout(head)
    status_columns = find_status_columns(layout.header, head[layout.preamble :], taken=layout.columns.values())
    # Files that were joined, or printed in pages, repeat their header.
    body = (row for row in chain(head[layout.preamble :], rows) if row.cells != layout.header and not _is_remark(row))
    found = (_entry(row, layout, status_columns) for row in body) if layout.columns else _bare_entries(body)
    entries = list(islice(found, MAX_ROWS + 1))
    if len(entries) > MAX_ROWS:
        raise too_many_rows()
    return layout.header or [], entries


def _is_remark(row: Row) -> bool:
    return _REMARK.match(next(filter(None, row.cells))) is not None and not any("@" in cell for cell in row.cells)


def _bare_entries(rows: Iterator[Row]) -> Iterator[Entry]:
    for row in rows:
        for cell in filter(None, row.cells):
            name, address = mailbox(cell[:_MAX_CELL_LENGTH])
            yield Entry(row.line, address, name, role_in(""))


def _entry(row: Row, layout: Layout, status_columns: list[StatusColumn]) -> Entry:
    cells = defaultdict(
        str, {field: row.cell(position)[:_MAX_CELL_LENGTH] for field, position in layout.columns.items()}
    )
    shown_name, address = mailbox(cells["email"])
    if "proxy_addresses" in cells and (cells["email"] == cells["login"] or not address or is_guest_login(address)):
        address = primary_address(row.cell(layout.columns["proxy_addresses"])) or address
    name = name_in(cells["name"] or f"{cells['first_name']} {cells['last_name']}".strip() or shown_name)
    left_out, fault = status_of(row, status_columns)
    if cells["kind"] == "agent" and not address:
        left_out = "An agent, which has no address."
    if layout.header and any(row.cells[len(layout.header) :]):
        fault = "This row has more cells than the header. Put quotes around a value that contains the separator."
    elif not name.isascii() and _GARBLED.search(name):
        fault = _DAMAGED_NAME
    groups = row.cell(layout.columns["groups"]) if "groups" in layout.columns else ""
    return Entry(row.line, address, name, role_in(cells["role"]), fault, left_out, groups)
