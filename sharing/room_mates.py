"""Whom a member knows of through the workbenches and DMs that they take part in."""

from sharing.models import AgentSeat
from tenancy import directory
from tenancy.authz.access import Access
from tenancy.db.sql import among
from tenancy.models import Kind, Membership, Status
from tenancy.text.downloads import batches


def room_mates(access: Access) -> list[str]:
    """Ids in the acting bench. A guest's rooms do not count, since a guest may not list their participants."""
    actor = access.actor
    if not actor.conversations:
        return []
    own = directory.own_memberships(actor)
    joined = own.exclude(tenant__kind=Kind.BENCH).filter(tenant__parent__in=own.values("tenant_id"))
    seats = AgentSeat.objects.filter(agent_id=access.principal_id or "")
    here = Membership.objects.active().filter(tenant_id=access.tenant_id)
    ids: list[str] = []
    rooms = joined.values_list("tenant_id", flat=True).union(seats.values_list("tenant_id", flat=True))
    # With the ids in hand at each step, PostgreSQL need not guess that a room is as large as the root.
    for some in batches(rooms, 1000):
        people = Membership.objects.active().filter(tenant__in=some, user__isnull=False)
        ids += here.filter(user__in=among(people.values_list("user_id", flat=True))).values_list("id", flat=True)
        agents = AgentSeat.objects.filter(tenant__in=some, agent__status=Status.ACTIVE)
        ids += agents.values_list("agent_id", flat=True)
    return ids
