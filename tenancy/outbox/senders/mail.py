"""Puts mail in the outbox, and sends it from there."""

from collections.abc import Sequence
from smtplib import SMTPDataError, SMTPRecipientsRefused, SMTPResponseException

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend

from tenancy.outbox.actions.attempts import Outcome
from tenancy.outbox.events import queue
from tenancy.outbox.mail import as_delivery, as_message
from tenancy.outbox.models import Delivery
from tenancy.outbox.senders.mail_backends import mail_server


class OutboxBackend(BaseEmailBackend):
    """Queues in the caller's transaction, so that a change which rolls back sends nothing."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        return len(queue([as_delivery(message) for message in email_messages if message.recipients()]))


def send(delivery: Delivery) -> Outcome:
    try:
        mail_server().send_messages([as_message(delivery)])
    except OSError as error:
        return outcome_of(error)
    return Outcome()


def outcome_of(error: OSError) -> Outcome:
    words: bytes | str
    if isinstance(error, SMTPRecipientsRefused):
        code, words = next(iter(error.recipients.values()))
    elif isinstance(error, SMTPResponseException):
        code, words = error.smtp_code, error.smtp_error
    else:
        return Outcome(f"The mail server does not answer as it should: {str(error.strerror or error).rstrip('.')}.")
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    # A refused password or sender is retried, since an operator can put it right.
    final = code >= 500 and isinstance(error, SMTPRecipientsRefused | SMTPDataError)
    return Outcome(f"The mail server answered {code}. {text}", code, final=final)
