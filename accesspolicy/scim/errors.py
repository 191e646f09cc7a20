"""SCIM's form of an error, for those too that arise before or around the endpoint."""

from typing import Any

from django.http import HttpResponse

from tenancy.text.json import json_response

PATH_PREFIX = "/scim/"
MEDIA_TYPE = "application/scim+json"


def error_document(status: int, detail: str, scim_type: str | None = None) -> dict[str, Any]:
    document = {"schemas": ["urn:ietf:params:scim:api:messages:2.0:Error"], "status": str(status), "detail": detail}
    return document | {"scimType": scim_type} if scim_type else document


def error_response(status: int, detail: str) -> HttpResponse:
    response = json_response(error_document(status, detail), status, MEDIA_TYPE)
    if status == 401:
        response["WWW-Authenticate"] = 'Bearer realm="SCIM"'
    return response
