"""Builds the OpenAPI description from the annotations of `@endpoint` handlers."""

import inspect
import re
from typing import Any, get_origin

from django.http import HttpResponseBase
from drf_spectacular.drainage import warn
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import TaggedUnionSchema

from tenancy.rest import idempotency
from tenancy.rest.operation_names import operation_name
from tenancy.rest.paging import Page
from tenancy.rest.problems import Problem
from tenancy.rest.views import Signature

IDEMPOTENCY_KEY = OpenApiParameter(
    idempotency.HEADER, idempotency.PARAMETER_SCHEMA, "header", description=idempotency.PARAMETER_DESCRIPTION
)
_DOWNLOADS = {"*/*": {"type": "string", "format": "binary"}, "application/json": {"type": "object"}}


class HubAuthenticationScheme(OpenApiAuthenticationExtension):
    target_class = "tenancy.rest.authentication.HubAuthentication"
    name = ["bearerToken", "sessionToken", "sessionCookie"]

    def get_security_requirement(self, auto_schema: AutoSchema) -> list[dict[str, list[Any]]]:
        return [{name: []} for name in self.name]

    def get_security_definition(self, auto_schema: AutoSchema) -> list[dict[str, str]]:
        return [
            {"type": "http", "scheme": "bearer"},
            {"type": "apiKey", "in": "header", "name": "X-Session-Token"},
            {"type": "apiKey", "in": "cookie", "name": "sessionid"},
        ]


class _OpenApiDialect(GenerateJsonSchema):
    def tagged_union_schema(self, schema: TaggedUnionSchema) -> JsonSchemaValue:
        union = super().tagged_union_schema(schema)
        # For a union inside a union, pydantic maps a tag to a whole schema, where OpenAPI allows only a reference.
        if not all(isinstance(target, str) for target in union.get("discriminator", {}).get("mapping", {}).values()):
            del union["discriminator"]
        return union


class EndpointSchema(AutoSchema):
    """Views without `@endpoint`, such as a team's view sets, are described as drf-spectacular would."""

    @property
    def _handler(self) -> Any:
        return getattr(self.view, self.method.lower(), None)

    @property
    def _signature(self) -> Signature | None:
        return getattr(self._handler, "signature", None)

    def _schema(self, annotation: Any) -> dict[str, Any]:
        schema = TypeAdapter(annotation).json_schema(
            ref_template="#/components/schemas/{model}", schema_generator=_OpenApiDialect
        )
        for name, definition in schema.pop("$defs", {}).items():
            component = ResolvedComponent(name, ResolvedComponent.SCHEMA, definition, name)
            if component in self.registry and self.registry[component].schema != definition:
                warn(f"Two types are named {name}, and generated clients would get only one. Rename either.")
            self.registry.register_on_missing(component)
        return schema

    def _component(self, annotation: Any) -> dict[str, Any]:
        # Wrapping makes pydantic emit a reference, so that generated clients get named types.
        reference: dict[str, Any] = self._schema(list[annotation])["items"]
        return reference

    def get_summary(self) -> str | None:
        return (inspect.getdoc(self._handler) or "").partition("\n")[0].rstrip(".") if self._signature else None

    def get_description(self) -> str:  # type: ignore[override]
        return (inspect.getdoc(self._handler) or "").partition("\n")[2].strip() if self._signature else ""

    def get_operation_id(self) -> str:
        is_list = (
            get_origin(self._signature.returns) is Page
            if self._signature
            else getattr(self.view, "action", "") == "list"
        )
        return operation_name(self.method, self.path, is_list=is_list)

    def get_tags(self) -> list[str]:
        return [type(self.view).__module__.removesuffix(".api").rpartition(".")[2].replace("_", " ")]

    def get_override_parameters(self) -> list[Any]:
        if not self._signature:
            return super().get_override_parameters()
        parameters = [OpenApiParameter(name, str, "path") for name in re.findall(r"{(\w+)}", self.path)]
        if self._signature.query:
            query = self._schema(self._signature.query)
            for name, schema in query["properties"].items():
                # An absent parameter is the only null that a query string has.
                schema = schema["anyOf"][0] if "anyOf" in schema else schema
                parameters.append(OpenApiParameter(name, schema, required=name in query.get("required", ())))
        if self._signature.creates and self.method == "POST":
            parameters.append(IDEMPOTENCY_KEY)
        return parameters

    def get_request_serializer(self) -> Any:
        if not self._signature:
            return super().get_request_serializer()
        return {"application/json": self._component(self._signature.body)} if self._signature.body else None

    def get_response_serializers(self) -> Any:
        if not self._signature:
            return super().get_response_serializers()
        returns, status = self._signature.returns, self._signature.status
        responses: dict[Any, Any] = {
            ("default", "application/problem+json"): OpenApiResponse(self._component(Problem), "A refusal.")
        }
        if inspect.isclass(returns) and issubclass(returns, HttpResponseBase):
            media_type = self._signature.media_type
            responses[status, media_type] = _DOWNLOADS.get(media_type, {"type": "string"})
        else:
            responses[status] = self._component(returns) if returns else None
        if self._signature.or_found:
            responses[200] = OpenApiResponse(responses[status], "It was there already.")
        return responses

    def _is_list_view(self, serializer: Any = None) -> bool:
        return not self._signature and super()._is_list_view(serializer)
