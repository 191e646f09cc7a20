from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class UsagePolicy(_message.Message):
    __slots__ = ("concurrency_limits", "usage_limits", "enabled_platforms", "per_platform_limits")
    class PerPlatformLimitsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: UsagePolicy.PerPlatformLimits
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[UsagePolicy.PerPlatformLimits, _Mapping]] = ...) -> None: ...
    class ConcurrencyLimits(_message.Message):
        __slots__ = ("max_cpu", "max_memory_mb", "max_instance_count")
        MAX_CPU_FIELD_NUMBER: _ClassVar[int]
        MAX_MEMORY_MB_FIELD_NUMBER: _ClassVar[int]
        MAX_INSTANCE_COUNT_FIELD_NUMBER: _ClassVar[int]
        max_cpu: int
        max_memory_mb: int
        max_instance_count: int
        def __init__(self, max_cpu: _Optional[int] = ..., max_memory_mb: _Optional[int] = ..., max_instance_count: _Optional[int] = ...) -> None: ...
    class UsageLimits(_message.Message):
        __slots__ = ("unit_minutes", "builds", "wall_seconds")
        UNIT_MINUTES_FIELD_NUMBER: _ClassVar[int]
        BUILDS_FIELD_NUMBER: _ClassVar[int]
        WALL_SECONDS_FIELD_NUMBER: _ClassVar[int]
        unit_minutes: int
        builds: int
        wall_seconds: int
        def __init__(self, unit_minutes: _Optional[int] = ..., builds: _Optional[int] = ..., wall_seconds: _Optional[int] = ...) -> None: ...
    class PerPlatformLimits(_message.Message):
        __slots__ = ("concurrency_limits", "shape_limits", "per_shape_limits")
        CONCURRENCY_LIMITS_FIELD_NUMBER: _ClassVar[int]
        SHAPE_LIMITS_FIELD_NUMBER: _ClassVar[int]
        PER_SHAPE_LIMITS_FIELD_NUMBER: _ClassVar[int]
        concurrency_limits: UsagePolicy.ConcurrencyLimits
        shape_limits: UsagePolicy.ShapeLimits
        per_shape_limits: _containers.RepeatedCompositeFieldContainer[UsagePolicy.PerShapeLimits]
        def __init__(self, concurrency_limits: _Optional[_Union[UsagePolicy.ConcurrencyLimits, _Mapping]] = ..., shape_limits: _Optional[_Union[UsagePolicy.ShapeLimits, _Mapping]] = ..., per_shape_limits: _Optional[_Iterable[_Union[UsagePolicy.PerShapeLimits, _Mapping]]] = ...) -> None: ...
    class ShapeLimits(_message.Message):
        __slots__ = ("largest_acceptable_shape",)
        LARGEST_ACCEPTABLE_SHAPE_FIELD_NUMBER: _ClassVar[int]
        largest_acceptable_shape: UsagePolicy.MachineShapeSize
        def __init__(self, largest_acceptable_shape: _Optional[_Union[UsagePolicy.MachineShapeSize, _Mapping]] = ...) -> None: ...
    class PerShapeLimits(_message.Message):
        __slots__ = ("shape", "limits")
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        LIMITS_FIELD_NUMBER: _ClassVar[int]
        shape: UsagePolicy.MachineShapeSize
        limits: UsagePolicy.ConcurrencyLimits
        def __init__(self, shape: _Optional[_Union[UsagePolicy.MachineShapeSize, _Mapping]] = ..., limits: _Optional[_Union[UsagePolicy.ConcurrencyLimits, _Mapping]] = ...) -> None: ...
    class MachineShapeSize(_message.Message):
        __slots__ = ("cpu", "memory_mb")
        CPU_FIELD_NUMBER: _ClassVar[int]
        MEMORY_MB_FIELD_NUMBER: _ClassVar[int]
        cpu: int
        memory_mb: int
        def __init__(self, cpu: _Optional[int] = ..., memory_mb: _Optional[int] = ...) -> None: ...
    CONCURRENCY_LIMITS_FIELD_NUMBER: _ClassVar[int]
    USAGE_LIMITS_FIELD_NUMBER: _ClassVar[int]
    ENABLED_PLATFORMS_FIELD_NUMBER: _ClassVar[int]
    PER_PLATFORM_LIMITS_FIELD_NUMBER: _ClassVar[int]
    concurrency_limits: UsagePolicy.ConcurrencyLimits
    usage_limits: UsagePolicy.UsageLimits
    enabled_platforms: _containers.RepeatedScalarFieldContainer[str]
    per_platform_limits: _containers.MessageMap[str, UsagePolicy.PerPlatformLimits]
    def __init__(self, concurrency_limits: _Optional[_Union[UsagePolicy.ConcurrencyLimits, _Mapping]] = ..., usage_limits: _Optional[_Union[UsagePolicy.UsageLimits, _Mapping]] = ..., enabled_platforms: _Optional[_Iterable[str]] = ..., per_platform_limits: _Optional[_Mapping[str, UsagePolicy.PerPlatformLimits]] = ...) -> None: ...
