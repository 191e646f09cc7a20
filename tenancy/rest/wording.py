"""Says what is wrong with a body in a person's words. The problem's `field` has the exact path, for programs."""

from collections.abc import Sequence

from django.utils.text import camel_case_to_spaces, capfirst
from pydantic_core import ErrorDetails

LONGEST_NAME_SHOWN = 100

_ADVICE = {
    "missing": "this is required",
    "too_short": "give at least {min_length:,}",
    "too_long": "give at most {max_length:,}",
    "string_too_short": "write at least {min_length:,} characters",
    "string_too_long": "write at most {max_length:,} characters",
    "string_pattern_mismatch": "this is not written in an allowed way",
    "greater_than_equal": "give {ge} or more",
    "greater_than": "give more than {gt}",
    "less_than_equal": "give {le} or less",
    "less_than": "give less than {lt}",
    "literal_error": "choose {expected}",
    "enum": "choose {expected}",
    "union_tag_invalid": "its {discriminator} must be one of {expected_tags}",
    "union_tag_not_found": "give its {discriminator}",
    "string_type": "give text",
    "list_type": "give a list",
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], "give a whole number"),
    **dict.fromkeys(["bool_type", "bool_parsing"], "give true or false"),
    **dict.fromkeys(["dict_type", "model_type", "model_attributes_type"], "give an object"),
}


def advice_on(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    if error["type"] == "string_too_short" and context["min_length"] == 1:
        return "this cannot be empty"
    if error["type"] in _ADVICE:
        return _ADVICE[error["type"]].format(**context)
    return error["msg"].removeprefix("Value error, ").removesuffix(".")


def name_of(path: Sequence[int | str]) -> str:
    *above, last = path
    if isinstance(last, int):
        return f"{name_of(above)}, number {last + 1}" if above else f"Number {last + 1}"
    return capfirst(camel_case_to_spaces(last[:LONGEST_NAME_SHOWN]))
