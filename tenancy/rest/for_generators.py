"""Adapts the finished OpenAPI description to what client generators make of it."""

import re
from typing import Any

import orjson

_REFERENCE = "#/components/schemas/"


def _plain_name(name: str) -> str:
    """pydantic names `Page[MemberData]` as `Page_MemberData_`, which becomes `MemberDataPage`."""
    return re.sub(r"^([A-Za-z]+)_(\w+)_$", r"\2\1", name)


def _adapt(node: Any) -> None:
    if isinstance(node, list):
        for each in node:
            _adapt(each)
    if not isinstance(node, dict):
        return
    if isinstance(node.get("$ref"), str):
        node["$ref"] = _REFERENCE + _plain_name(node["$ref"].removeprefix(_REFERENCE))
    # Generators name a type by its title, and drop one whose title is taken. Without one, they use where it stands.
    if isinstance(node.get("title"), str):
        del node["title"]
    if "*/*" in node:
        # Python's generator knows no wildcard.
        node["application/octet-stream"] = node["*/*"]
    if node.get("type") == "object":
        for name, field in node.get("properties", {}).items():
            if name not in node.get("required", ()):
                _default_to_description(field)
    _adapt(list(node.values()))


def _default_to_description(field: dict[str, Any]) -> None:
    """TypeScript's generator makes a field with a default required, and Python's sends the default unasked."""
    if (default := field.pop("default", None)) not in (None, "", [], {}):
        field["description"] = (
            f"{field.get('description', '')} The default is `{orjson.dumps(default).decode()}`.".strip()
        )


def adapt_schema(result: dict[str, Any], **hook: Any) -> dict[str, Any]:
    schemas = result["components"]["schemas"]
    _adapt([result["paths"], *schemas.values()])
    result["components"]["schemas"] = {_plain_name(name): schema for name, schema in schemas.items()}
    return result
