"""The mail server and the sender."""

import re
from email.errors import MessageError
from email.headerregistry import Address
from email.utils import unquote as without_quotes
from typing import Any
from urllib.parse import unquote, urlsplit

import environ
import idna

from workbench.conf.environment import Environment, fail
from workbench.conf.urls import is_loopback, url_with_secret

TERMINAL_MAIL = "tenancy.outbox.senders.mail_backends.TerminalBackend"
SMTP_MAIL = "tenancy.outbox.senders.mail_backends.SmtpBackend"
TIMEOUT_SECONDS = 10

_TLS_PORT, _STARTTLS_PORT = 465, 587
_PORTS = {"smtp": 25, "smtp+tls": _STARTTLS_PORT, "smtps": _TLS_PORT, "smtp+ssl": _TLS_PORT}
_FIX = "use a URL such as smtp://user:password@mail.example.com:587."


def mailer(env: Environment, *, local: bool) -> dict[str, Any]:
    """In the form of an entry of Django's `MAILERS`."""
    url = url_with_secret(env, "EMAIL_URL")
    if not url:
        return {"BACKEND": TERMINAL_MAIL} if local else fail("EMAIL_URL", f"a public hub must send mail: {_FIX}")
    if not env.text("WORKBENCH_BASE_URL"):
        fail("WORKBENCH_BASE_URL", "EMAIL_URL is set, so links in mail need the address at which people reach the hub.")
    if urlsplit(url).query:
        fail("EMAIL_URL", "unknown option after the ?. It takes none: the scheme and the port choose the encryption.")
    if urlsplit(url).scheme in _PORTS:
        return {"BACKEND": SMTP_MAIL, "OPTIONS": env.parsed("EMAIL_URL", lambda _: _smtp_options(url), _FIX)}
    other: dict[str, Any] = env.parsed("EMAIL_URL", environ.Env.email_url_config, _FIX)
    if ".console." in other["EMAIL_BACKEND"]:
        return {"BACKEND": TERMINAL_MAIL}
    options = {"file_path": other["EMAIL_FILE_PATH"]} if ".filebased." in other["EMAIL_BACKEND"] else {}
    return {"BACKEND": other["EMAIL_BACKEND"], "OPTIONS": options}


def _smtp_options(text: str) -> dict[str, Any]:
    url = urlsplit(text)
    if not url.hostname or url.path.strip("/") or url.fragment or bool(url.username) != bool(url.password):
        raise ValueError
    port = url.port or _PORTS[url.scheme]
    # Providers name the schemes in every way, but agree on what these two ports speak.
    tls_first = port == _TLS_PORT or (_PORTS[url.scheme] == _TLS_PORT and port != _STARTTLS_PORT)
    must_encrypt = url.scheme != "smtp" or bool(url.password and not is_loopback(url.hostname))
    return {
        "host": url.hostname,
        "port": port,
        "username": unquote(url.username or ""),
        "password": unquote(url.password or ""),
        "use_tls": must_encrypt and not tls_first,
        "use_ssl": tls_first,
        "timeout": TIMEOUT_SECONDS,
    }


def sender(env: Environment, host: str) -> str:
    fix = "write one address, such as hub@example.com or Acme <hub@example.com>."
    return env.parsed("DEFAULT_FROM_EMAIL", _mailbox, fix, f"Workbench <workbench@{host}>")


def _mailbox(text: str) -> str:
    """Quotes the name as a header needs it, which nobody does by hand."""
    named = re.fullmatch(r"([^<>]*)<([^<>]*)>", text)
    name, address = (without_quotes(named[1].strip()), named[2].strip()) if named else ("", text)
    user, _, domain = address.rpartition("@")
    try:
        return str(Address(name, addr_spec=f"{user}@{idna.encode(domain, uts46=True).decode()}"))
    except (MessageError, IndexError):
        raise ValueError from None
