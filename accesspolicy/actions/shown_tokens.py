"""Whoever was shown an agent or partner token may have kept a copy, so it works only while their own powers do."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from accesspolicy.actions.partner_tokens import revoke_partner_invites
from accesspolicy.joining.revocations import revoke_groups
from accesspolicy.models import Invite
from tenancy.actions.tokens import revoke_all, set_paused
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.db.sql import among
from tenancy.models import Membership, Role, Status, Tenant, Token, TokenKind, User
from tenancy.models.membership import outranks


def tokens_beyond(user_id: str | None, tenant_ids: Collection[str], role: str | None) -> QuerySet[Token]:
    """Those shown to the person that can do more in these tenants than `role` can."""
    above = [other for other in Role.values if outranks(other, role)]
    beyond = Q(kind=TokenKind.AGENT, tenant_id__in=among(tenant_ids), agent__role__in=above)
    if role != Role.OWNER and (root := Tenant.objects.root()) and root.id in tenant_ids:
        beyond |= Q(kind=TokenKind.PARTNER)
    return Token.objects.filter(beyond, shown_to=user_id or "")


def end_shown_tokens(by: Access | Actor, tokens: QuerySet[Token], *, keep: bool = False) -> None:
    if keep:
        # Reassigned to the acting user, so that deleting the member's account does not take them.
        set_paused(tokens, False)
        tokens.update(shown_to=(by.actor if isinstance(by, Access) else by).user_id)
        return
    # An invite made through the agent would be another way back in.
    revoke_groups(by, Invite.objects.filter(maker_id__in=tokens.values("agent_id")), reason="token_revoked")
    revoke_partner_invites(by, tokens)
    revoke_all(by, tokens)


def settle_shown_tokens(access: Access, member: Membership, *, keep: bool = False) -> None:
    """Call once the role of a member who stays has changed, or their status. A suspension only pauses tokens."""
    suspended = member.status == Status.SUSPENDED
    kept_up_to = None if keep and suspended else member.role
    end_shown_tokens(access, tokens_beyond(member.user_id, [member.tenant_id], kept_up_to), keep=keep)
    set_paused(tokens_beyond(member.user_id, [member.tenant_id], None), suspended or _is_disabled(member))


def _is_disabled(member: Membership) -> bool:
    return User.objects.filter(id=member.user_id or "", disabled=True).exists()


def all_shown_tokens(user: User) -> QuerySet[Token]:
    return Token.objects.filter(shown_to=user, kind__in=[TokenKind.AGENT, TokenKind.PARTNER])


def pause_while_disabled(user: User) -> None:
    """Call once the account is disabled or enabled. Enabling leaves paused what a suspension pauses."""
    suspended_in = list(user.memberships.filter(status=Status.SUSPENDED).values_list("tenant_id", flat=True))
    set_paused(all_shown_tokens(user).exclude(id__in=tokens_beyond(user.id, suspended_in, None)), user.disabled)
