"""Whom a member knows of through the workbenches and DMs that they take part in."""

from typing import Any

from django.db.models import QuerySet

from sharing.models import AgentSeat
from tenancy import directory
from tenancy.authz.access import Access
from tenancy.db.sql import among
from tenancy.models import Kind, Membership


def room_mates(access: Access) -> list[QuerySet[Any, Any]]:
    """Ids in the acting bench. A guest's rooms do not count, since a guest may not list their participants."""
    actor = access.actor
    if not actor.conversations:
        return []
    own = directory.own_memberships(actor)
    joined = own.exclude(tenant__kind=Kind.BENCH).filter(tenant__parent__in=own.values("tenant_id"))
    seats = AgentSeat.objects.filter(agent_id=access.principal_id or "")
    rooms = among(joined.values_list("tenant_id", flat=True).union(seats.values_list("tenant_id", flat=True)))
    people = Membership.objects.active().filter(tenant__in=rooms).values("user_id")
    agents = AgentSeat.objects.filter(tenant__in=rooms).values("agent_id")
    here = Membership.objects.active().filter(tenant_id=access.tenant_id)
    return [here.filter(user__in=people).values("id"), here.filter(id__in=agents).values("id")]
