"""Whoever was shown an agent or partner token may have kept a copy, so it goes when their own powers do."""

from django.db.models import Q, QuerySet

from accesspolicy.joining.invites import revoke_invites_by
from tenancy.actions.tokens import revoke_all
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.models import Membership, Role, Status, Token, TokenKind
from tenancy.models.membership import outranks


def tokens_beyond(member: Membership, role: str | None) -> QuerySet[Token]:
    """Those shown to the member that can do more in their tenant than `role` can."""
    above = [other for other in Role.values if outranks(other, role)]
    beyond = Q(kind=TokenKind.AGENT, tenant_id=member.tenant_id, agent__role__in=above)
    if member.tenant.parent_id is None and role != Role.OWNER:
        beyond |= Q(kind=TokenKind.PARTNER)
    return Token.objects.filter(beyond, shown_to=member.user_id or "")


def settle_shown_tokens(by: Access | Actor, member: Membership, *, keep: bool = False) -> None:
    """Call once the member's role or status has changed."""
    tokens = tokens_beyond(member, member.role if member.status == Status.ACTIVE else None)
    if keep:
        # They are now the keeper's to answer for, and deleting the member's account must not take them.
        tokens.update(shown_to=(by.actor if isinstance(by, Access) else by).user_id)
        return
    # An invite made through the agent would be another way back in.
    revoke_invites_by(by, member.tenant_id, tokens.values("agent_id"))
    revoke_all(by, tokens)
