"""Request bodies and query strings, as pydantic models."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, TypeVar

from django.http import HttpRequest
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    ValidationError,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema

from tenancy.errors import Invalid
from tenancy.rest.wording import advice_on, name_of

_LONGEST_KEY_SHOWN = 100
_MOST_KEYS_SHOWN = 10


def _stop_at_first_fault(schema: Any) -> None:
    """Otherwise a body of 1 MiB can hold half a million errors, and collecting them takes hundreds of MiB."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        schema = [child for key, child in schema.items() if key not in ("default", "metadata")]
    if isinstance(schema, list | tuple):
        for child in schema:
            _stop_at_first_fault(child)


class Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", strict=True, defer_build=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_fault(handler.resolve_ref_schema(schema))
        return schema


class Query(BaseModel):
    # An empty parameter counts as absent, except these: a look-up of nothing must not list everything.
    exact: ClassVar[tuple[str, ...]] = ()

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)

    @classmethod
    def names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


class Confirmation(Query):
    confirm: bool = False


def require_known_parameters(request: HttpRequest, single: Collection[str], repeatable: Collection[str] = ()) -> None:
    """A filter that was ignored would answer with everything."""
    known = sorted({*single, *repeatable})
    if unknown := [name[:_LONGEST_KEY_SHOWN] for name in request.GET if name not in known]:
        raise Invalid(
            "unknown_field",
            f"Unknown in the query: {', '.join(unknown[:_MOST_KEYS_SHOWN])}. "
            f"This request takes {', '.join(known) or 'no query parameters'}.",
            field=unknown[0],
        )
    for name, values in request.GET.lists():
        if len(values) > 1 and name not in repeatable:
            raise Invalid("invalid", f"{name}: give it only once.", field=name)


def _written_out(value: Any) -> Any:
    if not isinstance(value, str) or "-" not in value[1:]:
        raise ValueError("write a time such as 2030-01-31T12:00:00Z")
    return value


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


Time = Annotated[AwareDatetime, Field(strict=False), BeforeValidator(_written_out), AfterValidator(_in_utc)]

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], data: Any) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        errors = failure.errors(include_url=False, include_input=False)
    # A misspelt key explains a missing one, so it is the one to report.
    error = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
    steps = (f"[{part}]" if isinstance(part, int) else f".{part[:_LONGEST_KEY_SHOWN]}" for part in error["loc"])
    field = "".join(steps).removeprefix(".")
    if not field:
        raise Invalid("invalid", "The body must be a JSON object.")
    if error["type"] == "extra_forbidden":
        raise Invalid("unknown_field", f"{field} is not a field of this request.", field=field)
    place = field if getattr(model, "errors_give_path", False) else name_of(error["loc"])
    raise Invalid("invalid", f"{place}: {advice_on(error)}.", field=field)
