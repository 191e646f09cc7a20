"""Swaps "Workbench" for the product's name, and "bench" for its word."""

import re
from collections.abc import Callable

from django.utils.text import capfirst

from tenancy.branding.current import current_branding
from tenancy.models.branding import OWN_NAME, BenchWord

# Whole words of prose: not parts of a path, a class, a setting or a dotted name.
WORDS = re.compile(
    r"(?<![\w/.:=#`-])(?:Workbench|(?P<article>[Aa]\s+)?(?P<initial>[Bb])ench(?P<plural>es)?)(?![\w/=`-]|[.:]\w)"
)


def has_own_words() -> bool:
    branding = current_branding()
    return (branding.name, branding.bench_word) != (OWN_NAME, BenchWord.BENCH)


def swap_bench_word(text: str) -> str:
    """For text in which "Workbench" is the kind of room, at the start of a sentence."""
    return WORDS.sub(lambda match: match[0] if match[0] == OWN_NAME else swap_words(match[0]), text)


def swap_words(text: str, escape: Callable[[str], str] = str) -> str:
    """Only for text that holds nothing of a user's. `escape` is applied to the product's name."""

    def replacement(match: re.Match[str]) -> str:
        branding = current_branding()
        if match[0] == OWN_NAME:
            return escape(branding.name)
        if branding.bench_word == BenchWord.BENCH:
            return match[0]
        word = branding.bench_word + ("s" if match["plural"] else "")
        article = match["article"] or ""
        if article and word[0] in "aeiou":
            article = f"{article[0]}n{article[1:]}"
        return article + (capfirst(word) if match["initial"] == "B" else word)

    return WORDS.sub(replacement, text)
