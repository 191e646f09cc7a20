"""Judges, revokes and accepts invites."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from itertools import groupby
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from accesspolicy.joining.admission import admit, membership_of, require_not_put_out
from accesspolicy.joining.rooms import managing_role
from accesspolicy.joining.signup_gate import Verdict
from accesspolicy.models import Invite, InviteUse
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, ActorKind
from tenancy.authz.credentials import naming
from tenancy.authz.gate import ask_about
from tenancy.db.locks import lock_tenants
from tenancy.db.sql import as_array, fetch_prepared
from tenancy.errors import Conflict, Forbidden, found
from tenancy.models import Kind, Membership, Role, Status, Tenant, User
from tenancy.models.membership import outranks
from tenancy.models.token import digest_of
from tenancy.text.downloads import batches

_BATCH = 2000
_TO_ADDRESSES = """SELECT id FROM accesspolicy_invite
WHERE tenant_id = %s AND email = ANY(%s) AND revoked_at IS NULL AND uses < max_uses"""


class InviteState(StrEnum):
    PENDING = "pending"
    REVOKED = "revoked"
    EXPIRED = "expired"
    USED_UP = "used_up"


_DEAD_ENDS = {
    InviteState.REVOKED: "This invite was revoked. Ask for a new one.",
    InviteState.EXPIRED: "This invite has expired. Ask for a new one.",
    InviteState.USED_UP: "This invite has been used up. Ask for a new one.",
}


def invites_of(access: Access) -> QuerySet[Invite]:
    access.require_see("invites")
    return Invite.objects.filter(tenant_id=access.tenant_id)


def unspent(invites: QuerySet[Invite]) -> QuerySet[Invite]:
    return invites.filter(revoked_at=None, expires_at__gt=timezone.now(), uses__lt=F("max_uses"))


class InviteJudge:
    """Tells the state of invites, asking the gate once for each maker."""

    def __init__(self) -> None:
        self._roles: dict[tuple[str, str], str | None] = {}

    def state(self, invite: Invite) -> InviteState:
        if invite.revoked_at:
            return InviteState.REVOKED
        if invite.uses >= invite.max_uses:
            return InviteState.USED_UP
        if invite.expires_at <= timezone.now():
            return InviteState.EXPIRED
        key = (invite.maker_id, invite.tenant_id)
        if key not in self._roles:
            self._roles[key] = _highest_role_maker_may_give(invite)
        return InviteState.REVOKED if outranks(invite.role, self._roles[key]) else InviteState.PENDING


def _highest_role_maker_may_give(invite: Invite) -> str | None:
    # Revoking a partner token revokes its invites, unless they were kept on purpose.
    if invite.maker_kind in (ActorKind.PARTNER, ActorKind.SYSTEM):
        return Role.OWNER
    makers = {ActorKind.USER.value: naming(invite.maker_id), ActorKind.AGENT.value: naming(None, invite.maker_id)}
    tenant, maker = invite.tenant, makers.get(invite.maker_kind)
    bench_id = tenant.id if tenant.kind == Kind.BENCH else tenant.parent_id
    access = ask_about([(maker, bench_id)])[0] if maker and bench_id else None
    if access is None:
        return None
    if tenant.kind == Kind.BENCH:
        return access.highest_role_to_give if access.may("manage", "invites") else None
    roles = tenant.memberships.active().filter(user_id=invite.maker_id).values_list("role", flat=True)
    return managing_role(access, tenant.id, roles.first())


def require_pending(invite: Invite) -> None:
    state = InviteJudge().state(invite)
    if state != InviteState.PENDING:
        raise Conflict(f"invite_{state}", _DEAD_ENDS[state])


def require_address_fits(invite: Invite, address: str) -> None:
    if invite.email and invite.email != address:
        raise Forbidden("invite_email_mismatch", "This invite is for another email address.", field="email")


def require_not_put_out_of_owner(user: User, invite: Invite) -> None:
    """A workbench's invite is no way back in for someone whom its bench removed or suspended."""
    if invite.tenant.kind != Kind.BENCH:
        require_not_put_out(user, found(invite.tenant.parent_id))


def _revoke(access: Access | Actor, invite: Invite) -> None:
    if Invite.objects.filter(id=invite.id, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(access, "invite.revoked", invite, tenant_id=invite.tenant_id)


def revoke_all_invites(by: Access | Actor, invites: QuerySet[Invite], *, reason: str) -> int:
    """Revokes those that are unspent, in a few statements a tenant. The caller has decided that `by` may."""
    rows = list(unspent(invites).order_by("tenant_id", "id").select_for_update(of=["self"], no_key=True))
    for tenant_id, of_tenant in groupby(rows, lambda invite: invite.tenant_id):
        for batch in batches(of_tenant, _BATCH):
            Invite.objects.filter(id__in=[invite.id for invite in batch]).update(revoked_at=timezone.now())
            audit.record_many(by, "invite.revoked", [(row, {"reason": reason}) for row in batch], tenant_id=tenant_id)
    return len(rows)


def revoke_replaced_invites(access: Access, addresses: Iterable[str], *, made_by: datetime) -> None:
    """Revokes the invites made to these addresses by that time, but none that the actor could not see or make."""
    if not access.can_see("invites"):
        return
    # Most addresses have none, and this finds that out far faster than a queryset.
    earlier = [id_ for (id_,) in fetch_prepared(_TO_ADDRESSES, [access.tenant_id, as_array(addresses)])]
    for batch in batches(earlier, _BATCH):
        replaced = Invite.objects.filter(id__in=batch, role__in=access.roles_to_give, created_at__lte=made_by)
        revoke_all_invites(access, replaced, reason="replaced")


def revoke_invites_to(access: Access, member: Membership) -> None:
    """Call when their role changes. Otherwise they could delete their account and come back by an older invite."""
    if member.email:
        addressed = Invite.objects.filter(tenant_id=member.tenant_id, email=member.email)
        revoke_all_invites(access, addressed, reason="role_changed")


@transaction.atomic
def revoke_invite(access: Access, invite_id: str) -> None:
    access.require_change("invites", reducing=True)
    lock_tenants(access.tenant_id)
    invite = found(invites_of(access).filter(id=invite_id).first())
    _revoke(access, invite)
    if invite.email:
        # A hub may hold several to one address from before a new invite replaced the last.
        revoke_replaced_invites(access, [invite.email], made_by=invite.created_at)


def revoke_orphaned_invites(access: Access, maker: Membership) -> None:
    """Makes the death of a demoted maker's invites final, so that restoring the maker revives none."""
    judge = InviteJudge()
    here = Tenant.objects.filter(Q(id=maker.tenant_id) | Q(parent_id=maker.tenant_id, kind=Kind.WORKBENCH))
    for invite in unspent(Invite.objects.filter(tenant__in=here, maker_id=maker.user_id or maker.id)):
        if judge.state(invite) == InviteState.REVOKED:
            _revoke(access, invite)


def revoke_invites_by(by: Access | Actor, tenant_id: str, maker_ids: QuerySet[Any, Any]) -> None:
    for invite in unspent(Invite.objects.filter(tenant_id=tenant_id, maker_id__in=maker_ids)):
        _revoke(by, invite)


def invite_by_token(token: str) -> Invite | None:
    return Invite.objects.filter(digest=digest_of(token.strip())).select_related("tenant").first()


def has_accepted(user: User, invite: Invite) -> bool:
    return InviteUse.objects.filter(invite=invite, user=user, stage=InviteUse.Stage.ACCEPTED).exists()


def _raises_role(invite: Invite, member: Membership) -> bool:
    overruled = member.role_changed_at is not None and invite.created_at <= member.role_changed_at
    return outranks(invite.role, member.role) and not overruled


@transaction.atomic
def accept_invite(actor: Actor, invite: Invite) -> Membership:
    user = actor.person()
    lock_tenants(invite.tenant_id)
    invite = found(Invite.objects.filter(id=invite.id).first())
    require_not_put_out_of_owner(user, invite)
    member = membership_of(user, invite.tenant_id)
    if member is not None and has_accepted(user, invite):
        # A second acceptance changes nothing; in particular it does not undo a demotion.
        require_not_put_out(user, invite.tenant_id)
        return member
    require_pending(invite)
    require_address_fits(invite, user.email)
    if not user.email_verified:
        Verdict.EMAIL_UNVERIFIED.require()
    if member is not None and member.status == Status.ACTIVE and not _raises_role(invite, member):
        # Trying one's own link should not spend it.
        InviteUse.objects.filter(invite=invite, user=user).update(stage=InviteUse.Stage.ACCEPTED)
        return member
    member = admit(actor, user, invite.tenant_id, invite.role, via="invite", welcomed_at=invite.created_at)
    Invite.objects.filter(id=invite.id).update(uses=F("uses") + 1)
    InviteUse.objects.update_or_create(invite=invite, user=user, defaults={"stage": InviteUse.Stage.ACCEPTED})
    audit.record(actor, "invite.accepted", invite, after={"principalId": member.id}, tenant_id=invite.tenant_id)
    if invite.tenant.kind == Kind.WORKBENCH:
        # Nobody reads a workbench's own log.
        after = {"participant": member.audit_label, "role": member.role}
        audit.record(
            actor, "workbench.participant_added", invite.tenant, after=after, tenant_id=invite.tenant.parent_id
        )
    return member
