"""Who may set up a bench's domains and single sign-on, and how its people are told of them."""

from collections.abc import Collection
from typing import Any

from django.core.mail import send_mass_mail
from django.template.loader import render_to_string

from tenancy.audit import Author
from tenancy.authz.access import Access
from tenancy.authz.actors import ActorKind
from tenancy.authz.gate import enter_locked
from tenancy.errors import Invalid
from tenancy.models import Tenant
from tenancy.outbox.mail import mail_of
from tenancy.text.links import absolute

# For what the daily checks find.
THE_HUB = Author(ActorKind.SYSTEM, "", "Daily check", as_operator=False)


def require_customers_owner(access: Access) -> None:
    access.require_owner()
    if access.is_root:
        detail = "Domains and single sign-on belong to a bench below the root. The root's providers are settings."
        raise Invalid("not_for_root", detail)


def enter_to_change(access: Access, *, reducing: bool = False) -> Access:
    access = enter_locked(access)
    require_customers_owner(access)
    access.require_change("settings", reducing=reducing)
    return access


def mail(bench: Tenant, addresses: Collection[str], subject: str, template: str, **context: Any) -> None:
    context |= {"bench": bench, "bench_url": absolute(bench.get_absolute_url())}
    body = render_to_string(f"sso/mail/{template}.txt", context)
    with mail_of(bench.id):
        send_mass_mail((subject, body, None, [address]) for address in addresses)
