"""Finds the header of a list of people, and what each column holds."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from accesspolicy.roster.reading.cells import is_address, plain, role_in
from accesspolicy.roster.reading.rows import Row, bad_file
from accesspolicy.roster.reading.statuses import mostly_statuses
from tenancy.models import Role

_EMAIL = r"(e?mails?(address(es)?|adresse|id)?|courriel|correo(electronico)?|adresse(e?mail|electronique))"
_WHOSE = r"(user|member|employee|person|staff|contact|profile|workbench)"
_LOGIN = "userprincipalname|upn"

# Headers in lower case without punctuation or accents. An earlier pattern beats a later one.
_HEADERS = {
    field: [re.compile(pattern) for pattern in patterns]
    for field, patterns in {
        "email": [_EMAIL, rf"(work|business|company|primary|{_WHOSE}){_EMAIL}|{_EMAIL}(work|1|1value)", _LOGIN],
        "login": [_LOGIN],
        "proxy_addresses": ["proxyaddresses"],
        "name": ["fullname", "names?", "displayname", rf"(?!user){_WHOSE}(full)?name|nombre|nome|naam|nom"],
        "first_name": [f"{_WHOSE}?firstname|givenname|forename|first|vorname|prenom"],
        "last_name": [f"{_WHOSE}?lastname|surname|familyname|last|nachname|apellidos?", "nom|name"],
        "role": [rf"{_WHOSE}role", "roles?|rolle|rol", "access(level)?|permissions?"],
        "groups": ["groups", "group|groupnames?"],
        "kind": ["kind"],
    }.items()
}
_REMARK = re.compile(r"[(\[](required|optional)[)\]]", re.IGNORECASE)


class Layout(NamedTuple):
    # Positions by the keys of `_HEADERS`. With none, every cell is an address.
    columns: dict[str, int]
    # The rows of the head that are not people.
    preamble: int
    header: list[str] | None = None


def find_layout(head: Sequence[Row]) -> Layout:
    """`head` is the first rows of the file."""
    above_people = takewhile(lambda row: not _only_addresses(row), head)
    candidates = [
        (index, _matches(row)) for index, row in enumerate(above_people) if not any(map(is_address, row.cells))
    ]
    if headers := [(index, matches) for index, matches in candidates if "email" in matches]:
        # A title may say "Emails" too, but names fewer columns.
        index, matches = max(headers, key=lambda header: len(header[1]))
        return Layout(_columns(head[index], matches), index + 1, head[index].cells)

    first = next((index for index, row in enumerate(head) if any(map(is_address, row.cells))), None)
    if first is None:
        raise bad_file("no_email_column", "The file has no email addresses. Put them in a column headed “email”.")
    # A mistyped address is a row to report, not a title.
    while first and any("@" in cell and " " not in cell for cell in head[first - 1].cells):
        first -= 1
    people = head[first:]
    if first and sum(map(bool, head[first - 1].cells)) > 1 and not _only_addresses(people[0]):
        header = head[first - 1]
        columns = _columns(header, _matches(header)) | {"email": _address_column(people)}
        return Layout(columns, first, header.cells)
    if all(sum(map(bool, row.cells)) == 1 or _mostly_addresses(row) for row in people):
        return Layout({}, first)
    return Layout(_columns_by_content(people), first)


def _only_addresses(row: Row) -> bool:
    return all(map(is_address, filter(None, row.cells)))


def _mostly_addresses(row: Row) -> bool:
    filled = list(filter(None, row.cells))
    return 2 * sum("@" in cell for cell in filled) > len(filled)


def _matches(row: Row) -> dict[str, list[int]]:
    """For each field, the columns whose header fits it best."""
    headers = [(position, plain(_REMARK.sub("", cell[:100]))) for position, cell in enumerate(row.cells) if cell]
    matches = {}
    for field, patterns in _HEADERS.items():
        for pattern in patterns:
            if positions := [position for position, header in headers if pattern.fullmatch(header)]:
                matches[field] = positions
                break
    # "Name" is the surname only beside a first name, and then it is not the whole name.
    if matches.get("last_name") == matches.get("name"):
        matches.pop("name" if "first_name" in matches else "last_name", None)
    return matches


def _columns(header: Row, matches: dict[str, list[int]]) -> dict[str, int]:
    for field in ("email", "name", "role"):
        if len(matches.get(field, ())) > 1:
            first, second, *_ = (header.cells[position] for position in matches[field])
            detail = f"Line {header.line}: both “{first}” and “{second}” could be the {field}. Rename or delete one."
            raise bad_file("ambiguous_column", detail)
    return {field: positions[0] for field, positions in matches.items()}


def _address_column(people: Sequence[Row]) -> int:
    positions = {position for row in people for position, cell in enumerate(row.cells) if is_address(cell)}
    if len(positions) > 1:
        detail = f"From line {people[0].line}, several columns hold addresses. Head the one to import “email”."
        raise bad_file("ambiguous_column", detail)
    return positions.pop()


def _columns_by_content(people: Sequence[Row]) -> dict[str, int]:
    columns = {"email": _address_column(people)}
    values: dict[int, list[str]] = {}
    for row in people:
        for position, cell in enumerate(row.cells):
            if cell and position != columns["email"]:
                values.setdefault(position, []).append(cell)
    for position, cells in values.items():
        if mostly_statuses(cells):
            continue
        field = "role" if 2 * sum(role_in(cell) in Role.values for cell in cells) >= len(cells) else "name"
        if columns.setdefault(field, position) != position:
            detail = f"No header says what the columns of line {people[0].line} hold. Add one, such as email,name,role."
            raise bad_file("ambiguous_column", detail)
    return columns
