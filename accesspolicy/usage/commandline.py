"""What the `policy` and `plan` commands share."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from accesspolicy.usage.document import PolicyList
from tenancy.errors import Invalid, TooLarge
from tenancy.rest.inputs import validated
from tenancy.text.decoding import unicode_text
from tenancy.text.json import MAX_JSON_BYTES, loads

PolicyFile = Annotated[str, Argument(help="JSON as `policy show --json` prints it, or - for standard input.")]


def read_policy_file(name: str) -> PolicyList:
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            raw = file.read(MAX_JSON_BYTES + 1)
    except OSError as error:
        raise Invalid("unreadable", f"Cannot read {name}: {error.strerror}.") from None
    if len(raw) > MAX_JSON_BYTES:
        raise TooLarge("too_large", f"{name} is larger than 1 MiB.")
    try:
        text = unicode_text(raw)
    except ValueError:
        raise Invalid("invalid_text", f"{name} is not Unicode text. Save it as UTF-8.") from None
    try:
        return validated(PolicyList, loads(text.encode()))
    except Invalid as refusal:
        raise Invalid(refusal.code, f"{name}: {refusal.detail.replace('The body', 'The file')}") from None
