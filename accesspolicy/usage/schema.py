"""The two kinds of policy that the hub enforces."""

import re
from typing import Annotated, Any, Literal, Self, get_args

import regex
from pydantic import AfterValidator, BeforeValidator, model_validator

from accesspolicy.usage.protojson import Count, Int32, Int64, Message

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


def _present_platforms(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {platform: limits for platform, limits in value.items() if limits is not None or platform not in PLATFORMS}


def _present(value: Any) -> Any:
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value


Name = Annotated[str, AfterValidator(_name)]


class ConcurrencyLimits(Message):
    max_cpu: Int64 = 0
    max_memory_mb: Int64 = 0
    max_instance_count: Int64 = 0


class UsageLimits(Message):
    unit_minutes: Int32 = 0
    builds: Int32 = 0
    wall_seconds: Int64 = 0


class Shape(Message):
    cpu: Int64 = 0
    memory_mb: Int64 = 0


class PerShapeLimit(Message):
    shape: Shape
    limits: ConcurrencyLimits | None = None

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not (self.shape.cpu and self.shape.memory_mb):
            raise ValueError("the shape needs both cpu and memoryMb, or no machine would match it")
        return self


def _each_shape_once(limits: list[PerShapeLimit]) -> list[PerShapeLimit]:
    if len({(limit.shape.cpu, limit.shape.memory_mb) for limit in limits}) < len(limits):
        raise ValueError("list each shape once")
    return limits


class ShapeLimits(Message):
    largest_acceptable_shape: Shape | None = None

    @model_validator(mode="before")
    @classmethod
    def _no_per_shape_limits(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.keys() & {"perShapeLimits", "per_shape_limits"}:
            raise ValueError("put perShapeLimits beside shapeLimits, at perPlatformLimits[platform].perShapeLimits")
        return data


class PlatformLimits(Message):
    concurrency_limits: ConcurrencyLimits | None = None
    shape_limits: ShapeLimits | None = None
    per_shape_limits: Annotated[list[PerShapeLimit], AfterValidator(_each_shape_once)] = []


class UsagePolicy(Message):
    """Zero is no limit."""

    concurrency_limits: ConcurrencyLimits | None = None
    usage_limits: UsageLimits | None = None
    enabled_platforms: list[Platform] = []
    per_platform_limits: Annotated[dict[Platform, PlatformLimits], BeforeValidator(_present_platforms)] = {}

    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class Entitlements(Message):
    """Zero is none, and absent is no limit."""

    seats: Count | None = None
    child_tenants: Count | None = None
    features: list[Name] | None = None
    meters: Annotated[dict[Name, Count], BeforeValidator(_present)] = {}

    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True, by_alias=True)
