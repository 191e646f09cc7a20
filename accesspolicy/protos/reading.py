"""Reads a message with `protobuf`, and names the field that is at fault.

Stricter than `protobuf` alone: no field is unknown or given twice, no number negative, and no list endless.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.timestamp_pb2 import Timestamp
from google.protobuf.unknown_fields import UnknownFieldSet

from accesspolicy.protos import bad_field
from tenancy.errors import Invalid

MAX_ITEMS = 1000

M = TypeVar("M", bound=Message)

_LONGEST_KEY_SHOWN = 100
_ADVICE = {
    FieldDescriptor.TYPE_STRING: "write a string",
    FieldDescriptor.TYPE_INT32: "write a whole number that fits 32 bits",
    FieldDescriptor.TYPE_INT64: "write a whole number that fits 64 bits",
    FieldDescriptor.TYPE_MESSAGE: "write a time such as 2030-01-31T12:00:00Z",
}
_MISPLACED = {
    ("ShapeLimits", key): "put it beside shapeLimits, at perPlatformLimits[platform].perShapeLimits"
    for key in ("perShapeLimits", "per_shape_limits")
}


def from_json(kind: type[M], data: Any) -> M:
    """`data` is parsed JSON."""
    if not isinstance(data, dict):
        raise Invalid("invalid", "The body must be a JSON object.")
    message = kind()
    values = list(_values_in(message.DESCRIPTOR, data, ""))
    if not _parses(data, message):
        # `protobuf` gives the place only in prose, so each value is tried alone.
        for path, field, value in values:
            alone = {field.name: [value] if field.is_repeated else value}
            if not _parses(alone, GetMessageClass(field.containing_type)()):
                raise bad_field(path, _ADVICE[field.type])
        raise Invalid("invalid", f"The body is not a {message.DESCRIPTOR.name}.")
    _check(message, "")
    return message


def from_binary(kind: type[M], raw: bytes) -> M:
    try:
        message = kind.FromString(raw)
    except DecodeError:
        raise Invalid("invalid", f"The body is not a {kind().DESCRIPTOR.name} in protobuf's binary form.") from None
    _check(message, "")
    return message


def _parses(data: dict[str, Any], into: Message) -> bool:
    try:
        json_format.ParseDict(data, into)
    except (json_format.ParseError, OverflowError):
        return False
    return True


def _values_in(kind: Any, data: Any, prefix: str) -> Iterator[tuple[str, Any, Any]]:
    """Each single value in a JSON object, with its path and its field."""
    if not isinstance(data, dict):
        raise bad_field(prefix.removesuffix("."), "write a JSON object")
    seen = set()
    for key, given in data.items():
        path = prefix + key[:_LONGEST_KEY_SHOWN]
        field = kind.fields_by_camelcase_name.get(key) or kind.fields_by_name.get(key)
        if field is None:
            if advice := _MISPLACED.get((kind.name, key)):
                raise bad_field(path, advice)
            raise Invalid("unknown_field", f"{path} is not a field of this request.", field=path)
        if field.number in seen:
            raise bad_field(path, "it is given twice, in two spellings")
        seen.add(field.number)
        if given is None:
            continue
        if field.is_repeated and not isinstance(given, dict if _is_map(field) else list):
            raise bad_field(path, "write a JSON object" if _is_map(field) else "write a list")
        inner = field.message_type.fields_by_name["value"].message_type if _is_map(field) else field.message_type
        for place, value in _items(field, given, path):
            if inner and not _is_time(inner):
                yield from _values_in(inner, value, f"{place}.")
            else:
                yield place, field, value


def _check(message: Message, prefix: str) -> None:
    if unknown := UnknownFieldSet(message):
        path = f"{prefix}{unknown[0].field_number}"
        raise Invalid("unknown_field", f"Field number {path} is not a field of this request.", field=path)
    for field, given in message.ListFields():
        for path, value in _items(field, given, prefix + field.json_name):
            if isinstance(value, Timestamp):
                _check_time(value, path)
            elif isinstance(value, Message):
                _check(value, f"{path}.")
            elif isinstance(value, int) and value < 0:
                raise bad_field(path, "it cannot be negative")
            elif isinstance(value, str) and "\x00" in value:
                raise bad_field(path, "text cannot contain the character U+0000")


def _check_time(moment: Timestamp, path: str) -> None:
    try:
        moment.ToDatetime()
    except ValueError:
        raise bad_field(path, "the time is out of range") from None


def _items(field: Any, given: Any, path: str) -> list[tuple[str, Any]]:
    if not field.is_repeated:
        return [(path, given)]
    if len(given) > MAX_ITEMS:
        raise bad_field(path, "it holds too many items")
    if _is_map(field):
        return [(f"{path}.{key[:_LONGEST_KEY_SHOWN]}", given[key]) for key in given]
    return [(f"{path}[{index}]", item) for index, item in enumerate(given)]


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _is_time(kind: Descriptor) -> bool:
    return kind.full_name == "google.protobuf.Timestamp"
