"""Finds the columns that say whether an account is in use, whatever product wrote them, and reads them."""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser
from django.utils import timezone

from accesspolicy.roster.reading import status_words as words
from accesspolicy.roster.reading.cells import plain
from accesspolicy.roster.reading.rows import Row

# Whether a cell says that the account is in use, or None if it cannot be understood.
Reader = Callable[[str], bool | None]

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
# For headings that are written as one word, such as ACCOUNTENABLED or terminationdate.
_PREFIX = re.compile("^(is|user|account|employee|employment|signin|login|logon)+")
_SUFFIX = re.compile("(date|time|at)+$")
_LONGEST_VALUE = 60
# Active Directory's flags ACCOUNTDISABLE and LOCKOUT, and the start of its clock in Unix time.
_DISABLED_FLAGS = 0x2 | 0x10
_WINDOWS_EPOCH = -11_644_473_600
_EXCEL_EPOCH = date(1899, 12, 30)


class StatusColumn(NamedTuple):
    position: int
    heading: str
    in_use: Reader


def find_status_columns(
    header: list[str] | None, sample: Sequence[Row], *, taken: Collection[int]
) -> list[StatusColumn]:
    values: dict[int, list[str]] = {position: [] for position in range(len(header or ()))}
    for row in sample:
        for position, cell in enumerate(row.cells):
            if cell and (position in values or not header):
                values.setdefault(position, []).append(cell[:_LONGEST_VALUE])
    columns = []
    for position, cells in values.items():
        heading = header[position][:_LONGEST_VALUE] if header else ""
        if position not in taken and (reader := _reader_for(heading, cells)):
            columns.append(StatusColumn(position, heading or f"Column {position + 1}", lru_cache(256)(reader)))
    return columns


def status_of(row: Row, columns: Sequence[StatusColumn]) -> tuple[str, str]:
    """Why the row is left out, and why it cannot be understood. Either may be empty."""
    fault = ""
    for position, heading, in_use in columns:
        cell = row.cell(position)[:_LONGEST_VALUE]
        answer = in_use(cell)
        if answer is False:
            return f"Not an active person in the file: “{heading}” is “{cell}”.", ""
        if answer is None:
            said = f"“{cell}”" if cell else "empty"
            fault = f"“{heading}” is {said}, which is neither active nor inactive. Correct it, or delete the column."
    return "", fault


def mostly_statuses(cells: Sequence[str]) -> bool:
    return 2 * sum(plain(cell) in words.ENABLED or plain(cell) in words.DISABLED for cell in cells) > len(cells)


def _reader_for(heading: str, cells: Sequence[str]) -> Reader | None:
    parts = [part for part in map(plain, _WORD_BREAK.split(heading)) if part]
    if words.OTHER_SUBJECTS.intersection(parts):
        return None
    meant = [part for part in parts if part not in words.FILLER]
    names = {"".join(parts), "".join(meant), _PREFIX.sub("", "".join(meant))}
    if "useraccountcontrol" in names:
        return _account_control
    if names & words.STATUS:
        return _status
    if names & words.ENABLED:
        # Okta's “activated” is the day on which that happened.
        return None if all(map(_possible_days, cells)) else _enabled
    events = {*(_SUFFIX.sub("", name) for name in names), "".join(part for part in meant if part not in words.WHEN)}
    if (names | events) & words.ENDED:
        return _not_ended
    # A longer heading, such as “Left company” or “Zoom account enabled”, counts if its cells answer yes or no.
    if words.DISABLED.intersection(parts) and any(_is_yes_or_no(cell) or _possible_days(cell) for cell in cells):
        return _not_ended
    if words.ENABLED.intersection(parts) and words.ACCOUNT.intersection(parts) and any(map(_is_yes_or_no, cells)):
        return _enabled
    # Under an unknown heading, “enabled” and “disabled” alone are more likely about some feature.
    if mostly_statuses(cells) and not (meant and {*map(plain, cells)} <= {"enabled", "disabled"}):
        return _status
    if {*names, *parts} & (words.STATUS | words.MAYBE_STATUS):
        return _status if any(plain(cell) in words.ENABLED for cell in cells) else _unless_out_of_use
    return None


def _is_yes_or_no(cell: str) -> bool:
    """A number may be a count, as under “Blocked users”."""
    return not cell.isdecimal() and (plain(cell) in words.YES or plain(cell) in words.NO)


def _unless_out_of_use(cell: str) -> bool:
    return plain(cell) not in words.OUT_OF_USE


def _status(cell: str) -> bool | None:
    word = plain(cell)
    if word in words.OUT_OF_USE or word in words.NO:
        return False
    return True if not cell or word in words.IN_USE or word in words.YES else None


def _enabled(cell: str) -> bool | None:
    return _status(cell) if cell else None


def _account_control(cell: str) -> bool | None:
    try:
        return not int(cell, 0) & _DISABLED_FLAGS
    except ValueError:
        return None


def _not_ended(cell: str) -> bool | None:
    """Under a heading such as “Disabled” or “Termination date”: a yes, a no, or the day from which it holds."""
    word = plain(cell)
    if cell in ("", "-") or word in words.NOTHING or word in words.NO or word in words.ENABLED:
        return True
    if word in words.YES or word in words.OUT_OF_USE:
        return False
    # Some programs write the start of their clock where they mean never.
    answers = {day > timezone.localdate() or day.year <= 1970 for day in _possible_days(cell)}
    return answers.pop() if len(answers) == 1 else None


def _possible_days(cell: str) -> list[date]:
    """Two, if it does not show which number is the month."""
    try:
        if cell.isdecimal() and len(cell) == 5:
            return [_EXCEL_EPOCH + timedelta(int(cell))]
        if cell.isdecimal() and len(cell) > 8:
            seconds = {13: int(cell) / 1e3, 18: int(cell) / 1e7 + _WINDOWS_EPOCH}.get(len(cell), int(cell))
            return [date.max if len(cell) > 18 else datetime.fromtimestamp(seconds, UTC).date()]
        if not re.search(r"\d\D+\d|\d{8}", cell):
            return []
        orders = [False] if re.match(r"\d{4}", cell) else [False, True]
        return [parser.parse(cell, dayfirst=day_first, ignoretz=True).date() for day_first in orders]
    except (ValueError, OverflowError, OSError):
        return []
