"""JSON in and out, within the stated limits."""

from typing import Any

import orjson
from django.http import HttpResponse

from tenancy.errors import Invalid, TooLarge

MAX_JSON_BYTES = 1024 * 1024
MAX_NESTING = 32


def dumps(data: Any, *, indent: bool = False) -> bytes:
    return orjson.dumps(data, default=str, option=orjson.OPT_UTC_Z | (orjson.OPT_INDENT_2 if indent else 0))


def json_response(data: Any, status: int = 200, content_type: str = "application/json") -> HttpResponse:
    return HttpResponse(dumps(data), content_type=content_type, status=status)


def loads(raw: bytes) -> Any:
    """Refuses what is too large or too deep, and text that a database could not store."""
    if len(raw) > MAX_JSON_BYTES:
        raise TooLarge("too_large", "A JSON body is at most 1 MiB.")
    try:
        data = orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        if error.msg.startswith("depth limit"):
            raise _too_deep() from None
        raise Invalid("invalid_json", f"The body is not valid JSON: {error}.") from None
    if b"\\u0000" in raw.replace(b"\\\\", b""):
        raise Invalid("invalid_text", "Text cannot contain the character U+0000.")
    if raw.count(b"{") + raw.count(b"[") > MAX_NESTING:
        _check_nesting(data)
    return data


def _check_nesting(data: Any) -> None:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise _too_deep()


def _too_deep() -> Invalid:
    return Invalid("too_deep", f"JSON can nest at most {MAX_NESTING} levels deep.")


def has_huge_number(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_huge_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float) and abs(value) >= 2**63
