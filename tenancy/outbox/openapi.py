"""Describes in OpenAPI what a webhook is sent."""

from typing import Any

from pydantic import TypeAdapter

from tenancy.audit.catalogue import event_types
from tenancy.presenters import AuditEventData

_REFERENCE = "#/components/schemas/{model}"
_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


def _reference(model: str) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=model)}


def _payload(names: list[str], data_name: str) -> dict[str, Any]:
    fields = {
        "type": {"type": "string", "enum": names},
        "timestamp": {"type": "string", "format": "date-time"},
        "tenantId": {"type": ["string", "null"]},
        "data": _reference(data_name),
    }
    return {"type": "object", "properties": fields, "required": list(fields)}


def _delivery(payload_name: str) -> dict[str, Any]:
    return {
        "parameters": [
            {"name": name, "in": "header", "required": True, "schema": {"type": "string"}} for name in _HEADERS
        ],
        "requestBody": {"required": True, "content": {"application/json": {"schema": _reference(payload_name)}}},
        "responses": {"2XX": {"description": "Received. Any other answer is retried."}},
    }


def add_webhooks(result: dict[str, Any], **hook: Any) -> dict[str, Any]:
    """One payload for each shape of `data`, and `WebhookPayload` for any of them."""
    names_by_shape: dict[Any, list[str]] = {}
    for event_type in event_types().values():
        names_by_shape.setdefault(event_type.data or AuditEventData, []).append(event_type.name)
    schemas, payloads = result["components"]["schemas"], []
    for shape, names in names_by_shape.items():
        schemas |= TypeAdapter(list[shape]).json_schema(ref_template=_REFERENCE)["$defs"]  # type: ignore[valid-type]
        payloads.append(f"{shape.__name__.removesuffix('Data')}Payload")
        schemas[payloads[-1]] = _payload(names, shape.__name__)
    schemas["WebhookPayload"] = {"oneOf": list(map(_reference, payloads))}
    return result | {"webhooks": {"event": {"post": {"summary": "An event", **_delivery("WebhookPayload")}}}}
