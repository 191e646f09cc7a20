"""The usage policy, which `accesspolicy/protos/usage_policy.proto` describes, as the text that is stored."""

from typing import TYPE_CHECKING, Any

import orjson
from pydantic.alias_generators import to_camel

from accesspolicy.protos import bad_field
from accesspolicy.usage.schema import PLATFORMS

if TYPE_CHECKING:
    from accesspolicy.protos.usage_policy_pb2 import UsagePolicy

# Nested camelCase keys, with numbers as numbers and nothing for what is not set.
Settings = dict[str, Any]

_PER_PLATFORM = ("perPlatformLimits", "per_platform_limits")


def usage_text(given: Any) -> str:
    """Checks parsed JSON, and returns it as `protobuf` writes it."""
    # Only a write loads `protobuf`, so that commands start without it.
    from google.protobuf.json_format import MessageToDict

    from accesspolicy.protos.reading import from_json
    from accesspolicy.protos.usage_policy_pb2 import UsagePolicy

    policy = from_json(UsagePolicy, _without_null_platforms(given))
    _check(policy)
    written = MessageToDict(policy, preserving_proto_field_name=True)
    if policy.per_platform_limits:
        # A map has no order, and the same policy must always be the same text.
        written["per_platform_limits"] = dict(sorted(written["per_platform_limits"].items()))
    return orjson.dumps(written).decode()


def usage_settings(text: str) -> Settings:
    """Of what `usage_text` returned."""
    return dict(_as_settings(orjson.loads(text)))


def _as_settings(value: Any) -> Any:
    if isinstance(value, dict):
        return {key if key in PLATFORMS else to_camel(key): _as_settings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_settings(item) for item in value]
    return value if value in PLATFORMS else int(value)


def _without_null_platforms(given: Any) -> Any:
    """A merge patch removes a platform with null, which `protobuf` allows in no map."""
    if not isinstance(given, dict):
        return given
    return given | {
        key: {name: limits for name, limits in given[key].items() if limits is not None or name not in PLATFORMS}
        for key in _PER_PLATFORM
        if isinstance(given.get(key), dict)
    }


def _check(policy: "UsagePolicy") -> None:
    for index, platform in enumerate(policy.enabled_platforms):
        _check_platform(platform, f"enabledPlatforms[{index}]")
    for platform, limits in policy.per_platform_limits.items():
        path = f"perPlatformLimits.{platform[:100]}"
        _check_platform(platform, path)
        shapes = [(item.shape.cpu, item.shape.memory_mb) for item in limits.per_shape_limits]
        for index, shape in enumerate(shapes):
            if not all(shape):
                problem = "the shape needs both cpu and memoryMb, or no machine would match it"
                raise bad_field(f"{path}.perShapeLimits[{index}]", problem)
        if len(set(shapes)) < len(shapes):
            raise bad_field(f"{path}.perShapeLimits", "list each shape once")


def _check_platform(platform: str, path: str) -> None:
    if platform not in PLATFORMS:
        raise bad_field(path, f"a platform is one of {', '.join(PLATFORMS)}")
