"""An event's `before` and `after`, as lines that a person can read: one for each thing that differs."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import orjson
from django.utils.text import camel_case_to_spaces, capfirst

from tenancy.ids import looks_like_id

MAX_VALUE_LENGTH = 300
MAX_DEPTH = 8

ABSENT: Any = object()
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)")
# Steps of a path that tell a reader nothing.
_SILENT = ("value", "policies", "expirationPolicy")


class Detail(NamedTuple):
    label: str
    # One value, or the old and the new.
    values: list[str | datetime]


@lru_cache(maxsize=1024)
def _label(path: tuple[str, ...]) -> str:
    steps = [step for key in path for step in key.split(".")]
    told = [step for step in steps if step not in _SILENT] or steps
    return capfirst(" / ".join(camel_case_to_spaces(step).replace("_", " ") for step in told))[:MAX_VALUE_LENGTH]


def _place_of(item: Any, position: int) -> tuple[str, Any]:
    """What to call an object in a list, so that it is compared with its own earlier self."""
    if isinstance(item, dict):
        if isinstance(item.get("policy"), str):
            return item["policy"].rpartition(".")[2], item.get("value")
        if len(item) == 1:
            return next(iter(item.items()))
    return str(position), item


def _opened(value: Any) -> Any:
    """JSON inside a string, and a list of objects, become objects."""
    if isinstance(value, str) and value.startswith("{"):
        with contextlib.suppress(ValueError):
            return orjson.loads(value)
    if isinstance(value, list | tuple) and any(isinstance(item, dict) for item in value):
        items: dict[str, Any] = {}
        for position, item in enumerate(value, 1):
            name, inner = _place_of(item, position)
            items[f"{name} {position}" if name in items else name] = inner
        return items
    return value


def in_words(value: Any) -> str | datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, list | tuple):
        value = ", ".join(str(in_words(item)) for item in value[:MAX_VALUE_LENGTH])
    elif isinstance(value, str) and _TIME.fullmatch(value):
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(value)
    text = "none" if _is_blank(value) else str(value)
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[: MAX_VALUE_LENGTH - 1]}…"


def _is_blank(value: Any) -> bool:
    return value is ABSENT or value in (None, "", [], {})


def _lines(path: tuple[str, ...], old: Any, new: Any) -> Iterator[Detail]:
    old, new = _opened(old), _opened(new)
    if old == new or (_is_blank(old) and _is_blank(new)):
        return
    if len(path) < MAX_DEPTH and all(isinstance(side, Mapping) or _is_blank(side) for side in (old, new)):
        # Within an object that both sides have, a missing key was added or removed.
        olds, news = (side if isinstance(side, Mapping) else {} for side in (old, new))
        lacking = ABSENT if ABSENT in (old, new) else None
        for key in {**olds, **news}:
            yield from _lines((*path, str(key)), olds.get(key, lacking), news.get(key, lacking))
    else:
        yield Detail(_label(path), [in_words(side) for side in (old, new) if side is not ABSENT])


def _is_for_programs(key: str, value: Any) -> bool:
    return key in ("id", "createdAt") or (key.endswith("Id") and isinstance(value, str) and looks_like_id(value))


def details(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Detail]:
    for key, value in {**before, **after}.items():
        if not _is_for_programs(key, value):
            yield from _lines((key,), before.get(key, ABSENT), after.get(key, ABSENT))
