"""Turns a SCIM filter into a condition in SQL."""

import operator
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import reduce
from typing import Any, NamedTuple

from django.db.models import Expression, F, Model, Q, TextField, Value
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast, Coalesce, Lower
from django.db.models.lookups import (
    Contains,
    EndsWith,
    Exact,
    GreaterThan,
    GreaterThanOrEqual,
    LessThan,
    LessThanOrEqual,
    StartsWith,
)
from scim2_models import InvalidFilterException, Resource, ScimFilter
from scim2_models.path import AttrPath, Comparison, FilterNode, FilterVisitor, LogicalExpr, Not, Present, ValuePath

from accesspolicy.scim.models import ScimEmail, ScimGroupMember, caseless
from accesspolicy.scim.protocol.schema import Group, User, WholeUser
from tenancy.text.search import fold

MAX_FILTER_LENGTH = 1000
MAX_TERMS = 10

_NOTHING = Q(pk__in=[])
_LOOKUPS = {
    "eq": Exact,
    "co": Contains,
    "sw": StartsWith,
    "ew": EndsWith,
    "gt": GreaterThan,
    "ge": GreaterThanOrEqual,
    "lt": LessThan,
    "le": LessThanOrEqual,
}


class Rows(NamedTuple):
    """A table that holds the values of a multi-valued attribute."""

    model: type[Model]
    owner: str
    tenant: str
    columns: Mapping[str, str]


class Table(NamedTuple):
    resource: type[Resource[Any]]
    # By the name that the attribute has in the resource's class. Text that is not case-exact is stored `caseless`.
    columns: Mapping[str, Any]
    lists: Mapping[str, Rows]


USER_TABLE = Table(
    WholeUser,
    {name: F(name) for name in ("id", "user_name", "display_name", "external_id", "active")}
    | {"meta.created": F("created_at"), "meta.last_modified": F("modified_at")},
    {"emails": Rows(ScimEmail, "user_id", "tenant_id", {"value": "value", "type": "type", "primary": "primary"})},
)
GROUP_TABLE = Table(
    Group,
    {"id": F("group_id"), "display_name": F("group__folded_name"), "external_id": F("external_id")}
    | {"meta.created": F("group__created_at"), "meta.last_modified": F("modified_at")},
    {"members": Rows(ScimGroupMember, "group_id", "group__group__tenant_id", {"value": "user_id"})},
)


def condition(table: Table, tenant_id: str, sent: ScimFilter[Any] | None) -> Q:
    return Q() if sent is None else _Translator(table, tenant_id, sent.ast).visit(sent.ast)


def _unsupported(attribute: object) -> InvalidFilterException:
    return InvalidFilterException(detail=f"This hub cannot filter by {attribute}.")


class _Translator(FilterVisitor[Q]):
    def __init__(self, table: Table, tenant_id: str, node: FilterNode) -> None:
        self.table, self.tenant_id, self.terms = table, tenant_id, 0
        self.bound = ScimFilter[table.resource](node)  # type: ignore[name-defined]
        # The attribute whose brackets it is inside.
        self.within: AttrPath | None = None

    def visit_not(self, node: Not) -> Q:
        return ~self.visit(node.expr)

    def visit_logical_expr(self, node: LogicalExpr) -> Q:
        return reduce(operator.and_ if node.op == "and" else operator.or_, map(self.visit, node.terms))

    def visit_value_path(self, node: ValuePath) -> Q:
        if (attribute := self.bound.resolve(node.attr_path, strict=False)) is None:
            return _NOTHING
        if self.within or attribute.field_name not in self.table.lists:
            raise _unsupported(node.attr_path)
        self.within = node.attr_path
        inner, self.within = self.visit(node.val_filter), None
        return self._any(self.table.lists[attribute.field_name], inner)

    def visit_present(self, node: Present) -> Q:
        return self._term(node.attr_path, "pr", None)

    def visit_comparison(self, node: Comparison) -> Q:
        if node.value is None:
            present = self._term(node.attr_path, "pr", None)
            return {"eq": ~present, "ne": present}.get(node.op, _NOTHING)
        if node.op == "ne":
            return ~self._term(node.attr_path, "eq", node.value)
        return self._term(node.attr_path, node.op, node.value)

    def _any(self, rows: Rows, matching: Q) -> Q:
        found = rows.model._default_manager.filter(matching, **{rows.tenant: self.tenant_id})
        return Q(pk__in=found.values(rows.owner))

    def _term(self, path: AttrPath, op: str, value: Any) -> Q:
        self.terms += 1
        if self.terms > MAX_TERMS:
            raise InvalidFilterException(detail=f"A filter has at most {MAX_TERMS} comparisons.")
        if self.within:
            path = AttrPath(self.within.attr, path.attr, self.within.uri)
        if (attribute := self.bound.resolve_comparison(path, strict=False)) is None:
            return _NOTHING
        name, part = attribute.field_name, attribute.sub_field_name
        if rows := self.table.lists.get(name):
            if part is None or part not in rows.columns:
                raise _unsupported(path)
            matching = _compare(F(rows.columns[part]), attribute, op, value)
            return matching if self.within else self._any(rows, matching)
        if self.table is GROUP_TABLE and name == "display_name" and isinstance(value, str):
            # As the bench compares group names, so that a name which is refused as taken is also found.
            value = fold(value)
        column = self.table.columns.get(f"{name}.{part}" if part else name)
        return _compare(self._in_resource(attribute, path) if column is None else column, attribute, op, value)

    def _in_resource(self, attribute: Any, path: AttrPath) -> Expression:
        """Any other single text of a user. No index serves these."""
        if attribute.is_multivalued or attribute.target_type is not str or attribute.field_name == "meta":
            raise _unsupported(path)
        schema, _, dotted = attribute.urn.rpartition(":")
        keys = [schema] * (schema != User.__schema__) + dotted.split(".")
        text = Coalesce(
            Cast(KeyTextTransform.from_lookup("__".join(["resource", *keys])), TextField()),
            Value(""),
            output_field=TextField(),
        )
        return text if attribute.case_exact else Lower(text)


def _compare(column: Any, attribute: Any, op: str, value: Any) -> Q:
    kind = attribute.target_type
    if op == "pr":
        return ~_NOTHING if kind in (bool, datetime) else ~Q(Exact(column, ""))
    if kind is bool:
        value = str(value).lower() in ("true", "1")
    elif kind is datetime:
        value = _moment(value)
    elif "\x00" in str(value) or str(value).encode(errors="ignore").decode() != str(value):
        return _NOTHING
    else:
        value = str(value) if attribute.case_exact else caseless(str(value))
    return Q(_LOOKUPS[op](column, value))


def _moment(text: Any) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        raise InvalidFilterException(detail="Write a time such as 2030-01-31T12:00:00Z.") from None
