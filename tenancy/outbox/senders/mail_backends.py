"""Where mail leaves the hub: its mail server, or else the terminal."""

import base64
import smtplib
import ssl
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends import console, smtp
from django.core.mail.backends.base import BaseEmailBackend
from django.utils.module_loading import import_string

from tenancy.branding.phrases import reworded


def mail_server() -> BaseEmailBackend:
    """The backend that EMAIL_URL names. Django's default one only queues."""
    mailer = settings.HUB.mail
    # Made as Django 6.1 makes one of its `MAILERS`. Earlier versions ignore the alias.
    backend: BaseEmailBackend = import_string(mailer["BACKEND"])(alias="EMAIL_URL", **mailer.get("OPTIONS", {}))
    return backend


class _Utf8Login(smtplib.SMTP):
    def login(self, user: str, password: str, *, initial_response_ok: bool = True) -> tuple[int, bytes]:
        """smtplib sends only ASCII credentials, though SASL's are UTF-8."""
        if (user + password).isascii():
            return super().login(user, password, initial_response_ok=initial_response_ok)
        self.ehlo_or_helo_if_needed()
        plain = "PLAIN" in self.esmtp_features.get("auth", "").upper().split()
        code, words = self.docmd("AUTH", "PLAIN" if plain else "LOGIN")
        for answer in [f"\0{user}\0{password}"] if plain else [user, password]:
            if code == 334:
                code, words = self.docmd(base64.b64encode(answer.encode()).decode())
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, words)
        return code, words


class _TlsFirst(_Utf8Login, smtplib.SMTP_SSL):
    pass


class _TlsIfOffered(_Utf8Login):
    """For a relay that may be spoken to in the clear. Encryption with any certificate is better than that."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.ehlo_or_helo_if_needed()
        if self.has_extn("starttls"):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            self.starttls(context=context)


class SmtpBackend(smtp.EmailBackend):
    @property
    def connection_class(self) -> type[smtplib.SMTP]:
        return _TlsFirst if self.use_ssl else _Utf8Login if self.use_tls else _TlsIfOffered


class TerminalBackend(console.EmailBackend):
    """Prints the text as written. Django's console backend prints MIME, which can break a link across lines."""

    def write_message(self, message: EmailMessage) -> None:
        rule, subject = "-" * 72, reworded(str(message.subject))
        self.stream.write(f"\n{rule}\nTo: {', '.join(message.to)}\nSubject: {subject}\n\n{message.body}\n{rule}\n")
