"""Where mail leaves the hub: its mail server, or else the terminal."""

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.core.mail.backends.console import EmailBackend
from django.utils.module_loading import import_string


def mail_server() -> BaseEmailBackend:
    """The backend that EMAIL_URL names. Django's default one only queues."""
    mailer = settings.HUB.mail
    # Made as Django 6.1 makes one of its `MAILERS`. Earlier versions ignore the alias.
    backend: BaseEmailBackend = import_string(mailer["BACKEND"])(alias="EMAIL_URL", **mailer.get("OPTIONS", {}))
    return backend


class TerminalBackend(EmailBackend):
    """Prints the text as written. Django's console backend prints MIME, which can break a link across lines."""

    def write_message(self, message: EmailMessage) -> None:
        rule = "-" * 72
        self.stream.write(
            f"\n{rule}\nTo: {', '.join(message.to)}\nSubject: {message.subject}\n\n{message.body}\n{rule}\n"
        )
