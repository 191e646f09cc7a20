"""Reads every cell of every table, and unwraps what is sealed, signed, encoded or compressed."""

import base64
import re
import zlib
from contextlib import suppress

from django.db import connection

from tenancy.encryption import unseal
from tenancy.text.search import fold

_SEALED = re.compile(r"fernet:[\w=-]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{24,}")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")


def _unwrapped(value, depth=0):
    """It knows no table's format, so that it sees into a new one too."""
    if isinstance(value, bytes | memoryview):
        data = bytes(value)
        with suppress(zlib.error):
            data = zlib.decompress(data)
        text = data.decode(errors="replace")
    else:
        text = str(value)
    yield _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    if depth < 4:
        for sealed in _SEALED.findall(text):
            yield from _unwrapped(unseal(sealed), depth + 1)
        for run in _BASE64.findall(_SEALED.sub("", text)):
            with suppress(ValueError):
                yield from _unwrapped(base64.urlsafe_b64decode(run + "=="), depth + 1)


def places_holding(*needles):
    """As "table.column". Case and accents do not count."""
    needles, places = [fold(needle) for needle in needles], set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            columns = [column[0] for column in cursor.description]
            for row in cursor.fetchall():
                for column, value in zip(columns, row, strict=True):
                    if any(needle in text for text in map(fold, _unwrapped(value)) for needle in needles):
                        places.add(f"{table}.{column}")
    return places
