"""The accounts that a CSV, XLSX or JSON lines file lists. No message repeats a cell that could be a hash."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import orjson

from accesspolicy.roster.reading import status_words
from accesspolicy.roster.reading.cells import mailbox, name_in, plain
from accesspolicy.roster.reading.columns import find_layout
from accesspolicy.roster.reading.limits import HEAD_ROWS
from accesspolicy.roster.reading.rows import Row, bad_file
from accesspolicy.roster.reading.statuses import StatusColumn, find_status_columns, status_of
from accesspolicy.roster.reading.text import text_rows
from accesspolicy.roster.reading.workbooks import is_workbook, workbook_rows
from tenancy.actions.accounts import NewAccount
from tenancy.errors import Invalid
from tenancy.text.decoding import UNICODE, readings

# Headings in lower case without punctuation, beside those for the address and the name.
_HEADINGS = {
    "external_id": {"externalid"},
    "password_hash": {"passwordhash", "password", "passworddigest", "encryptedpassword", "hashedpassword"},
    "email_verified": {"emailverified", "verified"},
}
_NAME_COLUMNS = ("email", "name", "first_name", "last_name")
_HASH = re.compile(r"\$2[aby]\$\d\d\$|\$argon2|pbkdf2_sha\d+\$|scrypt\$\d")
# A whole number as a spreadsheet or a data frame rewrites it.
_REWRITTEN_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d|\d+\.0")
_JSON_REMARK = re.compile(r"^(```|#|//).*", re.MULTILINE)
_REMARK = re.compile(r"#|```|(grand )?total\b", re.IGNORECASE)


class Entry(NamedTuple):
    line: int
    # None if the row is at fault or left out.
    account: NewAccount | None
    fault: str = ""
    left_out: str = ""


class Accounts(NamedTuple):
    entries: list[Entry]
    ignored_columns: list[str]


class _Table(NamedTuple):
    header: list[str]
    columns: dict[str, int]
    statuses: list[StatusColumn]


def read_accounts(content: bytes, *, encoding: str | None = None, verified: bool = False) -> Accounts:
    """`verified` holds for the rows that do not say."""
    rows = _rows(content, encoding)
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise bad_file("empty_file", "The file is empty.")
    layout = find_layout(head)
    if layout.header is None:
        raise bad_file("no_header", "The file needs a header, such as email,name,externalId,passwordHash.")
    columns = {name: at for name, at in layout.columns.items() if name in _NAME_COLUMNS} | _own_columns(layout.header)
    sample = head[layout.preamble :]
    table = _Table(layout.header, columns, find_status_columns(layout.header, sample, taken=columns.values()))
    body = (row for row in chain(sample, rows) if row.cells != table.header and not _is_remark(row))
    read = {*columns.values(), *(status.position for status in table.statuses)}
    ignored = [heading for at, heading in enumerate(table.header) if heading and at not in read]
    return Accounts([_entry(row, table, verified) for row in body], ignored)


def _rows(content: bytes, encoding: str | None) -> Iterator[Row]:
    if is_workbook(content):
        return workbook_rows(content)
    try:
        text = next(readings(content, [encoding] if encoding else UNICODE)).text
    except (ValueError, StopIteration):
        fix = "Save it as “CSV UTF-8”, or name its encoding, as in --encoding windows-1252."
        raise bad_file("unreadable_file", f"This file is not text in {encoding or 'Unicode'}. {fix}") from None
    bare = _JSON_REMARK.sub("", text)
    return _json_rows(bare) if re.match(r"\s*(\[\s*)?\{", bare) else text_rows(text)


def _json_objects(text: str) -> Iterator[tuple[int, Any]]:
    """With the line of each, or its place in an array."""
    is_array = text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_array else re.split(r"\r\n?|\n", text), 1):
        try:
            if line.strip():
                yield from enumerate(orjson.loads(line), 1) if is_array else [(number, orjson.loads(line))]
        except orjson.JSONDecodeError as error:
            detail = f"Line {number + error.lineno - 1:,} is not JSON. Write one whole object on each line."
            raise bad_file("unreadable_file", detail) from None


def _json_rows(text: str) -> Iterator[Row]:
    objects = list(_json_objects(text))
    if number := next((number for number, each in objects if not isinstance(each, dict)), None):
        raise bad_file("unreadable_file", f"Line {number:,} is not a JSON object.")
    keys = list({key: None for _, each in objects for key in each})
    yield Row(1, keys)
    for number, each in objects:
        if any(cells := [_as_cell(each.get(key)) for key in keys]):
            yield Row(number, cells)


def _as_cell(value: Any) -> str:
    return "" if value is None else value.strip() if isinstance(value, str) else orjson.dumps(value).decode()


def _own_columns(header: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for at, heading in enumerate(header):
        for name, headings in _HEADINGS.items():
            if plain(heading) in headings and columns.setdefault(name, at) != at:
                detail = f"“{header[columns[name]]}” and “{heading}” mean the same. Rename or delete one."
                raise bad_file("ambiguous_column", detail)
    return columns


def _is_remark(row: Row) -> bool:
    return _REMARK.match(next(filter(None, row.cells))) is not None and not any("@" in cell for cell in row.cells)


def _entry(row: Row, table: _Table, verified: bool) -> Entry:
    try:
        _require_in_place(row, table)
        left_out, fault = status_of(row, table.statuses)
        if left_out or fault:
            return Entry(row.line, None, fault, left_out)
        return Entry(row.line, _account({name: row.cell(at) for name, at in table.columns.items()}, verified))
    except Invalid as refusal:
        return Entry(row.line, None, refusal.detail)


def _require_in_place(row: Row, table: _Table) -> None:
    if any(row.cells[len(table.header) :]):
        detail = "This row has more cells than the header. Put quotes around a value with commas, as Argon2 hashes are."
        raise bad_file("extra_cells", detail)
    # An account gets its hash only when it is made, so one that was passed over would be lost for good.
    for at, cell in enumerate(row.cells):
        if at != table.columns.get("password_hash") and "$" in cell and _HASH.search(cell):
            detail = f"“{table.header[at]}” holds a password hash. Hashes go in a column headed passwordHash."
            raise bad_file("misplaced_hash", detail)


def _account(cells: dict[str, str], verified: bool) -> NewAccount:
    shown_name, address = mailbox(cells["email"])
    name = cells.get("name") or f"{cells.get('first_name', '')} {cells.get('last_name', '')}".strip() or shown_name
    if _REWRITTEN_NUMBER.fullmatch(cells.get("external_id", "")):
        raise bad_file("invalid_external_id", "This external id was rounded as a number. Export the column as text.")
    if said := cells.get("email_verified"):
        verified = _is_yes(said)
    return NewAccount(address, name_in(name), verified, cells.get("external_id"), cells.get("password_hash")).cleaned()


def _is_yes(cell: str) -> bool:
    word = plain(cell)
    if word not in status_words.YES and word not in status_words.NO:
        raise bad_file("invalid", "Write true or false for whether the address is verified.")
    return word in status_words.YES
