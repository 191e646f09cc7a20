"""The rows of a CSV file, with whatever separator it was saved."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice

from clevercsv import Sniffer

from accesspolicy.roster.reading.limits import HEAD_ROWS
from accesspolicy.roster.reading.rows import Row, bad_file

_SEPARATORS = ",;\t|"
_ONE_COLUMN = "\x1f"
_SAMPLE_LINES, _SAMPLE_LINE_LENGTH = 30, 1000


def text_rows(text: str) -> Iterator[Row]:
    # Old Windows programs end a file with this mark.
    content = text.removesuffix("\x1a").encode()
    # A StringIO would hold four bytes for each character.
    source = io.TextIOWrapper(io.BytesIO(content), "utf-8")
    separator = _separator(source)
    source.seek(0)
    pending: list[str] = []

    def lines() -> Iterator[str]:
        for line in source:
            pending.append(line)
            yield line

    number = 1
    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(pending) > 1:
                # A stray quote would otherwise swallow the people below it without a word.
                next(csv.reader(pending, delimiter=separator, skipinitialspace=True, strict=True))
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Row(number, cells)
            number += len(pending)
            pending.clear()
    except csv.Error:
        cause = 'opens a quote (") that is never closed' if '"' in pending[0] else "is too long to be a person"
        raise bad_file("unreadable_file", f"Line {number:,} {cause}. Correct it.") from None


def _separator(lines: Iterable[str]) -> str:
    filled = (line[:_SAMPLE_LINE_LENGTH].rstrip("\n").replace("\0", "") for line in lines if line.strip())
    head = list(islice(filled, HEAD_ROWS))
    # A title has punctuation of its own, so the sample starts at the header.
    start = max(0, next((index for index, line in enumerate(head) if "@" in line), 0) - 1)
    sample = "\n".join(head[start : start + _SAMPLE_LINES])
    # One line of recipients from a mail program is as full of commas as of the semicolons that part them.
    separators = ";" if len(head) == 1 and ">;" in sample else _SEPARATORS
    # Headings are plain words, so a header with one kind of separator says more than any names below it.
    header = head[start] if len(head) > 1 and "@" not in head[start] and "mail" in head[start].casefold() else ""
    in_header = [each for each in _SEPARATORS if each in header]
    if len(in_header) == 1 and head[start + 1].count(in_header[0]) >= header.count(in_header[0]):
        return in_header[0]
    dialect = Sniffer().sniff(sample or ",", delimiters=separators)
    return (dialect.delimiter or _ONE_COLUMN) if dialect else ","
