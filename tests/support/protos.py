"""The messages of the tenant service, as the `protobuf` package builds them from their description."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2

Field = descriptor_pb2.FieldDescriptorProto

_MESSAGES = {
    "Concurrency": "int64 max_cpu, int64 max_memory_mb, int64 max_instance_count",
    "InPeriod": "int32 unit_minutes, int32 builds, int64 wall_seconds",
    "Shape": "int64 cpu, int64 memory_mb",
    "PerShape": "Shape shape, Concurrency limits",
    "ShapeLimits": "Shape largest_acceptable_shape",
    "PlatformLimits": "Concurrency concurrency_limits, ShapeLimits shape_limits, PerShape[] per_shape_limits",
    "UsagePolicy": "Concurrency concurrency_limits, InPeriod usage_limits, string[] enabled_platforms, "
    "UsagePolicy.PerPlatformLimitsEntry[] per_platform_limits",
    "Expiration": "google.protobuf.Timestamp expires_at",
    "Policy": "string policy, string value, Expiration expiration_policy",
    "Update": "string tenant_id, Policy[] policies, int64 revision",
    "Described": "Policy[] policies, int64 revision",
    "TokenRequest": "string tenant_id, string actor_id, int64 duration_secs",
    "Token": "string bearer_token",
    "Empty": "",
}


def _add_fields(message, fields):
    for number, text in enumerate(filter(None, fields.split(", ")), 1):
        kind, name = text.split()
        label = Field.LABEL_REPEATED if kind.endswith("[]") else Field.LABEL_OPTIONAL
        field, kind = message.field.add(name=name, number=number, label=label), kind.removesuffix("[]")
        if kind.islower():
            field.type = Field.Type.Value(f"TYPE_{kind.upper()}")
        else:
            field.type, field.type_name = Field.TYPE_MESSAGE, kind


def _build():
    imports = [timestamp_pb2.DESCRIPTOR.name]
    file = descriptor_pb2.FileDescriptorProto(name="hub.proto", package="hub", syntax="proto3", dependency=imports)
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        _add_fields(message, fields)
        if name == "UsagePolicy":
            entry = message.nested_type.add(name="PerPlatformLimitsEntry", options={"map_entry": True})
            _add_fields(entry, "string key, PlatformLimits value")
    described = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return {name: message_factory.GetMessageClass(described.message_types_by_name[name]) for name in _MESSAGES}


PROTO = _build()
