"""Rewords text that Python code made: a label, a refusal, a message or a mail's subject.

Such text can hold a user's own words, as in f"This bench already has {name}.", and nothing in the finished string says
which are whose. So, as gettext does, this collects the hub's phrases from its source, and changes only the part of a
phrase that is written there.
"""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tenancy.branding.words import WORDS, has_own_words, swap_words

_PACKAGES = ("tenancy", "accesspolicy", "sharing", "workbench")
# Longer text is no phrase of ours, and is not worth matching.
_MAX_LENGTH = 2000


class _Phrases(NamedTuple):
    literals: set[str]
    # Each f-string as its written parts. A value goes between each two.
    formats: list[tuple[str, ...]]


def _written_parts(node: ast.JoinedStr) -> tuple[str, ...]:
    parts = [""]
    for value in node.values:
        if isinstance(value, ast.Constant):
            parts[-1] += str(value.value)
        else:
            parts.append("")
    return tuple(parts)


def _source_nodes() -> Iterator[ast.AST]:
    for spec in filter(None, map(find_spec, _PACKAGES)):
        for path in Path(str(spec.origin)).parent.rglob("*.py"):
            if "migrations" not in path.parts[-2:] and WORDS.search(source := path.read_text("utf-8")):
                yield from ast.walk(ast.parse(source))


@cache
def _phrases() -> _Phrases:
    literals, formats = set(), set()
    for node in _source_nodes():
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and WORDS.search(node.value):
            literals.add(node.value)
        elif isinstance(node, ast.JoinedStr) and any(map(WORDS.search, parts := _written_parts(node))):
            formats.add(parts)
    # The fullest first, since it leaves the least to the values.
    return _Phrases(literals, sorted(formats, key=lambda parts: (-len("".join(parts)), parts)))


def _values_in(text: str, parts: tuple[str, ...]) -> tuple[str, ...] | None:
    if not (text.startswith(parts[0]) and text.endswith(parts[-1])):
        return None
    match = re.fullmatch("(.*)".join(map(re.escape, parts)), text, re.DOTALL)
    return match.groups() if match else None


def reworded(text: str, escape: Callable[[str], str] = str) -> str:
    """Text that is none of the hub's phrases comes back as it is."""
    if len(text) > _MAX_LENGTH or not WORDS.search(text) or not has_own_words():
        return text
    phrases = _phrases()
    if text in phrases.literals:
        return swap_words(text, escape)
    for parts in phrases.formats:
        if (values := _values_in(text, parts)) is not None:
            return "".join(swap_words(part, escape) + value for part, value in zip(parts, [*values, ""], strict=True))
    return text
