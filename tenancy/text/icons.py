"""A tenant's icon: a monogram on a colour."""

import zlib
from functools import lru_cache

import regex
from typing_extensions import TypedDict

from tenancy.errors import Invalid
from tenancy.text.cleaning import clean_line, is_visible

PALETTE = ("blue", "green", "teal", "cyan", "indigo", "purple", "pink", "red", "orange", "amber", "gray")
MAX_MONOGRAM_CODE_POINTS = 32

_FIRST_LETTER = regex.compile(r"(?=[\p{L}\p{N}\p{So}])(?![\p{Default_Ignorable_Code_Point}\u2800])\X")


class Icon(TypedDict):
    monogram: str
    color: str


def _graphemes(text: str) -> list[str]:
    return regex.findall(r"\X", text)


@lru_cache(maxsize=4096)
def initials(name: str) -> str:
    # "Smith & Sons" gives SS, and "(new) Team" NT.
    letters = [match[0] for word in name.split() if (match := _FIRST_LETTER.search(word))]
    # Upper-casing can lengthen a letter: ß becomes SS.
    return "".join(_graphemes(letter.upper())[0] for letter in letters[:2]) or "#"


def icon_for(key: str, name: str, monogram: str = "", color: str = "") -> Icon:
    return {"monogram": monogram or initials(name), "color": color or PALETTE[zlib.crc32(key.encode()) % len(PALETTE)]}


def clean_monogram(text: str) -> str:
    monogram = clean_line(text, field="monogram", max_length=MAX_MONOGRAM_CODE_POINTS)
    characters = _graphemes(monogram)
    if len(characters) > 2 or not all(map(is_visible, characters)):
        raise Invalid("invalid_monogram", "A monogram is one or two visible characters.", field="monogram")
    return monogram
