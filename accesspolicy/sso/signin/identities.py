"""Finds the account that a provider's subject stands for, and makes its person a member."""

import time
from typing import NamedTuple

from allauth.account.models import EmailAddress
from django.db import transaction

from accesspolicy.joining.admission import admit, membership_of, require_not_removed
from accesspolicy.signin.first_link import is_unused
from accesspolicy.sso.models import MAX_SUBJECT_LENGTH, Connection, Domain, FormerAddress, Identity
from accesspolicy.sso.people import (
    belongs_outside,
    domain_of,
    ensure_member,
    require_admits_new_people,
    require_verified_domain,
)
from accesspolicy.sso.protocols.answers import Asserted, NotAccepted
from tenancy import audit
from tenancy.actions.group_members import Place, change_places_unguarded
from tenancy.actions.groups import groups_in
from tenancy.authz.actors import Actor, ActorKind, acting_as
from tenancy.authz.credentials import Credential, CredentialKind
from tenancy.db.locks import lock_addresses, lock_names, lock_tenants
from tenancy.db.sql import among
from tenancy.errors import Forbidden
from tenancy.models import Membership, Role, Status, User
from tenancy.text.search import fold

MAX_GROUP_NAMES = 1000


class Person(NamedTuple):
    """Someone for whom a connection has just vouched. It fits in a session."""

    realm: str
    subject: str
    address: str
    name: str
    group_ids: list[str]
    at: int


class NeedsOwnProof(Exception):
    """The address has an account, which the provider's word alone does not open."""


def person_of(connection: Connection, asserted: Asserted) -> Person:
    if not (asserted.subject and len(asserted.subject) <= MAX_SUBJECT_LENGTH and asserted.subject.isprintable()):
        raise NotAccepted(f"The provider must name each person by up to {MAX_SUBJECT_LENGTH} printable characters.")
    if asserted.address is None:
        raise NotAccepted("The provider sent no email address, or one that it has not verified.")
    require_verified_domain(connection.tenant_id, asserted.address)
    claimed = asserted.values_of(connection.groups_claim)[:MAX_GROUP_NAMES] if connection.groups_claim else []
    names = [fold(name.strip()) for name in claimed if name.isprintable()]
    named = groups_in(connection.tenant_id).filter(folded_name__in=among(names))
    group_ids = [group.id for group in named if not group.is_managed_in(connection.tenant_id)]
    return Person(connection.realm, asserted.subject, asserted.address, asserted.name, group_ids, int(time.time()))


def live_connection(realm: str) -> Connection:
    connection = Connection.objects.filter(realm=realm, state=Connection.State.ACTIVE).select_related("tenant").first()
    if connection is None:
        raise NotAccepted("This connection is no longer active.")
    return connection


@transaction.atomic
def account_of(person: Person, *, proven: User | None = None) -> User:
    """`proven` is the account whose own sign-in this browser has shown, in order to link it."""
    lock_addresses(person.address)
    lock_names(f"subject {person.realm} {person.subject}")
    connection = live_connection(person.realm)
    domain = require_verified_domain(connection.tenant_id, person.address)
    identity = Identity.objects.filter(realm=person.realm, subject=person.subject).select_related("user").first()
    if identity and _has_passed_to_another_bench(identity.user, connection.tenant_id):
        identity.delete()
        identity = None
    identity = identity or _link(connection, domain, person, proven)
    if identity.user.disabled:
        raise Forbidden("account_disabled", "This account is disabled. Ask the hub's operator for help.")
    lock_tenants(connection.tenant_id)
    member = _member(identity.user, domain)
    if connection.groups_claim:
        _follow_groups(connection, identity, member, person.group_ids)
    return identity.user


def _has_passed_to_another_bench(user: User, bench_id: str) -> bool:
    """An account goes with its mailbox when a domain changes hands. One that its person moved there does not."""
    theirs = Domain.objects.filter(name=domain_of(user.email), verified=True).exclude(tenant_id=bench_id)
    return theirs.exists() and not FormerAddress.objects.filter(user=user, domain__tenant_id=bench_id).exists()


def _as_actor(connection: Connection) -> Actor:
    """Only to name it in the audit log."""
    return Actor(Credential(CredentialKind.BENCH), ActorKind.SYSTEM, connection.id, f"Single sign-on: {connection}")


def _link(connection: Connection, domain: Domain, person: Person, proven: User | None) -> Identity:
    require_admits_new_people(domain)
    bench_id, user = connection.tenant_id, User.objects.known().filter(email=person.address).first()
    if user:
        require_not_removed(user, bench_id)
        has_subject = Identity.objects.filter(user=user, realm=person.realm).exists()
        if user != proven and (has_subject or not is_unused(user) or belongs_outside(user, bench_id)):
            raise NeedsOwnProof
    member, _ = ensure_member(_as_actor(connection), bench_id, person.address, name=person.name, via="sso")
    user = User.objects.get(id=member.user_id or "")
    EmailAddress.objects.filter(user=user, email=user.email).update(verified=True)
    subject = {"subject": person.subject}
    identity, _ = Identity.objects.update_or_create(user=user, realm=person.realm, defaults=subject)
    linked = {"connectionId": connection.id, **subject}
    audit.record(acting_as(user), "sso.identity_linked", member, after=linked, tenant_id=bench_id)
    return identity


def _member(user: User, domain: Domain) -> Membership:
    member = membership_of(user, domain.tenant_id)
    if member and member.status == Status.ACTIVE:
        return member
    require_admits_new_people(domain)
    return admit(acting_as(user), user, domain.tenant_id, Role.MEMBER, via="sso")


def _follow_groups(connection: Connection, identity: Identity, member: Membership, group_ids: list[str]) -> None:
    """Leaves alone the groups that the claim never named."""
    add = [Place(group_id, member.id) for group_id in group_ids]
    remove = [Place(group_id, member.id) for group_id in identity.group_ids]
    change_places_unguarded(_as_actor(connection), member.tenant_id, add=add, remove=remove, via="sso")
    identity.group_ids = group_ids
    identity.save(update_fields=["group_ids"])
