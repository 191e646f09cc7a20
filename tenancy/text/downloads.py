"""Files that are written a piece at a time: JSON, CSV that is safe in a spreadsheet, and their response."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from types import SimpleNamespace
from typing import NamedTuple, TypeVar

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from tenancy.text.json import dumps

T = TypeVar("T")

ROWS_AT_ONCE = 200
PIECE_LENGTH = 32 * 1024

# Where a spreadsheet would see a formula begin. Many regions' Excel starts a new cell at a semicolon, quoted or not.
_CELL_START = r"(?:^|(?<=;))"
_FORMULA = r"(?=['\" ]*[-=+@\t\r\n\uff0d\uff1d\uff0b\uff20])"
_NEEDS_MARK = re.compile(_CELL_START + _FORMULA)
_MARK = re.compile(f"{_CELL_START}'{_FORMULA}")


def mark_as_text(text: str) -> str:
    """Puts an apostrophe before anything that would run as a formula. `unmark` undoes it exactly."""
    return _NEEDS_MARK.sub("'", text)


def unmark(text: str) -> str:
    return _MARK.sub("", text) if "'" in text else text


def batches(items: Iterable[T], size: int = ROWS_AT_ONCE) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class Download(NamedTuple):
    filename: str
    content_type: str
    pieces: Iterator[str]

    def response(self) -> StreamingHttpResponse:
        disposition = content_disposition_header(as_attachment=True, filename=self.filename)
        headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
        return StreamingHttpResponse(self.pieces, content_type=self.content_type, headers=headers)


def json_list(rows: Iterable[object]) -> Iterator[str]:
    """A JSON array with a row to a line."""
    yield "["
    yield from _in_pieces((",\n" if number else "\n") + dumps(row).decode() for number, row in enumerate(rows))
    yield "]"


def csv_download(filename: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> Download:
    return Download(filename, "text/csv; charset=utf-8", _csv_pieces(header, rows))


def _csv_pieces(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    # Without the byte-order mark, Excel reads UTF-8 in the machine's own code page.
    yield f"\ufeff{','.join(header)}\r\n"
    # `writerow` returns what `write` does: here, the line.
    writer = csv.writer(SimpleNamespace(write=str))
    yield from _in_pieces(writer.writerow(map(_cell, row)) for row in rows)


def _in_pieces(lines: Iterable[str]) -> Iterator[str]:
    piece = io.StringIO()
    for line in lines:
        piece.write(line)
        if piece.tell() >= PIECE_LENGTH:
            yield piece.getvalue()
            piece = io.StringIO()
    yield piece.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return mark_as_text(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    return value
