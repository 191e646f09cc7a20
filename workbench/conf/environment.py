"""Reads single settings from the environment, then from `.env`, and says in one line what is wrong with a bad one."""

import io
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NoReturn, TypeVar

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import Binding, parse_stream

from tenancy.errors import Refusal
from tenancy.text.decoding import unicode_text

T = TypeVar("T")

_SWITCHES = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}
_CURLY_QUOTE = re.compile(r"[\u2018-\u201f]")
_MANGLED_PATH = re.compile(r"[A-Za-z]:.*[\a\b\f\n\r\t\v]")


class BadSetting(SystemExit):
    """Ends start-up with its message and no traceback."""


def fail(name: str, fix: str) -> NoReturn:
    raise BadSetting(f"{name}: {fix}")


def _fault_in(line: Binding) -> str | None:
    if line.error or (line.key is not None and (line.value is None or not line.key.isidentifier())):
        return "write it as NAME=value, or start it with #."
    if _CURLY_QUOTE.match(line.value or ""):
        return "use straight quotes, not a word processor's."
    if _MANGLED_PATH.match(line.value or ""):
        return "put a Windows path in single quotes, since a backslash escapes within double ones."
    return None


def _read_file(path: Path) -> dict[str, str]:
    # django-environ's own reader skips a line such as `KEY = value`, which could silently leave a hub open.
    if not path.is_file():
        return {}
    try:
        text = unicode_text(path.read_bytes())
    except OSError as error:
        fail(str(path), f"cannot be read: {error.strerror}.")
    except ValueError:
        fail(str(path), "it is not Unicode text. Save it as UTF-8.")
    values = {}
    for line in parse_stream(io.StringIO(text, newline=None)):
        if fault := _fault_in(line):
            blank_lines = line.original.string[: -len(line.original.string.lstrip())].count("\n")
            fail(f"{path}, line {line.original.line + blank_lines}", fault)
        if line.key and line.value is not None:
            # A name in the wrong case would otherwise be ignored without a word.
            values[line.key.upper()] = line.value
    return values


class Environment:
    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = {name: value.strip() for name, value in values.items() if value.strip()}

    @classmethod
    def of_process(cls) -> "Environment":
        return cls({**_read_file(Path(".env")), **cls(os.environ).values})

    def text(self, name: str, default: str = "") -> str:
        return self.values.get(name, default)

    def items(self, name: str) -> list[str]:
        return [item.strip() for item in self.text(name).split(",") if item.strip()]

    def parsed(self, name: str, parse: Callable[[str], T], fix: str, default: str = "") -> T:
        # The value is not echoed: it may hold a password.
        try:
            return parse(self.text(name, default))
        except (ValueError, KeyError, Refusal, ImproperlyConfigured):
            fail(name, fix)

    def switch(self, name: str, *, default: bool = False) -> bool:
        return self.parsed(name, lambda text: _SWITCHES[text.lower()], "use 1 to turn it on, or 0.", str(default))

    def number(self, name: str, default: int, *, minimum: int = 0, maximum: int = 2**31) -> int:
        fix = f"use a whole number from {minimum} to {maximum}."
        value = self.parsed(name, int, fix, str(default))
        return value if minimum <= value <= maximum else fail(name, fix)
