"""What may be a logo, and the mark that stands in for one."""

from xml.etree.ElementTree import ParseError, fromstring

from django.utils.html import format_html

from tenancy.branding.colors import palette
from tenancy.errors import Invalid, TooLarge
from tenancy.models import Branding
from tenancy.text.icons import icon_for

MAX_LOGO_KIB = 512
SVG = "image/svg+xml"

_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}


def _is_svg(content: bytes) -> bool:
    try:
        return fromstring(content).tag == "{http://www.w3.org/2000/svg}svg"
    except (ParseError, ValueError, LookupError):
        return False


def logo_type(content: bytes) -> str:
    """From the bytes, since a file's name and stated type can be anything."""
    if len(content) > MAX_LOGO_KIB * 1024:
        raise TooLarge("too_large", f"A logo is at most {MAX_LOGO_KIB} KiB. Save it smaller.", field="file")
    for signature, media_type in _SIGNATURES.items():
        if content.startswith(signature):
            return media_type
    if _is_svg(content):
        return SVG
    raise Invalid("invalid_logo", "A logo is a PNG, JPEG or SVG file.", field="file")


def initial_mark(branding: Branding) -> str:
    """An SVG of the name's first letter, on the product's colour."""
    colors = palette(branding.color)
    return format_html(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" width="32" height="32">'
        '<rect width="32" height="32" rx="8" fill="{}"/><text x="16" y="22.5" fill="{}" text-anchor="middle" '
        'font-family="system-ui, sans-serif" font-size="18" font-weight="600">{}</text></svg>',
        colors.fill,
        colors.on_fill,
        icon_for("", branding.name)["monogram"][:1],
    )
