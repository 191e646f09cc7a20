"""Adds, changes and removes members."""

from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from accesspolicy.actions.removal import end_membership, require_no_last_owner, rows_of
from accesspolicy.actions.shown_tokens import settle_shown_tokens
from accesspolicy.joining.admission import activate, admit, membership_of
from accesspolicy.joining.exclusions import exclude
from accesspolicy.joining.invites import revoke_invites_to, revoke_orphaned_invites
from tenancy import audit, directory
from tenancy.actions.denies import pass_on_denies
from tenancy.actions.tokens import NewToken, create_agent_token
from tenancy.authz.access import Access
from tenancy.authz.gate import enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.caps import Cap, require_under_cap
from tenancy.db.locks import lock_person
from tenancy.errors import Conflict, Forbidden, Invalid, NotFound
from tenancy.models import Membership, Role, Status, User
from tenancy.models.membership import MembershipQuerySet, outranks
from tenancy.text.cleaning import clean_choice, clean_name


class NewAgent(NamedTuple):
    member: Membership
    token: NewToken


def _role_to_give(access: Access, role: str, *, agent: bool) -> str:
    role = clean_choice(role, Role.values, field="role")
    if agent and role == Role.OWNER:
        raise Invalid("agent_cannot_own", "An agent cannot be an owner.", field="role")
    access.require_rank(role)
    return role


def people_from_parent(access: Access) -> MembershipQuerySet:
    """Whom an owner or admin may add without an invite. Never the root's people, who may be strangers."""
    people = Membership.objects.active().filter(tenant_id=access.parent_id or "", user__isnull=False)
    return people.exclude(tenant__parent=None) if access.is_owner_or_admin else people.none()


@transaction.atomic
def add_member(access: Access, *, user_id: str, role: str) -> Membership:
    access = enter_locked(access)
    access.require_change("members")
    role = _role_to_give(access, role, agent=False)
    access.require_may_give(role)
    if not access.actor.operator and not people_from_parent(access).filter(user_id=user_id).exists():
        raise Forbidden("invite_required", "Only members of the parent bench can be added directly. Send an invite.")
    user = User.objects.known().filter(id=user_id).first()
    if user is None:
        raise Invalid("unknown_user", "No account has that id.", field="userId")
    existing = membership_of(user, access.tenant_id)
    if existing and existing.status != Status.REMOVED:
        raise Conflict("already_member", "That person is already a member. Change their role or status instead.")
    return admit(access, user, access.tenant_id, role, via="added", welcomed_at=timezone.now())


@transaction.atomic
def create_agent(access: Access, *, name: str, role: str) -> NewAgent:
    access = enter_locked(access)
    access.require_change("members")
    role = _role_to_give(access, role, agent=True)
    require_feature(access, Section.TOKENS)
    require_under_cap(access.tenant_id, Cap.AGENTS)
    agent = Membership.objects.create(tenant_id=access.tenant_id, agent_name=clean_name(name), role=role)
    audit.record(access, "agent.created", agent, after={"role": role})
    pass_on_denies(access, agent)
    return NewAgent(agent, create_agent_token(access, agent, name=agent.agent_name))


@transaction.atomic
def update_member(
    access: Access,
    principal_id: str,
    *,
    role: str | None = None,
    status: str | None = None,
    keep_agent_tokens: bool = False,
) -> Membership:
    if status == Status.REMOVED:
        return remove_member(access, principal_id, keep_agent_tokens=keep_agent_tokens)
    access = enter_locked(access)
    member = directory.member(access, principal_id)
    before = {"role": member.role, "status": member.status}
    role = member.role if role is None else role
    status = member.status if status is None else clean_choice(status, Status.values, field="status")
    access.require_change("members", reducing=True)
    access.require_rank(member.role)
    role = _role_to_give(access, role, agent=member.user is None)
    if member.status == Status.REMOVED:
        raise Conflict("member_removed", "That member was removed. Invite them again.")
    _require_may_keep_tokens(access, member, keep_agent_tokens)
    if outranks(role, member.role):
        access.require_may_give(role)
        access.require_unexpired()
    row = rows_of([member])
    if member.role == Role.OWNER and (role, status) != (Role.OWNER, Status.ACTIVE):
        require_no_last_owner(row)

    if role != member.role:
        member.role, member.role_changed_at = role, timezone.now()
        revoke_invites_to(access, member)
        # Their invites are judged by what the new role allows, since a suspension only pauses them.
        row.update(role=role, status=Status.ACTIVE)
        revoke_orphaned_invites(access, member)
        row.update(status=member.status)
    if status == Status.ACTIVE and member.status != Status.ACTIVE:
        activate(member)
    else:
        member.status = status
        member.save(update_fields=["role", "role_changed_at", "status"])
    if status == Status.SUSPENDED and member.user:
        exclude(member.user, {member.tenant_id: timezone.now()})
    settle_shown_tokens(access, member, keep=keep_agent_tokens)
    audit.record_change(access, "member.updated", member, before, {"role": role, "status": status})
    return member


@transaction.atomic
def transfer_ownership(access: Access, principal_id: str, *, keep_agent_tokens: bool = False) -> Membership:
    access = enter_locked(access)
    access.require_owner()
    heir = directory.member(access, principal_id)
    if heir.id == access.principal_id:
        raise Invalid("invalid_heir", "Choose someone other than yourself.", field="principalId")
    if heir.status != Status.ACTIVE:
        raise Conflict("member_inactive", f"That member is {heir.status}.", field="principalId")
    heir = update_member(access, heir.id, role=Role.OWNER)
    if access.principal_id and access.member_role == Role.OWNER:
        update_member(access, access.principal_id, role=Role.ADMIN, keep_agent_tokens=keep_agent_tokens)
    audit.record(access, "tenant.ownership_transferred", heir)
    return heir


def memberships_below(access: Access, principal_id: str) -> MembershipQuerySet:
    """Where a member still belongs among the benches under this one."""
    member = directory.member(access, principal_id)
    access.require_change("members", reducing=True)
    below = Membership.objects.filter(user_id=member.user_id or "", tenant__in=directory.descendants(access))
    return below.exclude(status=Status.REMOVED).select_related("tenant", "user")


@transaction.atomic
def remove_member(
    access: Access, principal_id: str, *, keep_agent_tokens: bool = False, cascade: bool = False
) -> Membership:
    """Also how a member leaves. `cascade` removes them from the benches below too."""
    benches_below = []
    if cascade:
        access.require_owner()
        # Or they could make another bench meanwhile, and stay in that.
        lock_person(directory.member(access, principal_id).user_id)
        benches_below = list(memberships_below(access, principal_id).values_list("tenant_id", flat=True))
    access = enter_locked(access, *benches_below)
    member = directory.member(access, principal_id)
    if member.id != access.principal_id:
        access.require_change("members", reducing=True)
        access.require_rank(member.role)
    if member.status == Status.REMOVED:
        raise NotFound
    _require_may_keep_tokens(access, member, keep_agent_tokens)
    below = []
    if cascade:
        access.require_owner()
        below = list(memberships_below(access, principal_id).select_related(None))
        for lower in below:
            lower.user = member.user
    end_membership(access, member, below=below, keep_agent_tokens=keep_agent_tokens)
    return member


def _require_may_keep_tokens(access: Access, member: Membership, keep: bool) -> None:
    # Otherwise anyone could leave and stay, through an agent.
    if keep and member.id == access.principal_id:
        access.require_owner()
