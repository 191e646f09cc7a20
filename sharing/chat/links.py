"""Makes the web addresses in a message clickable. Django's `urlize` would read `?a=1&copy=2` as holding an entity."""

import re

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

# In one text. Thousands would slow down the drawing of a page.
MAX_LINKS = 100
# Marks that set the direction of text could make an address look like another.
_LETTER = r"[^\s<>\"“”()\u200e\u200f\u202a-\u202e\u2066-\u2069]"
# Brackets belong to an address only in pairs, and punctuation at its end belongs to the sentence.
_ADDRESS = re.compile(
    rf"\b(https?://\w(?:{_LETTER}|\({_LETTER}{{0,200}}\)){{0,2000}}(?<![.,;:!?'\u2019*\]。、]))", re.I
)
_LINK = '<a href="{0}" target="_blank" rel="noopener noreferrer nofollow">{0}</a>'


def linked(text: str) -> SafeString:
    pieces = enumerate(_ADDRESS.split(text, maxsplit=MAX_LINKS))
    return format_html_join("", "{}", ([format_html(_LINK, piece) if n % 2 else escape(piece)] for n, piece in pieces))
