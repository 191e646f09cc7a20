"""A policy list: reading one from outside, changing a part of it, and telling two apart."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, NotRequired, Self

from pydantic import Field
from typing_extensions import TypedDict

from accesspolicy.protos import bad_field
from accesspolicy.usage.merging import merge_patch, three_way
from accesspolicy.usage.protojson import Count, Message, timestamp
from accesspolicy.usage.schema import ENTITLEMENTS, USAGE_POLICY, Entitlements, type_fault
from accesspolicy.usage.usage_policy import Settings, usage_settings, usage_text
from tenancy.errors import Invalid
from tenancy.rest.inputs import Time, validated
from tenancy.text.json import loads

MAX_POLICIES = 64
MAX_ID_LENGTH = 255


class ExpirationPolicy(Message):
    expires_at: Time | None = None


class PolicyEntry(Message):
    id: Annotated[str, Field(max_length=MAX_ID_LENGTH)] = ""
    policy: str = ""
    value: str = ""
    expiration_policy: ExpirationPolicy | None = None


PolicyEntries = Annotated[list[PolicyEntry], Field(max_length=MAX_POLICIES)]


class PolicyList(Message):
    policies: PolicyEntries
    revision: Count = 0


class ExpirationData(TypedDict):
    expiresAt: str


class EntryData(TypedDict):
    id: NotRequired[str]
    policy: NotRequired[str]
    value: NotRequired[str]
    expirationPolicy: NotRequired[ExpirationData]


class Change(TypedDict):
    setting: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Document:
    """Entries as they are stored and read back. One of them is always a usage policy."""

    entries: Sequence[EntryData] = ({"policy": USAGE_POLICY, "value": "{}"},)

    @classmethod
    def parse(cls, given: Sequence[PolicyEntry]) -> Self:
        entries: list[EntryData] = []
        for index, entry in enumerate(given):
            path = f"policies[{index}]"
            identity: EntryData = {"id": entry.id} if entry.id else {}
            if entry.expiration_policy is None:
                entries.append(identity | _stored(entry, path, entries))
                continue
            if entry.policy or entry.value:
                raise bad_field(path, "an entry holds either policy and value, or expirationPolicy")
            entries = [kept for kept in entries if "expirationPolicy" not in kept]
            entries += [identity | new for new in _expiration(entry.expiration_policy.expires_at)]
        if not any(entry.get("policy") == USAGE_POLICY for entry in entries):
            entries = [*cls().entries, *entries]
        return cls(entries)

    def __post_init__(self) -> None:
        # What reads back must be possible to write back.
        if len(self.entries) > MAX_POLICIES:
            raise bad_field("policies", f"a list holds at most {MAX_POLICIES} entries, its usage policy among them")

    def value_of(self, policy: str) -> str:
        return next((entry["value"] for entry in self.entries if entry.get("policy") == policy), "{}")

    @property
    def usage(self) -> Settings:
        return usage_settings(self.value_of(USAGE_POLICY))

    @property
    def entitlements(self) -> Settings:
        stored = Entitlements.model_validate_json(self.value_of(ENTITLEMENTS))
        return stored.model_dump(by_alias=True, exclude_defaults=True)

    @property
    def settings(self) -> Settings:
        return {"usage": self.usage, "entitlements": self.entitlements}

    @property
    def foreign(self) -> list[EntryData]:
        """The entries of types that the hub keeps and does not enforce."""
        return [
            entry for entry in self.entries if entry.get("policy", USAGE_POLICY) not in (USAGE_POLICY, ENTITLEMENTS)
        ]

    @property
    def expires_at(self) -> datetime | None:
        times = (entry["expirationPolicy"]["expiresAt"] for entry in self.entries if "expirationPolicy" in entry)
        return next(map(datetime.fromisoformat, times), None)

    @property
    def misspelt(self) -> list[str]:
        """What is wrong with the types of a stored list. `parse` lets no such type in."""
        return [fault for entry in self.entries if "policy" in entry and (fault := type_fault(entry["policy"]))]

    def require_right_types(self, source: str, field: str) -> Self:
        """Before a stored list takes the place of one that may really limit something."""
        if faults := self.misspelt:
            raise Invalid("invalid", f"{source} holds a policy that would limit nothing: {faults[0]}.", field=field)
        return self

    def with_usage(self, settings: Any) -> "Document":
        return self._with_value(USAGE_POLICY, usage_text(settings))

    def with_entitlements(self, settings: Any) -> "Document":
        text = _entitlements_text(settings)
        return self if text == self.value_of(ENTITLEMENTS) else self._with_value(ENTITLEMENTS, text)

    def with_foreign(self, entries: Sequence[EntryData]) -> "Document":
        former = self.foreign
        return self if entries == former else Document([*(e for e in self.entries if e not in former), *entries])

    def with_settings(self, settings: Settings) -> "Document":
        """With its `usage`, its `entitlements` or both replaced."""
        document = self
        for name, value in settings.items():
            with inside_field(name):
                document = document.with_usage(value) if name == "usage" else document.with_entitlements(value)
        return document

    def with_expiry(self, moment: datetime | None) -> "Document":
        if moment == self.expires_at:
            return self
        former = next((entry for entry in self.entries if "expirationPolicy" in entry), EntryData())
        others = [entry for entry in self.entries if entry is not former]
        return Document([*others, *(former | new for new in _expiration(moment))])

    def patched(self, *, usage: Any = None, entitlements: Any = None) -> "Document":
        """With JSON merge patches applied."""
        document = self if usage is None else self.with_usage(merge_patch(self.usage, usage))
        return (
            document
            if entitlements is None
            else document.with_entitlements(merge_patch(self.entitlements, entitlements))
        )

    def rebased(self, base: "Document", onto: "Document") -> "Document":
        """`onto`, with whatever this document changed of `base`."""
        return (
            onto.with_usage(three_way(base.usage, self.usage, onto.usage))
            .with_entitlements(three_way(base.entitlements, self.entitlements, onto.entitlements))
            .with_expiry(three_way(base.expires_at, self.expires_at, onto.expires_at))
        )

    def _with_value(self, policy: str, value: str) -> "Document":
        new: EntryData = {"policy": policy, "value": value}
        if all(entry.get("policy") != policy for entry in self.entries):
            return Document([*self.entries, new])
        return Document([entry | new if entry.get("policy") == policy else entry for entry in self.entries])

    def flat(self) -> dict[str, Any]:
        """Every setting by its path, and the values of each unknown type by its name."""
        flat = dict(_flatten(self.usage | self.entitlements))
        if self.expires_at:
            flat["expiresAt"] = timestamp(self.expires_at)
        for entry in self.foreign:
            flat.setdefault(f"policies.{entry['policy']}", []).append(entry["value"])
        return flat

    def changes_from(self, earlier: "Document") -> list[Change]:
        before, after = earlier.flat(), self.flat()
        return [
            {"setting": path, "before": before.get(path), "after": after.get(path)}
            for path in after | before
            if before.get(path) != after.get(path)
        ]


@contextmanager
def inside_field(path: str) -> Iterator[None]:
    """Has a refusal name its field from the top of the request."""
    try:
        yield
    except Invalid as refusal:
        if refusal.field is None:
            raise
        raise Invalid(refusal.code, f"{path}.{refusal.detail}", field=f"{path}.{refusal.field}") from None


def _expiration(moment: datetime | None) -> list[EntryData]:
    return [{"expirationPolicy": {"expiresAt": timestamp(moment.astimezone(UTC))}}] if moment else []


def _stored(entry: PolicyEntry, path: str, earlier: list[EntryData]) -> EntryData:
    if not entry.policy:
        raise bad_field(f"{path}.policy", "name the type of the policy")
    if fault := type_fault(entry.policy):
        raise bad_field(f"{path}.policy", fault)
    if entry.policy not in (USAGE_POLICY, ENTITLEMENTS):
        return {"policy": entry.policy, "value": entry.value}
    if any(other.get("policy") == entry.policy for other in earlier):
        raise bad_field(path, f"a list holds only one {entry.policy}")
    as_text = usage_text if entry.policy == USAGE_POLICY else _entitlements_text
    return {"policy": entry.policy, "value": _inside(as_text, entry.value, f"{path}.value")}


def _entitlements_text(given: Any) -> str:
    return validated(Entitlements, given).text()


def _inside(as_text: Callable[[Any], str], value: str, path: str) -> str:
    try:
        with inside_field(path):
            return as_text(loads(value.encode()))
    except Invalid as refusal:
        if refusal.field is None:
            raise bad_field(path, 'write a JSON object inside a string, such as "{}"') from None
        raise


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif key == "perShapeLimits" and isinstance(value, list):
            for item in value:
                shape = f"{item['shape']['cpu']}x{item['shape']['memoryMb']}"
                yield from _flatten(item.get("limits", {}), f"{prefix}{key}.{shape}.")
        else:
            yield prefix + key, value
