"""REST routes under `T` for a team's own model."""

import copy
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any, ClassVar, cast

from django.core.exceptions import ValidationError
from django.db.models import IntegerField, Model, QuerySet
from django.urls import URLPattern, path
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from pydantic.alias_generators import to_camel
from rest_framework import exceptions, serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from tenancy.errors import Forbidden, Invalid
from tenancy.extensions import links, scope, writes
from tenancy.rest.idempotency import once
from tenancy.rest.inputs import validated
from tenancy.rest.openapi import IDEMPOTENCY_KEY, EndpointSchema
from tenancy.rest.paging import PageQuery, page
from tenancy.rest.problems import Problem
from tenancy.rest.views import TenantView


class TenantSerializer(serializers.ModelSerializer[Any]):
    """Speaks camelCase, refuses unknown fields, and links only to the bench's own rows."""

    def get_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = super().get_fields()
        access, meta = getattr(self.context.get("view"), "access", None), self.Meta.model._meta  # type: ignore[attr-defined]
        own_links = {field.name for field in [*meta.fields, *meta.many_to_many] if field.is_relation and field.editable}
        row = self.instance if isinstance(self.instance, Model) else None
        for name, field in fields.items():
            relation, source = getattr(field, "child_relation", field), field.source or name
            if not isinstance(relation, serializers.RelatedField) or relation.queryset is None:
                continue
            # Writing the far side of a relation would change rows without asking their grants.
            field.read_only = field.read_only or source not in own_links
            rows = relation.queryset.all()
            if isinstance(relation, serializers.PrimaryKeyRelatedField) and isinstance(
                rows.model._meta.pk, IntegerField
            ):
                # Django alone would take 1.5 for row 1.
                relation.pk_field = relation.pk_field or serializers.IntegerField()
            relation.queryset = scope.linkable(access, rows, row, source) if access else rows.none()
        return fields

    @cached_property
    def _id_fields(self) -> set[str]:
        return {name for name, field in self.fields.items() if isinstance(field, serializers.PrimaryKeyRelatedField)}

    @cached_property
    def _derived_fields(self) -> dict[str, Any]:
        """Those that are neither one of the row's columns nor ids, and so may read the rows that it links to."""
        columns = {field.name for field in self.Meta.model._meta.fields if not field.is_relation}  # type: ignore[attr-defined]
        return {
            name: field
            for name, field in self.fields.items()
            if field.source not in columns
            and not isinstance(getattr(field, "child_relation", field), serializers.PrimaryKeyRelatedField)
        }

    def key(self, name: str) -> str:
        """A field's name in JSON."""
        return _camel(f"{name.removesuffix('_id')}_id" if name in self._id_fields else name)

    def to_representation(self, instance: Any) -> dict[str, Any]:
        data = super().to_representation(instance)
        if derived := self._derived_fields:
            lists = [str(each.source) for each in derived.values() if isinstance(each, serializers.ManyRelatedField)]
            [shown] = links.as_shown(self.context["view"].access, [instance], lists=lists)
            if shown is not instance:
                data |= {name: value for name, value in super().to_representation(shown).items() if name in derived}
        return {self.key(name): value for name, value in data.items()}

    def run_validation(self, data: Any = serializers.empty) -> Any:
        if not isinstance(data, Mapping):
            raise Invalid("invalid", "The body must be a JSON object.")
        names = {self.key(name): name for name, field in self.fields.items() if not field.read_only}
        for key in data:
            if key not in names:
                raise Invalid("unknown_field", f"{key} is not a field of this request.", field=key)
        try:
            values = super().run_validation({names[key]: value for key, value in data.items()})
        except exceptions.ValidationError as failure:
            name, messages = next(iter(serializers.as_serializer_error(failure).items()))
            key, message = self.key(name) if name in self.fields else None, next(iter(messages))
            raise Invalid("invalid", f"{key}: {message}" if key else str(message), field=key) from None
        writes.validate_row(self._as_it_would_be(values))
        return values

    def _as_it_would_be(self, values: Mapping[str, Any]) -> Model:
        row: Any = copy.copy(self.instance) or self.Meta.model(tenant_id=self.context["view"].access.tenant_id)  # type: ignore[misc]
        for field in row._meta.concrete_fields:
            if field.name in values:
                setattr(row, field.name, values[field.name])
        return row  # type: ignore[no-any-return]


_camel = cache(to_camel)


class CursorPages(BasePagination):
    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        query = validated(PageQuery, {name: value for name, value in request.query_params.items() if value})
        try:
            self.page = page(queryset, query, lambda row: row)
        except (ValueError, ValidationError):
            # The key inside the cursor is not of this model's kind.
            raise Invalid("invalid_cursor", "Send the `nextCursor` of the page before.", field="cursor") from None
        return self.page["data"]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({**self.page, "data": data})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {"data": schema, "nextCursor": {"type": ["string", "null"]}}
        return {"type": "object", "properties": properties, "required": list(properties)}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        kinds = {"cursor": "string", "limit": "integer"}
        return [{"name": name, "in": "query", "schema": {"type": kind}} for name, kind in kinds.items()]


class ViewSetSchema(EndpointSchema):
    view: Any

    def get_summary(self) -> str:
        meta = self.view.queryset.model._meta
        verbs = {"create": "Add", "retrieve": "Get", "partial_update": "Change", "destroy": "Delete"}
        verb = verbs.get(self.view.action)
        return f"{verb} one {meta.verbose_name}" if verb else f"List {meta.verbose_name_plural}"

    def get_tags(self) -> list[str]:
        return [str(self.view.queryset.model._meta.verbose_name_plural)]

    def get_override_parameters(self) -> list[Any]:
        in_path = [OpenApiParameter(name, str, "path") for name in ("tenant", "id") if f"{{{name}}}" in self.path]
        return [*in_path, IDEMPOTENCY_KEY] if self.method == "POST" else in_path

    def get_response_serializers(self) -> Any:
        status = {"POST": 201, "DELETE": 204}.get(self.method, 200)
        return {
            status: None if status == 204 else self.view.get_serializer(),
            ("default", "application/problem+json"): OpenApiResponse(self._component(Problem), "A refusal."),
        }

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)  # type: ignore[no-untyped-call]
        schema["properties"] = {serializer.key(name): value for name, value in schema["properties"].items()}
        return {**schema, "required": [serializer.key(name) for name in schema.get("required", [])]}


@cache
def _serializer_for(model: type[Model], fields: tuple[str, ...]) -> type[TenantSerializer]:
    meta = type("Meta", (), {"model": model, "fields": list(dict.fromkeys(["id", *fields, "created_at"]))})
    return type(f"{model._meta.app_label.title()}{model.__name__}Serializer", (TenantSerializer,), {"Meta": meta})


class TenantViewSet(TenantView, ModelViewSet[Any]):
    """One bench's rows, under its grants, audit log and expiry. Give it a `queryset`, and `fields` or a serializer."""

    fields: ClassVar[list[str]] = []

    queryset: Any
    lookup_url_kwarg = "id"
    pagination_class = CursorPages
    schema = ViewSetSchema()

    @classmethod
    def routes(cls, prefix: str) -> list[URLPattern]:
        """For an app's `tenant_routes`."""
        return [
            path(prefix, cls.as_view({"get": "list", "post": "create"})),
            path(f"{prefix}/<id>", cls.as_view({"get": "retrieve", "patch": "partial_update", "delete": "destroy"})),
        ]

    def declared_parameters(self, handler: Any) -> list[str]:
        if self.action != "list":
            return []
        readers: list[Any] = [self.paginator, *(backend() for backend in self.filter_backends)]
        described: list[Any] = [getattr(r, "get_schema_operation_parameters", lambda _: [])(self) for r in readers]
        return [parameter["name"] for parameters in described for parameter in parameters]

    def get_serializer_class(self) -> Any:
        return self.serializer_class or _serializer_for(self.queryset.model, tuple(self.fields))

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        """Cuts down whatever `get_queryset` returns, so that overriding that cannot reach another bench."""
        meta = queryset.model._meta
        if not scope.may_list(self.access, queryset.model):
            raise Forbidden("forbidden", f"You may not see the {meta.verbose_name_plural} here. Ask an owner.")
        rows = scope.readable(self.access, super().filter_queryset(queryset))
        return rows.prefetch_related(*(field.name for field in meta.many_to_many))

    def get_object(self) -> Any:
        return scope.readable_row(self.access, self.get_queryset(), self.kwargs["id"])

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        # Parsed before the lock is taken.
        data = request.data
        return cast(Response, once(self, request, lambda: self._create(data)))

    def _create(self, data: Any) -> Response:
        with writes.writing(self.access) as self.access:
            scope.require(self.access, "create", self.queryset.model)
            return self._save(self.get_serializer(data=data), before=None)

    def update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        data = request.data
        with writes.writing(self.access) as self.access:
            row = self.get_object()
            scope.require(self.access, "write", type(row), row.pk)
            return self._save(self.get_serializer(row, data=data, partial=True), before=writes.stored_data(row))

    def _save(self, serializer: Any, before: dict[str, Any] | None) -> Response:
        serializer.is_valid(raise_exception=True)
        serializer.validated_data["tenant_id"] = self.access.tenant_id
        (self.perform_update if before else self.perform_create)(serializer)
        writes.record_saved(self.access, serializer.instance, before)
        return Response(serializer.data, status=200 if before else 201)

    def destroy(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        with writes.writing(self.access) as self.access:
            row = self.get_object()
            scope.require(self.access, "manage", type(row), row.pk)
            self.perform_destroy(row)
        return Response(status=204)

    def perform_destroy(self, instance: Any) -> None:
        writes.delete_row(self.access, instance)
