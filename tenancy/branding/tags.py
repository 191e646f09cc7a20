"""Template tags for the product's look and words, available in every template without loading."""

from typing import Any
from urllib.parse import quote

from django import template
from django.templatetags.static import static
from django.utils.html import escape
from django.utils.safestring import SafeData, mark_safe

from tenancy.branding import colors, words
from tenancy.branding.current import current_branding
from tenancy.branding.logos import SVG, initial_mark
from tenancy.branding.phrases import reworded
from tenancy.models.branding import OWN_NAME

register = template.Library()

register.simple_tag(current_branding, name="branding")
register.filter(words.swap_bench_word)
register.filter("palette", colors.palette)


@register.simple_tag
def logo_url() -> str:
    brand = current_branding()
    if brand.logo_path:
        return brand.logo_path
    if brand.name == OWN_NAME:
        return static("workbench/favicon.svg")
    return f"data:{SVG},{quote(initial_mark(brand))}"


@register.filter(needs_autoescape=True)
def swap_words(text: Any, autoescape: bool = True) -> str:
    """For text that holds nothing of a user's."""
    if autoescape and isinstance(text, SafeData):
        return mark_safe(words.swap_words(str(text), escape))
    return words.swap_words(str(text))


@register.filter
def worded(text: Any) -> Any:
    """For a label, refusal or message that Python code made."""
    if isinstance(text, SafeData):
        return mark_safe(reworded(str(text), escape))
    return reworded(str(text)) if isinstance(text, str) else text
