"""The two kinds of policy that the hub enforces."""

import re
from typing import Annotated, Any, Literal, get_args

import regex
from pydantic import AfterValidator, BeforeValidator

from accesspolicy.usage.protojson import Count, Message
from tenancy.rest.inputs import Body

USAGE_POLICY = "namespace.cloud.compute.v1beta.UsagePolicy"
ENTITLEMENTS = "workbench.v1.Entitlements"

Platform = Literal["linux/amd64", "linux/arm64", "macos/arm64", "windows/amd64"]
PLATFORMS: tuple[Platform, ...] = get_args(Platform)

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}")
NAME_RULE = "a name is up to 64 letters, digits and `_.:-`, and starts with a letter or digit"


def type_fault(policy: str) -> str | None:
    """Why this type cannot be saved. A misspelt one would be kept as another product's, and limit nothing."""
    if policy in (USAGE_POLICY, ENTITLEMENTS):
        return None
    # Without the prefix of a type URL, as `google.protobuf.Any` writes it.
    name = policy.strip().casefold().removeprefix("type.googleapis.com/")
    for enforced in (USAGE_POLICY, ENTITLEMENTS):
        wanted = enforced.casefold()
        scrambled = len(name) == len(wanted) and sorted(name) == sorted(wanted)
        if scrambled or regex.fullmatch(f"(?:{regex.escape(wanted)}){{e<=1}}", name):
            return f"there is no type “{policy[:100]}”. Write {enforced}"
    if name.startswith("workbench."):
        return f"there is no type “{policy[:100]}”. The only type under `workbench.` is {ENTITLEMENTS}"
    return None


def _name(text: str) -> str:
    if not NAME.fullmatch(text):
        raise ValueError(NAME_RULE)
    return text


def _present(value: Any) -> Any:
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value


Name = Annotated[str, AfterValidator(_name)]


class PlainSettings(Body):
    """Either policy as a plain object, or a merge patch of it."""

    usage: dict[str, Any] | None = None
    entitlements: dict[str, Any] | None = None

    def given(self) -> dict[str, Any]:
        both = {"usage": self.usage, "entitlements": self.entitlements}
        return {name: value for name, value in both.items() if value is not None}


class Entitlements(Message):
    """Zero is none. Absent is no limit or, for a cap, its default."""

    seats: Count | None = None
    child_tenants: Count | None = None
    features: list[Name] | None = None
    meters: Annotated[dict[Name, Count], BeforeValidator(_present)] = {}
    storage_mb: Count | None = None
    rooms: Count | None = None
    agents: Count | None = None
    tokens: Count | None = None
    invites: Count | None = None
    grants: Count | None = None
    catalog_rows: Count | None = None
    connections: Count | None = None
    directory_users: Count | None = None
    streams: Count | None = None
    streams_per_caller: Count | None = None

    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True, by_alias=True)
