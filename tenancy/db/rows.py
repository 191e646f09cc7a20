"""Tuples that stand in for model instances in the busiest lists."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models.functions import Coalesce


class MemberRow(NamedTuple):
    id: str
    user_id: str | None
    name: str
    email: str | None
    role: str
    status: str
    created_at: datetime

    @staticmethod
    def columns() -> list[Any]:
        return ["id", "user_id", Coalesce("user__name", "agent_name"), "user__email", "role", "status", "created_at"]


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
