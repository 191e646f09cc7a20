import sys
from getpass import getpass
from typing import Annotated

from django_typer.management import command
from typer import Option

from tenancy.catalog.cleaning import MAX_VALUE_BYTES
from tenancy.catalog.commandline import Inherit, ProviderName, RowsCommand
from tenancy.catalog.models import Credential
from tenancy.commandline.base import Bench, Expiry, Json
from tenancy.errors import Invalid


def _read_secret() -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    if sys.stdin.isatty():
        return getpass("Secret: ").strip()
    raw = sys.stdin.buffer.read(MAX_VALUE_BYTES + 1)
    if len(raw) > MAX_VALUE_BYTES:
        raise Invalid("too_large", "A secret is at most 64 KiB.")
    text = raw.decode("utf-8-sig", errors="replace")
    if "\x00" in text or "\ufffd" in text:
        raise Invalid("invalid_secret", "The secret is not UTF-8 text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


class Command(RowsCommand):
    help = "Set, list, disable and delete a bench's credentials."
    model = Credential
    columns = ["provider", "expiresAt"]

    @command("set")
    def set_(
        self,
        bench: Bench,
        name: str,
        provider: ProviderName = None,
        expires: Expiry = None,
        inherit: Inherit = None,
        keep_secret: Annotated[bool, Option("--keep-secret", help="Change the rest, and ask for no secret.")] = False,
        json: Json = False,
    ) -> None:
        """Add, change or override a credential. The secret is asked for, or read from standard input."""
        secret = None if keep_secret else _read_secret()
        self.set_row(bench, name, json, secret=secret, provider=provider, expires_at=expires, inherit=inherit)
