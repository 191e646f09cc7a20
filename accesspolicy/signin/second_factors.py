"""Requires a second factor of a bench's people, or of operators. The gate enforces it."""

from typing import Any

from allauth.mfa.models import Authenticator
from allauth.usersessions.models import UserSession
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, OuterRef

from tenancy import audit, directory
from tenancy.actions.tenants import require_root
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, acting_as
from tenancy.authz.gate import enter_locked, identify
from tenancy.db import tree
from tenancy.db.locks import lock_hub
from tenancy.errors import Conflict
from tenancy.models import Hub, Membership, Role, Tenant, User
from tenancy.models.membership import MembershipQuerySet


def _factors() -> Any:
    return Authenticator.objects.exclude(type=Authenticator.Type.RECOVERY_CODES)


def _lacking(members: MembershipQuerySet) -> MembershipQuerySet:
    return members.active().filter(~Exists(_factors().filter(user=OuterRef("user"))), user__isnull=False)


def _require_own_factor(actor: Actor) -> None:
    if actor.kind == "user" and not actor.has_mfa:
        raise Conflict("mfa_not_set_up", "Set up two-step verification for yourself first, or this would shut you out.")


def required_from_above(access: Access) -> bool:
    return any(ancestor.requires_mfa for ancestor in tree.chain(access.tenant_id)[1:])


def members_without_mfa(access: Access) -> MembershipQuerySet:
    # Who has no second factor is just what someone guessing passwords would like to know.
    access.require_owner()
    return _lacking(directory.members(access))


@transaction.atomic
def set_bench_requirement(access: Access, *, required: bool) -> None:
    access = enter_locked(access)
    access.require_owner()
    access.require_change("settings", reducing=required)
    if required:
        _require_own_factor(access.actor)
    tenant = access.tenant
    before, tenant.requires_mfa = {"required": tenant.requires_mfa}, required
    tenant.save(update_fields=["requires_mfa"])
    audit.record_change(access, "tenant.mfa_changed", tenant, before, {"required": required})


def required_of_operators(actor: Actor) -> bool:
    actor.require_operator()
    return Hub.objects.filter(operators_need_mfa=True).exists()


def operators_without_mfa(actor: Actor) -> MembershipQuerySet:
    actor.require_operator()
    return _lacking(Membership.objects.filter(tenant__parent=None, role=Role.OWNER).select_related("user"))


@transaction.atomic
def set_operator_requirement(actor: Actor, *, required: bool) -> None:
    actor.require_operator()
    require_root(actor)
    hub = lock_hub()
    actor = identify(actor.credential)
    actor.require_operator()
    if required:
        _require_own_factor(actor)
    before, hub.operators_need_mfa = {"required": hub.operators_need_mfa}, required
    hub.save(update_fields=["operators_need_mfa"])
    root = Tenant.objects.get(parent=None)
    audit.record_change(actor, "hub.operator_mfa_changed", root, before, {"required": required})


@transaction.atomic
def factor_added(user: User, authenticator: Any, *, session_key: str) -> None:
    """The gate asks only whether a person has a factor, so their first ends the sessions that never passed one."""
    audit.record(acting_as(user), "user.mfa_added", user, after={"type": authenticator.type})
    if not _factors().filter(user=user).exclude(pk=authenticator.pk).exists():
        others = UserSession.objects.filter(user=user).exclude(session_key=session_key)
        Session.objects.filter(session_key__in=others.values("session_key")).delete()
        others.delete()


def prune() -> None:
    """Forgets the address and browser of each session that has ended."""
    UserSession.objects.filter(~Exists(Session.objects.filter(session_key=OuterRef("session_key")))).delete()
