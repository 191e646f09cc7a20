"""Revokes partner tokens, and with them the invites by which whoever held one could still get in."""

from django.db import transaction
from django.db.models import Q, QuerySet

from accesspolicy.joining.invites import revoke_all_invites
from accesspolicy.joining.revocations import revoke_groups
from accesspolicy.models import Invite
from accesspolicy.open_invites import unspent
from tenancy.actions.tokens import revoke_all
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.errors import found
from tenancy.models import Token, TokenKind


def count_pending_invites(token: Token) -> int:
    """Those that it made, itself or through a token that it issued for a person."""
    return unspent(Invite.objects.filter(Q(maker_id=token.id) | Q(via_id=token.id))).count()


def revoke_partner_invites(by: Access | Actor, tokens: QuerySet[Token]) -> None:
    """Call before the tokens go. The caller has decided that `by` may, and holds a transaction."""
    if ids := list(tokens.filter(kind=TokenKind.PARTNER).values_list("id", flat=True)):
        revoke_groups(by, Invite.objects.filter(maker_id__in=ids), reason="token_revoked")
        revoke_all_invites(by, Invite.objects.filter(via_id__in=ids), reason="token_revoked")


@transaction.atomic
def revoke_as_operator(actor: Actor, among: QuerySet[Token], token_id: str, *, keep_invites: bool = False) -> int:
    """Revokes one of these tokens. Returns how many pending invites it had, whether or not they are kept."""
    actor.require_operator()
    token = among.filter(id=token_id)
    pending = count_pending_invites(found(token.select_for_update().first()))
    if not keep_invites:
        revoke_partner_invites(actor, token)
    revoke_all(actor, token)
    return pending
