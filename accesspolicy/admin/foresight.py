"""What a change to a membership would end or pause, worked out before it is made."""

from collections.abc import Collection
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet

from accesspolicy.actions.removal import rows_of
from accesspolicy.actions.shown_tokens import tokens_beyond
from accesspolicy.joining.invites import InviteJudge, InviteState, invites_by
from accesspolicy.models import Invite
from accesspolicy.open_invites import unspent
from accesspolicy.scim.models import ScimToken
from tenancy.db.sql import among
from tenancy.models import Grant, Membership, Status, Token


class Losses(NamedTuple):
    own_invites: int
    # The agent and partner tokens that the person was shown, and the invites made with those.
    shown_tokens: QuerySet[Token]
    token_invites: int
    grants: int = 0
    scim_tokens: int = 0


def _losses(own_invites: int, tokens: QuerySet[Token], grants: int = 0) -> Losses:
    ids = tokens.values("id")
    made = Invite.objects.filter(Q(maker_id__in=tokens.values("agent_id")) | Q(maker_id__in=ids) | Q(via_id__in=ids))
    return Losses(own_invites, tokens, unspent(made).count() if tokens.exists() else 0, grants)


def _scim_tokens(member: Membership, tenant_ids: Collection[str]) -> int:
    return ScimToken.objects.filter(maker__user_id=member.user_id or "", maker__tenant__in=among(tenant_ids)).count()


def on_leaving(member: Membership, below: Collection[str] = ()) -> Losses:
    """A removal from the member's bench and those `below` ends these. A suspension pauses the invites and tokens."""
    tenant_ids = [member.tenant_id, *below]
    invites = unspent(invites_by(member, tenant_ids)).count()
    grants = Grant.objects.filter(principal=member).count()
    losses = _losses(invites, tokens_beyond(member.user_id, tenant_ids, None), grants)
    return losses._replace(scim_tokens=_scim_tokens(member, tenant_ids))


def on_demotion(member: Membership, role: str) -> Losses:
    open_invites = unspent(invites_by(member, [member.tenant_id]))
    # Invites to one role in one tenant stand or fall together, so one of each is judged.
    groups = open_invites.values("tenant_id", "role").annotate(one=Max("id"), size=Count("id"))
    sizes = {group["one"]: group["size"] for group in groups}
    with transaction.atomic():
        # Only the gate knows what they could still do with that role and their grants, so it is tried and undone.
        rows_of([member]).update(role=role, status=Status.ACTIVE)
        judge, samples = InviteJudge(), Invite.objects.filter(id__in=among(sizes)).select_related("tenant")
        invites = sum(sizes[each.id] for each in samples if judge.state(each) == InviteState.REVOKED)
        transaction.set_rollback(True)
    losses = _losses(invites, tokens_beyond(member.user_id, [member.tenant_id], role))
    return losses._replace(scim_tokens=_scim_tokens(member, [member.tenant_id]))
