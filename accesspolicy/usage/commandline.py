"""What the `policy` and `plan` commands share."""

import sys
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel
from typer import Argument

from accesspolicy.usage.document import Document, PolicyEntries
from accesspolicy.usage.protojson import Count
from accesspolicy.usage.schema import PlainSettings
from tenancy.errors import Invalid, TooLarge
from tenancy.rest.inputs import validated
from tenancy.text.decoding import unicode_text
from tenancy.text.json import MAX_JSON_BYTES, loads

PolicyFile = Annotated[str, Argument(help="JSON as `policy show --json` prints it, or - for standard input.")]


Model = TypeVar("Model", bound=BaseModel)


class PlanFile(PlainSettings):
    policies: PolicyEntries | None = None
    # So that what `policy show --json` prints can become a plan.
    revision: Count = 0

    def listed(self) -> Document | None:
        if self.policies is None and not self.given():
            raise Invalid("invalid", "The file needs usage, entitlements or policies.")
        return None if self.policies is None else Document.parse(self.policies)


def read_file(name: str, model: type[Model]) -> Model:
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
        return validated(model, loads(text.encode()))
    except Invalid as refusal:
        raise Invalid(refusal.code, f"{name}: {refusal.detail.replace('The body', 'The file')}") from None
