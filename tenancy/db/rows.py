"""Tuples that stand in for model instances in the busiest lists."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Func, TextField
from django.db.models.functions import Coalesce

from tenancy.models import Membership


class GroupLines(Func):
    """The groups of the member with this id, a line each: its id, a space and its name. Null if there are none."""

    # A subquery for the name, since for a join PostgreSQL may hash every group on the hub.
    template = """(
        SELECT %(function)s(gm.group_id || ' ' || (SELECT g.name FROM tenancy_group g WHERE g.id = gm.group_id), '\n')
        FROM tenancy_groupmember gm WHERE gm.principal_id = %(expressions)s)"""
    function = "string_agg"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, function="group_concat")


class MemberRow(NamedTuple):
    id: str
    user_id: str | None
    name: str
    email: str | None
    role: str
    status: str
    created_at: datetime
    group_lines: str | None

    @staticmethod
    def columns() -> list[Any]:
        name = Coalesce("user__name", "agent_name")
        return ["id", "user_id", name, "user__email", "role", "status", "created_at", GroupLines("id")]


class TenantRow(NamedTuple):
    id: str
    name: str
    slug: str
    kind: str
    parent_id: str | None
    monogram: str
    color: str
    created_at: datetime

    @staticmethod
    def columns() -> list[Any]:
        return list(TenantRow._fields)


class PrincipalRow(NamedTuple):
    id: str
    role: str
    created_at: datetime
    tenant_id: str
    name: str
    slug: str
    kind: str
    monogram: str
    color: str

    @staticmethod
    def columns() -> list[Any]:
        return [*PrincipalRow._fields[:4], *(f"tenant__{name}" for name in PrincipalRow._fields[4:])]

    @classmethod
    def of(cls, member: Membership) -> "PrincipalRow":
        tenant = member.tenant
        about = tenant.id, tenant.name, tenant.slug, tenant.kind, tenant.monogram, tenant.color
        return cls(member.id, member.role, member.created_at, *about)
