"""`admit` is the one way for a person to become an active member."""

from datetime import datetime

from django.db import transaction

from accesspolicy.actions.policy import verdict_on
from accesspolicy.exclusions import exclusions_of
from accesspolicy.signup_gate import Verdict
from accesspolicy.usage.room import require_seats
from tenancy import audit
from tenancy.access import Access
from tenancy.actors import COMMAND_LINE, Actor
from tenancy.errors import Forbidden, NotFound, found
from tenancy.gate import look_up
from tenancy.locks import lock_tenants
from tenancy.models import Kind, Membership, Role, Status, Tenant, User
from tenancy.models.membership import outranks


def membership_of(user: User, tenant_id: str) -> Membership | None:
    """In any status."""
    return Membership.objects.filter(user=user, tenant_id=tenant_id).first()


def require_not_put_out(user: User, tenant_id: str, *, welcomed_at: datetime | None = None) -> None:
    """A suspension always holds. A removal holds unless someone welcomed them back after it."""
    member = membership_of(user, tenant_id)
    if member is None:
        removed_at = exclusions_of(user).filter(tenant_id=tenant_id).values_list("since", flat=True).first()
    elif member.status == Status.SUSPENDED:
        raise Forbidden("member_suspended", "This membership is suspended. An owner or admin can restore it.")
    else:
        removed_at = member.removed_at
    if removed_at is not None and (welcomed_at is None or welcomed_at <= removed_at):
        raise Forbidden("member_removed", "You were removed from here. Ask an owner or admin for a new invite.")


def activate(member: Membership, *, takeover: bool = False) -> None:
    """Saves a new, removed or suspended membership as active. The tenant is locked.

    A takeover is part of removing someone, which neither an expiry nor a lack of seats may stop.
    """
    if not takeover:
        found(look_up(COMMAND_LINE.credential, member.tenant_id, kinds=Kind.values)[1]).require_unexpired()
        if member.user_id is not None:
            require_seats(member.tenant_id, [member.user_id])
    member.status, member.removed_at = Status.ACTIVE, None
    member.save()
    if member.user is not None:
        exclusions_of(member.user).filter(tenant_id=member.tenant_id).delete()
        User.objects.filter(id=member.user.id, provisioned=False).update(provisioned=True)


@transaction.atomic
def admit(
    by: Access | Actor, user: User, tenant_id: str, role: str, *, via: str, welcomed_at: datetime | None = None
) -> Membership:
    """The caller has decided that they may join. Someone who is already in keeps the higher role."""
    lock_tenants(tenant_id)
    require_not_put_out(user, tenant_id, welcomed_at=welcomed_at)
    member = membership_of(user, tenant_id) or Membership(user=user, tenant_id=tenant_id, status=Status.REMOVED)
    if member.status != Status.ACTIVE:
        member.role = role
        activate(member, takeover=via == "takeover")
        audit.record(by, "member.joined", member, after={"role": role, "via": via}, tenant_id=tenant_id)
    elif outranks(role, member.role):
        before, member.role = {"role": member.role}, role
        member.save(update_fields=["role"])
        audit.record(by, "member.updated", member, before=before, after={"role": role, "via": via}, tenant_id=tenant_id)
    return member


def joinable_bench(user: User, reference: str) -> Tenant:
    """A bench that takes no self-signup is as hidden from outsiders as one that does not exist."""
    bench = found(Tenant.objects.benches().named(reference).first())
    closed = verdict_on(user, bench) in (Verdict.SIGNUP_CLOSED, Verdict.EMAIL_UNVERIFIED)
    if closed and bench.parent_id is not None and not bench.memberships.active().filter(user=user).exists():
        raise NotFound
    return bench


@transaction.atomic
def join(actor: Actor, reference: str) -> Membership:
    user = actor.person()
    lock_tenants(joinable_bench(user, reference).id)
    bench = joinable_bench(user, reference)
    if member := bench.memberships.active().filter(user=user).first():
        return member
    verdict_on(user, bench).require()
    return admit(actor, user, bench.id, Role.MEMBER, via="self-signup")
