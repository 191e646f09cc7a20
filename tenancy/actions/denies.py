"""Keeps a member from shedding a deny of their own by acting through an agent."""

from django.db.models import QuerySet

from tenancy import audit
from tenancy.authz.access import Access
from tenancy.caps import Cap, require_under_cap
from tenancy.db.bulk import insert_all
from tenancy.errors import Forbidden
from tenancy.models import Effect, Grant, Membership
from tenancy.presenters import grant_data


def _denies(access: Access) -> QuerySet[Grant]:
    return Grant.objects.filter(id__in=[rule.grant_id for rule in access.permissions.denies])


def pass_on_denies(access: Access, agent: Membership) -> None:
    """Gives a new agent a copy of each, which an owner can delete."""
    copies = [
        Grant(tenant_id=agent.tenant_id, principal=agent, effect=Effect.DENY, **terms)
        for terms in _denies(access).values("action", "resource", "expires_at")
    ]
    if copies:
        require_under_cap(agent.tenant_id, Cap.GRANTS, len(copies))
    insert_all(copies)
    audit.record_many(access, "grant.created", [(copy, grant_data(copy)) for copy in copies])


def require_same_denies(access: Access, agent: Membership) -> None:
    """Before the actor is shown a token of the agent's."""
    agents = Grant.objects.filter(principal=agent, effect=Effect.DENY).values_list("action", "resource", "expires_at")
    ends = {(action, resource): end for action, resource, end in agents}
    for deny in _denies(access):
        end = ends.get((deny.action, deny.resource), deny.created_at)
        if end is not None and (deny.expires_at is None or end < deny.expires_at):
            raise Forbidden("forbidden", "A deny grant restricts you and not this agent. Ask an owner for its token.")
