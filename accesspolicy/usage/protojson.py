"""Lets REST bodies and entitlements be spelt as the usage policy inside them is, in the manner of proto3 JSON."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from tenancy.rest.inputs import Body

MAX_INT32 = 2**31 - 1
MAX_INT64 = 2**63 - 1

_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,2})?")


class Message(Body):
    """Keys are camelCase or snake_case, and null is the same as absent."""

    # These are documents that someone wrote, in which a path is the way to find the mistake.
    errors_give_path: ClassVar[bool] = True

    model_config = ConfigDict(validate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = {spelling for name, field in cls.model_fields.items() for spelling in (name, field.alias)}
        # An unknown key stays, to be refused.
        return {key: value for key, value in data.items() if value is not None or key not in known}


def _whole(value: Any) -> int:
    if type(value) is int:
        return value
    if type(value) is float or (type(value) is str and _NUMBER.fullmatch(value)):
        number = Decimal(value)
        if number == int(number):
            return int(number)
    raise ValueError("write a whole number")


Count = Annotated[int, Field(ge=0, le=MAX_INT64), BeforeValidator(_whole, json_schema_input_type=int | str)]


def timestamp(moment: datetime) -> str:
    """Of a time in UTC."""
    digits = "microseconds" if moment.microsecond % 1000 else "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=digits).replace("+00:00", "Z")
