"""Makes a user's membership match what the provider says of them.

A deactivation also reaches the benches below, since whoever left the company must not stay in its teams.
"""

from contextlib import suppress
from functools import partial

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.actions.removal import end_membership, last_owners_among, require_no_last_owner, rows_of
from accesspolicy.actions.shown_tokens import tokens_beyond
from accesspolicy.joining.admission import activate, admit
from accesspolicy.joining.exclusions import exclude
from accesspolicy.scim.models import PASSING, Deactivation, Problem, ScimGroupMember, ScimUser
from accesspolicy.sso.people import ensure_member, require_admits_new_people, require_verified_domain
from tenancy import audit
from tenancy.actions.group_members import Place, change_places_unguarded
from tenancy.actions.tokens import set_paused
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.db import tree
from tenancy.db.compiled import fetch_instances
from tenancy.db.locks import lock_tenants
from tenancy.db.sql import as_array, execute_prepared, fetch_prepared
from tenancy.errors import Conflict, Invalid, Refusal, found
from tenancy.models import Membership, Role, Status, User
from tenancy.models.membership import MembershipQuerySet
from tenancy.text.cleaning import MAX_NAME_LENGTH, clean_person_name

VIA = "scim"
# `accounts` sets and clears these.
_OF_THE_ADDRESS = (Problem.ADDRESS_UNCONFIRMED, Problem.ADDRESS_NOT_VERIFIED, Problem.EMAIL_TAKEN)

_MEMBER_AT_ADDRESS = """
SELECT id FROM tenancy_membership WHERE user_id = (SELECT id FROM tenancy_user WHERE email = %s) AND tenant_id = %s"""
_SUSPEND = "UPDATE tenancy_membership SET status = 'suspended' WHERE id = ANY(%s)"
_END_APP_SIGN_INS = "DELETE FROM oidc_appsignin WHERE principal_id = ANY(%s)"
_WAS_SHOWN_A_TOKEN = "SELECT 1 FROM tenancy_token WHERE shown_to_id = %s LIMIT 1"
_MARK = """
INSERT INTO scim_deactivation (tenant_id, member_id) SELECT %s, value FROM unnest(CAST(%s AS text[])) value WHERE true
ON CONFLICT (member_id) DO UPDATE SET tenant_id = excluded.tenant_id"""


def account_name(user: ScimUser) -> str:
    """A name that an account cannot have must not keep its person out."""
    with suppress(Invalid):
        return clean_person_name(" ".join(user.name.split())[:MAX_NAME_LENGTH])
    return ""


def settle(access: Access, user: ScimUser) -> None:
    """Sets the user's `member` and `problem`, and does not save them. It refuses only to suspend the last owner."""
    problem = "" if user.member else _find_member(access, user)
    if not user.active:
        problem = _suspend(access, user.member) if user.member else ""
    elif not problem:
        try:
            problem = _bring_back(access, user, user.member) if user.member else _bring_in(access, user)
        except Refusal as refusal:
            if refusal.code not in Problem.values:
                raise
            problem = refusal.code
    if problem or user.problem not in _OF_THE_ADDRESS:
        user.problem = problem


def _find_member(access: Access, user: ScimUser) -> str:
    """Whoever is in the bench under that address is the provider's to deactivate, whatever their domain."""
    if not user.address:
        return Problem.NO_ADDRESS
    if not (rows := fetch_prepared(_MEMBER_AT_ADDRESS, [user.address, access.tenant_id])):
        return ""
    member = member_with_account(rows[0][0])
    _locked_memberships(access, member)
    return _take(access, user, member)


def _take(access: Access, user: ScimUser, member: Membership) -> str:
    if not user.made_account and ScimUser.objects.filter(member=member).exclude(id=user.id).exists():
        return Problem.DUPLICATE_ADDRESS
    user.member = member
    return join_groups(access, user)


def _membership(member_id: str) -> MembershipQuerySet:
    return Membership.objects.filter(id=member_id)


def _account(user_id: str) -> QuerySet[User]:
    return User.objects.filter(id=user_id)


def member_with_account(member_id: str) -> Membership:
    member = found(next(iter(fetch_instances(_membership, member_id=member_id)), None))
    member.user = found(next(iter(fetch_instances(_account, user_id=member.user_id or "")), None))
    return member


def _within(user_id: str, tenant_id: str) -> MembershipQuerySet:
    return Membership.objects.filter(user_id=user_id, tenant__in=tree.subtree_ids(tenant_id))


def _locked_memberships(access: Access, member: Membership) -> list[Membership]:
    """Their memberships of the benches below, as they now are. Refreshes `member` too."""
    read = partial(fetch_instances, _within, user_id=member.user_id or "", tenant_id=access.tenant_id)
    benches = {each.tenant_id for each in read()}
    lock_tenants(*benches)
    fresh = {each.id: each for each in read() if each.tenant_id in benches}
    own = found(fresh.pop(member.id, None))
    member.role, member.status, member.removed_at = own.role, own.status, own.removed_at
    for each in fresh.values():
        each.user = member.user
    return list(fresh.values())


def _sparing_last_owners(below: list[Membership]) -> list[Membership]:
    if not any(each.role == Role.OWNER for each in below):
        return below
    last = set(last_owners_among(rows_of(below)).values_list("id", flat=True))
    return [each for each in below if each.id not in last]


def _bring_in(access: Access, user: ScimUser) -> str:
    name = account_name(user)
    member, user.made_account = ensure_member(access, access.tenant_id, user.address, name=name, via=VIA)
    return _take(access, user, member)


@transaction.atomic
def _bring_back(access: Access, user: ScimUser, member: Membership) -> str:
    if member.status == Status.ACTIVE and user.problem not in (*PASSING, Problem.TOO_MANY_GROUPS):
        return ""
    below, person = _locked_memberships(access, member), found(member.user)
    marks = Deactivation.objects.filter(tenant_id=access.tenant_id, member__user=person)
    ours = set(marks.values_list("member_id", flat=True))
    if member.status != Status.ACTIVE and member.id not in ours:
        return Problem.MEMBER_SUSPENDED if member.status == Status.SUSPENDED else Problem.MEMBER_REMOVED
    if member.status == Status.REMOVED:
        require_admits_new_people(require_verified_domain(access.tenant_id, person.email))
        user.member = admit(access, person, access.tenant_id, Role.MEMBER, via=VIA, welcomed_at=timezone.now())
    elif member.status == Status.SUSPENDED:
        _restore(access, member)
    for each in below:
        if each.id in ours and each.status == Status.SUSPENDED:
            # A bench below that is full or has expired keeps them out of itself alone.
            with suppress(Refusal), transaction.atomic():
                _restore(access, each)
    marks.delete()
    return join_groups(access, user)


def _restore(access: Access, member: Membership) -> None:
    activate(member)
    set_paused(tokens_beyond(member.user_id, [member.tenant_id], None), False)
    _record_status(access, [member], Status.SUSPENDED, Status.ACTIVE)


def _record_status(access: Access, members: list[Membership], before: str, after: str) -> None:
    changes = [audit.Change(each.tenant_id, each, {"status": before}, {"status": after}) for each in members]
    audit.record_changes(access, "member.updated", changes)


def _mark_as_ours(access: Access, members: list[Membership]) -> None:
    execute_prepared(_MARK, [access.tenant_id, as_array(each.id for each in members)])


def _suspend(access: Access, member: Membership) -> str:
    below = [each for each in _locked_memberships(access, member) if each.status == Status.ACTIVE]
    if member.role == Role.OWNER:
        require_no_last_owner(rows_of([member]))
    leaving_below = _sparing_last_owners(below)
    if leaving := [member] * (member.status == Status.ACTIVE) + leaving_below:
        ids, benches = as_array(each.id for each in leaving), [each.tenant_id for each in leaving]
        execute_prepared(_SUSPEND, [ids])
        execute_prepared(_END_APP_SIGN_INS, [ids])
        exclude(found(member.user), dict.fromkeys(benches, timezone.now()))
        if fetch_prepared(_WAS_SHOWN_A_TOKEN, [member.user_id]):
            set_paused(tokens_beyond(member.user_id, benches, None), True)
        _record_status(access, leaving, Status.ACTIVE, Status.SUSPENDED)
        _mark_as_ours(access, leaving)
    return Problem.LAST_OWNER_BELOW if len(leaving_below) < len(below) else ""


def remove(access: Access, user: ScimUser) -> list[str]:
    """Returns the ids of the benches below in which they stay, as the only owner."""
    if (member := user.member) is None:
        return []
    below = [each for each in _locked_memberships(access, member) if each.status != Status.REMOVED]
    leaving_below = _sparing_last_owners(below)
    if member.status != Status.REMOVED:
        # Deleting a user and making them again must not lift a suspension that someone else made.
        mark = Deactivation.objects.filter(tenant_id=access.tenant_id, member=member)
        may_return = member.status == Status.ACTIVE or mark.exists()
        end_membership(access, member, below=leaving_below)
        _mark_as_ours(access, [member] * may_return)
    elif leaving_below:
        end_membership(access, leaving_below[0], below=leaving_below[1:])
    return sorted({each.tenant_id for each in below} - {each.tenant_id for each in leaving_below})


def join_groups(by: Access | Actor, user: ScimUser) -> str:
    """Puts the member in the groups that the provider listed them in meanwhile. The bench is locked."""
    if user._state.adding or user.member_id is None:
        return ""
    group_ids = ScimGroupMember.objects.filter(user=user).values_list("group_id", flat=True)
    if places := [Place(group_id, user.member_id) for group_id in group_ids]:
        try:
            with transaction.atomic():
                change_places_unguarded(by, user.tenant_id, add=places, via=VIA)
        except Conflict:
            return Problem.TOO_MANY_GROUPS
    return ""
