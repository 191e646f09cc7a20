"""Puts mail in the outbox, and sends it from there."""

import base64
from collections.abc import Sequence
from smtplib import SMTPDataError, SMTPRecipientsRefused

import orjson
from django.conf import settings
from django.core.mail import EmailMessage, EmailMultiAlternatives
from django.core.mail.backends.base import BaseEmailBackend
from django.utils import timezone

from tenancy.encryption import seal, unseal
from tenancy.outbox.actions.attempts import Outcome
from tenancy.outbox.events import queue
from tenancy.outbox.models import Delivery
from tenancy.outbox.senders.mail_backends import mail_server
from tenancy.text.json import dumps

_ARGUMENTS = ("subject", "body", "from_email", "to", "cc", "bcc", "reply_to")


class OutboxBackend(BaseEmailBackend):
    """Queues in the caller's transaction, so that a change which rolls back sends nothing."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        addressed = [message for message in email_messages if message.recipients()]
        queue(map(_delivery, addressed))
        return len(addressed)


def _delivery(message: EmailMessage) -> Delivery:
    parts = {
        **{name: getattr(message, name) for name in _ARGUMENTS},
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
        payload=dumps({"to": message.recipients(), "subject": message.subject}).decode(),
        mail=seal(dumps(parts).decode()),
        next_attempt_at=timezone.now(),
    )


def _message(delivery: Delivery) -> EmailMessage:
    parts = orjson.loads(unseal(delivery.mail))
    message = EmailMultiAlternatives(
        **{name: parts[name] for name in _ARGUMENTS},
        # The same on every attempt, so that mail programs fold a repeat into one.
        headers={"Message-ID": f"<{delivery.id}@{settings.HUB.host.replace(':', '.')}>", **parts["headers"]},
        alternatives=parts["alternatives"],
        attachments=[(name, base64.b64decode(content), kind) for name, content, kind in parts["files"]],
    )
    message.content_subtype = parts["subtype"]
    return message


def send(delivery: Delivery) -> Outcome:
    try:
        mail_server().send_messages([_message(delivery)])
    except SMTPRecipientsRefused as refusal:
        return _refused(*next(iter(refusal.recipients.values())))
    except SMTPDataError as refusal:
        return _refused(refusal.smtp_code, refusal.smtp_error)
    except OSError as error:
        # A wrong password or sender lands here too. It is retried, since an operator can put it right.
        return Outcome(f"The mail server failed: {error.strerror or error}.")
    return Outcome()


def _refused(code: int, words: bytes | str) -> Outcome:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    return Outcome(f"The mail server answered {code}. {text}", code, final=code >= 500)
