"""Searches that ignore case, accents and stray spaces.

Neither database can do that by itself in every locale, so a name is stored a second time, folded, and so is the text
that is looked for.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from typing import Any

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower

from tenancy.text.addresses import normal_address

# Letters and signs that Unicode does not take apart, as people type them on a keyboard that lacks them.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}  # noqa: RUF001
    | dict.fromkeys("‘’ʻʼ", "'")  # noqa: RUF001
    | dict.fromkeys("‐–—", "-")  # noqa: RUF001
)
_MARKS = "[\u0300-\u036f]*"
# No alphabet with case or accents lies past these.
_FOLDABLE = range(0x20, 0x3100)
_LONGEST_SEARCH = 200


def fold(text: str) -> str:
    """Changing this takes a migration that calls `refold` for each `FoldedField`."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        kept = (part for part in parts if not unicodedata.combining(part) and unicodedata.category(part) != "Cf")
        text = unicodedata.normalize("NFC", "".join(kept)).translate(_PLAIN)
    return " ".join(text.lower().split())


def name_contains(folded_field: str, search: str) -> Q:
    return Q(**{f"{folded_field}__contains": fold(search)})


def address_contains(field: str, search: str) -> Q:
    """Addresses are stored in ASCII. Their indexes are on what `icontains` compares."""
    return Q(**{f"{field}__icontains": normal_address(search) or fold(search)})


@cache
def _spellings() -> dict[str, str]:
    """The characters that fold to each letter, or pair of letters."""
    found = defaultdict[str, str](str)
    for character in map(chr, _FOLDABLE):
        found[fold(character)] += re.escape(character)
    return dict(found)


def _any_spelling(letters: str) -> str:
    if letters == " ":
        return r"\s+"
    whole = f"[{_spellings().get(letters, re.escape(letters))}]{_MARKS}"
    return whole if len(letters) == 1 else f"(?:{whole}|{''.join(map(_any_spelling, letters))})"


def text_contains(search: str, *fields: str) -> Q:
    """For fields that have no folded copy. No index serves it, so it is for lists that something else keeps short."""
    search = search.strip()[:_LONGEST_SEARCH]
    pattern = "".join(map(_any_spelling, re.findall("ss|ae|oe|th|.", fold(search))))
    if not pattern:
        return Q()
    return Q(*((f"{field}__regex", f"{pattern}|{re.escape(search)}") for field in fields), _connector=Q.OR)


class FoldedField(models.TextField[str, str]):
    """The folded copy of another field. Saving and inserting keep it right; `QuerySet.update` does not."""

    def __init__(self, source: str) -> None:
        self.source = source
        super().__init__(editable=False, blank=True, default="", db_default="")

    def deconstruct(self) -> Any:
        return self.name, f"{__name__}.FoldedField", [self.source], {}

    def pre_save(self, model_instance: models.Model, add: bool) -> str:
        folded = fold(getattr(model_instance, self.source))
        setattr(model_instance, self.attname, folded)
        return folded


def refold(model: Any, name: str, connection: Any) -> None:
    """Fills a `FoldedField` in the rows that a table already has. For migrations."""
    source, key = model._meta.get_field(name).source, model._meta.pk.column
    rows = model._base_manager.exclude(**{source: ""})
    # The database gets most names right in one statement.
    rows.update(**{name: Lower(source)})
    stored = rows.values_list("pk", source, name).iterator()
    wrong = [(folded, pk) for pk, text, lowered in stored if (folded := fold(text)) != lowered]
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {model._meta.db_table} SET {name} = %s WHERE {key} = %s", wrong)
