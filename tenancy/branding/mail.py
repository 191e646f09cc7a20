"""Gives a plain-text mail the product's name, and an HTML part in its colour."""

import re
from email.headerregistry import Address
from email.utils import parseaddr
from typing import NamedTuple

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string

from tenancy.branding.current import current_branding
from tenancy.branding.logos import SVG
from tenancy.models.branding import OWN_NAME
from tenancy.text.links import absolute

_CODE = re.compile(r"[A-Z0-9-]{4,16}")


class Paragraph(NamedTuple):
    text: str
    # A link at its end. Only one to the hub counts, so that nobody's name becomes a link in the product's mail.
    link: str

    @property
    def is_code(self) -> bool:
        return _CODE.fullmatch(self.text) is not None


def _paragraph(text: str) -> Paragraph:
    last_word = text.split()[-1]
    is_link = last_word.startswith(absolute("/")) and not last_word.endswith(".")
    return Paragraph(text.removesuffix(last_word), last_word) if is_link else Paragraph(text, "")


def mail_context(text: str, origin: str) -> dict[str, object]:
    """`origin` is where the logo is fetched from."""
    branding = current_branding()
    # Mail programs show no SVG.
    logo = branding.logo_path if branding.logo_type != SVG else None
    return {
        "paragraphs": [_paragraph(each.strip()) for each in re.split(r"\n\s*\n", text) if each.strip()],
        "logo_url": logo and origin + logo,
    }


def brand_mail(message: EmailMultiAlternatives) -> None:
    """Leaves alone a sender's name, or an HTML part, that someone chose."""
    name, address = parseaddr(message.from_email)
    if name == OWN_NAME and message.from_email == settings.DEFAULT_FROM_EMAIL:
        user, _, domain = address.rpartition("@")
        message.from_email = str(Address(current_branding().name, user, domain))
    if message.content_subtype == "plain" and not message.alternatives:
        context = {"subject": message.subject, **mail_context(str(message.body), absolute(""))}
        message.attach_alternative(render_to_string("branding/mail.html", context), "text/html")
