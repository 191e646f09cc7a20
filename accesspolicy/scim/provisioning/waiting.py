"""Users who are not members yet: the owner's list of them, invites to them, and the worker's second tries."""

import time

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from accesspolicy.joining.inviting import NewInvite, create_invite
from accesspolicy.scim.models import PASSING, ScimToken, ScimUser, caseless
from accesspolicy.scim.provisioning import members
from accesspolicy.scim.provisioning.users import locked_user, users_in
from accesspolicy.scim.tokens import provider_access, require_directory
from accesspolicy.sso.models import Domain
from tenancy.authz.access import Access
from tenancy.errors import Conflict, NotFound, found
from tenancy.models import Status

SECONDS_A_RUN = 5
USERS_A_TURN = 200

_WAITING = Q(active=True) & ~Q(member__status=Status.ACTIVE)


def directory_of(access: Access, *, search: str = "", only_waiting: bool = False) -> QuerySet[ScimUser]:
    require_directory(access)
    users = users_in(access.tenant_id).select_related("member")
    if text := caseless(search.strip()):
        users = users.filter(Q(user_name__contains=text) | Q(display_name__contains=text) | Q(address__contains=text))
    return users.filter(_WAITING) if only_waiting else users


def can_invite(user: ScimUser) -> bool:
    return bool(user.active and user.address and (user.member is None or user.member.status == Status.REMOVED))


def invite(access: Access, user_id: str) -> NewInvite:
    user = found(directory_of(access).filter(id=user_id).first())
    if not can_invite(user):
        raise Conflict("not_waiting", "Only an active user who has an address and is not a member can be invited.")
    return create_invite(access, email=user.address, name=members.account_name(user), send=True)


def admit_those_waiting() -> None:
    """For a domain that was verified, or a seat that was freed, after the provider sent them."""
    waiting, deadline = ScimUser.objects.filter(problem__in=PASSING), time.monotonic() + SECONDS_A_RUN
    domains = Domain.objects.filter(
        Exists(waiting.filter(tenant=OuterRef("tenant"), domain=OuterRef("name"))),
        Exists(ScimToken.objects.filter(tenant=OuterRef("tenant"))),
        verified=True,
    )
    for domain in domains.order_by("?"):
        access = provider_access("", "Directory", domain.tenant_id)
        users = waiting.filter(tenant_id=domain.tenant_id, domain=domain.name).order_by("created_at")
        for user_id in users.values_list("id", flat=True)[:USERS_A_TURN]:
            if time.monotonic() > deadline:
                return
            if access is None or _must_wait_on(access, user_id):
                break


@transaction.atomic
def _must_wait_on(access: Access, user_id: str) -> bool:
    try:
        user = locked_user(access, user_id)
    except NotFound:
        return False
    if user.active:
        members.settle(access, user)
        user.save(update_fields=["member", "made_account", "problem"])
    return user.problem in PASSING
