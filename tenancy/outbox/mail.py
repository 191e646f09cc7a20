"""A mail as the outbox stores it."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import orjson
from django.conf import settings
from django.core.mail import EmailMessage, EmailMultiAlternatives
from django.utils import timezone

from tenancy.branding.mail import brand_mail
from tenancy.branding.phrases import reworded
from tenancy.encryption import seal, unseal
from tenancy.models import Membership, Role, Tenant
from tenancy.outbox.models import Delivery
from tenancy.text.json import dumps

MAX_RECIPIENTS = 20

_ARGUMENTS = ("subject", "body", "from_email", "to", "cc", "bcc", "reply_to")
_sending_tenant = ContextVar("sending_tenant", default="")


@contextmanager
def mail_of(tenant_id: str) -> Iterator[None]:
    """Mail that is sent inside takes that tenant's turn, and so holds up neither sign-in mail nor another tenant's."""
    token = _sending_tenant.set(tenant_id)
    try:
        yield
    finally:
        _sending_tenant.reset(token)


def as_delivery(message: EmailMessage) -> Delivery:
    subject = reworded(str(message.subject))
    parts = {
        **{name: getattr(message, name) for name in _ARGUMENTS},
        "subject": subject,
        "headers": message.extra_headers,
        "subtype": message.content_subtype,
        "alternatives": [list(alternative) for alternative in getattr(message, "alternatives", [])],
        "files": [
            [name, base64.b64encode(content.encode() if isinstance(content, str) else content).decode(), kind]
            for name, content, kind in message.attachments
        ],
    }
    return Delivery(
        event_type="mail",
        tenant_id=_sending_tenant.get(),
        envelope=dumps({"to": message.recipients(), "subject": subject}).decode(),
        mail=seal(dumps(parts).decode()),
        next_attempt_at=timezone.now(),
    )


def as_message(delivery: Delivery) -> EmailMessage:
    parts = orjson.loads(unseal(delivery.mail))
    message = EmailMultiAlternatives(
        **{name: parts[name] for name in _ARGUMENTS},
        # The same on every attempt, so that mail programs fold a repeat into one.
        headers={"Message-ID": f"<{delivery.id}@{settings.HUB.host.replace(':', '.')}>", **parts["headers"]},
        alternatives=parts["alternatives"],
        attachments=[(name, base64.b64decode(content), kind) for name, content, kind in parts["files"]],
    )
    message.content_subtype = parts["subtype"]
    # Here and not when it is queued, which would slow an import and store every mail twice.
    brand_mail(message)
    return message


def addresses_of(bench: Tenant, *roles: Role) -> list[str]:
    """Whom to tell of something that concerns the bench: owners first, and then the longest-standing."""
    people = Membership.objects.active().filter(tenant=bench, role__in=roles, user__disabled=False)
    return list(people.order_by("-role", "created_at").values_list("user__email", flat=True)[:MAX_RECIPIENTS])
