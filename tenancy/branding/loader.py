"""Loads the hub's own templates so that their written text takes the product's words. Variables are left alone."""

import re

from django.template import Origin
from django.template.base import tag_re
from django.template.loaders import filesystem

from tenancy.branding.words import WORDS

# Code, and what a form sends, are not prose.
_PROSE = re.compile(rf"""(?P<kept><code>.*?</code>|\b(?:value|class|name|id)="[^"]*")|{WORDS.pattern}""", re.DOTALL)
# A quoted argument of a tag, such as `with heading="Move this bench"`.
_ARGUMENT = re.compile(r'''(?P<filter>\|\w+:)?"(?P<text>[^"]*)"''')


def _in_text(match: re.Match[str]) -> str:
    return match["kept"] or '{{ "' + " ".join(match[0].split()) + '"|swap_words }}'


def _in_tag(match: re.Match[str]) -> str:
    text = match["text"]
    # The bare word is a tenant's kind, which templates compare.
    is_prose = WORDS.search(text) and text != "bench" and not match["filter"]
    return f"{match[0]}|swap_words" if is_prose else match[0]


class Loader(filesystem.Loader):
    def get_contents(self, origin: Origin) -> str:
        # Text and tags alternate.
        pieces = tag_re.split(super().get_contents(origin))
        pieces[::2] = [_PROSE.sub(_in_text, text) for text in pieces[::2]]
        pieces[1::2] = [_ARGUMENT.sub(_in_tag, tag) for tag in pieces[1::2]]
        return "".join(pieces)
