"""The ways for people to become active members: `admit_all`, `admit` for one person, and `take_over`."""

from collections.abc import Collection, Mapping
from datetime import datetime

from django.db import transaction
from django.db.models.expressions import RawSQL
from django.utils import timezone

from accesspolicy.joining.exclusions import end_exclusions, excluded_among, exclusions_of
from accesspolicy.joining.policy import verdict_on
from accesspolicy.joining.signup_gate import Verdict
from accesspolicy.usage.quotas import require_seats
from tenancy import audit
from tenancy.audit import Change
from tenancy.authz.access import Access
from tenancy.authz.actors import COMMAND_LINE, Actor
from tenancy.authz.gate import look_up
from tenancy.db.bulk import insert_all
from tenancy.db.compiled import fetch_instances, ids_in_tenant
from tenancy.db.locks import lock_tenants
from tenancy.db.sql import among, as_array
from tenancy.errors import Forbidden, NotFound, found
from tenancy.models import Kind, Membership, Role, Status, Tenant, User
from tenancy.models.membership import MembershipQuerySet, outranks


def membership_of(user: User, tenant_id: str) -> Membership | None:
    """In any status."""
    return Membership.objects.filter(user=user, tenant_id=tenant_id).first()


def _memberships(user_ids: str, tenant_id: str) -> MembershipQuerySet:
    return Membership.objects.filter(
        id__in=RawSQL(ids_in_tenant("tenancy_membership", "user_id"), [tenant_id, user_ids])
    )


def _memberships_of(users: Collection[User], tenant_id: str) -> dict[str | None, Membership]:
    """In any status, by the id of their person."""
    members = fetch_instances(_memberships, user_ids=as_array(user.id for user in users), tenant_id=tenant_id)
    return {member.user_id: member for member in members}


def _suspended() -> Forbidden:
    return Forbidden("member_suspended", "This membership is suspended. An owner or admin can restore it.")


def require_not_removed(user: User, tenant_id: str, *, welcomed_at: datetime | None = None) -> None:
    _require_none_removed([user], _memberships_of([user], tenant_id), tenant_id, welcomed_at)


def _require_none_removed(
    users: Collection[User], members: Mapping[str | None, Membership], tenant_id: str, welcomed_at: datetime | None
) -> bool:
    """A suspension always holds. A removal holds unless someone welcomed them back after it, which returns True."""
    if any(member.status == Status.SUSPENDED for member in members.values()):
        raise _suspended()
    removals = [member.removed_at for member in members.values() if member.removed_at]
    if strangers := [user.email for user in users if user.id not in members]:
        removals += excluded_among(strangers, tenant_id).values()
    if removals and (welcomed_at is None or welcomed_at <= max(removals)):
        raise Forbidden("member_removed", "You were removed from here. Ask an owner or admin for a new invite.")
    return bool(removals)


def _require_unexpired(tenant_id: str) -> None:
    found(look_up(COMMAND_LINE.credential, tenant_id, kinds=Kind.values)[1]).require_unexpired()


def activate(*members: Membership) -> None:
    """Saves new, removed or suspended memberships of one tenant as active. The tenant is locked."""
    tenant_id, users = members[0].tenant_id, [member.user for member in members if member.user is not None]
    user_ids = [user.id for user in users]
    _require_unexpired(tenant_id)
    if users:
        require_seats(tenant_id, user_ids)
    for member in members:
        member.status, member.removed_at = Status.ACTIVE, None
        if not member._state.adding:
            member.save()
    insert_all([member for member in members if member._state.adding])
    if users:
        end_exclusions(users, tenant_id)
    if not all(user.provisioned for user in users):
        User.objects.filter(id__in=user_ids, provisioned=False).update(provisioned=True)


def admit(
    by: Access | Actor, user: User, tenant_id: str, role: str, *, via: str, welcomed_at: datetime | None = None
) -> Membership:
    return admit_all(by, {user: role}, tenant_id, via=via, welcomed_at=welcomed_at)[0]


@transaction.atomic
def admit_all(
    by: Access | Actor, roles: Mapping[User, str], tenant_id: str, *, via: str, welcomed_at: datetime | None = None
) -> list[Membership]:
    """The caller has decided that they may join. Someone who is already in keeps the higher role."""
    return admit_without_savepoint(by, roles, tenant_id, via=via, welcomed_at=welcomed_at)


def admit_without_savepoint(
    by: Access | Actor, roles: Mapping[User, str], tenant_id: str, *, via: str, welcomed_at: datetime | None = None
) -> list[Membership]:
    """For a caller whose own atomic block rolls back on a refusal."""
    lock_tenants(tenant_id)
    members = _memberships_of(roles, tenant_id)
    returning = _require_none_removed(roles, members, tenant_id, welcomed_at)
    joining = []
    for user, role in roles.items():
        member = members.setdefault(user.id, Membership(user=user, tenant_id=tenant_id, status=Status.REMOVED))
        if member.status != Status.ACTIVE:
            member.role, member.role_changed_at = role, welcomed_at if returning else None
            joining.append(member)
        elif outranks(role, member.role):
            _require_unexpired(tenant_id)
            before, after, member.role = {"role": member.role}, {"role": role, "via": via}, role
            member.save(update_fields=["role"])
            audit.record(by, "member.updated", member, before=before, after=after, tenant_id=tenant_id)
    if joining:
        activate(*joining)
        joined = [(member, {"role": member.role, "via": via}) for member in joining]
        audit.record_many(by, "member.joined", joined, tenant_id=tenant_id)
    return [members[user.id] for user in roles]


def take_over(access: Access, tenant_ids: Collection[str]) -> None:
    """Makes the actor an owner of these locked benches. It is part of a removal, so no expiry or limit stops it."""
    user, now = access.actor.person(), timezone.now()
    present = user.memberships.filter(tenant_id__in=among(tenant_ids))
    members = {member.tenant_id: member for member in present}
    if any(member.status == Status.SUSPENDED for member in members.values()):
        raise _suspended()
    owning = {"role": Role.OWNER, "status": Status.ACTIVE, "removed_at": None, "role_changed_at": now}
    new = [Membership(user=user, tenant_id=id_, **owning) for id_ in tenant_ids if id_ not in members]
    present.update(**owning)
    insert_all(new)
    exclusions_of(user).filter(tenant_id__in=among(tenant_ids)).delete()
    after = {"role": Role.OWNER, "via": "takeover"}
    promoted = [member for member in members.values() if member.status == Status.ACTIVE]
    joined = [*new, *(member for member in members.values() if member.status != Status.ACTIVE)]
    audit.record_changes(access, "member.updated", [Change(m.tenant_id, m, {"role": m.role}, after) for m in promoted])
    audit.record_changes(access, "member.joined", [Change(m.tenant_id, m, after=after) for m in joined])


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
