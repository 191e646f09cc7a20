"""Lets people with an address at a verified domain join its bench, or ask to."""

from datetime import timedelta
from typing import NamedTuple

from allauth.account.models import EmailAddress
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.joining.admission import admit, membership_of, require_not_removed
from accesspolicy.sso.models import Domain, Joining, JoinRequest
from accesspolicy.sso.owners import mail
from accesspolicy.sso.people import domain_of, require_admits_new_people, require_verified_domain
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.gate import enter_locked
from tenancy.db.locks import lock_tenants
from tenancy.errors import Conflict, NotFound, Refusal, found
from tenancy.models import Role, Status, Tenant, User
from tenancy.outbox.mail import addresses_of

State = JoinRequest.State

# Otherwise someone who was declined could have the admins mailed again and again.
WAIT_AFTER_DECLINE = timedelta(days=7)


class Offer(NamedTuple):
    bench: Tenant
    automatic: bool
    # Of their request, if it still stands in the way of another.
    state: str | None


def _open_domain(user: User) -> Domain | None:
    # Not `email_verified`, which is true of anyone on a hub that verifies no addresses.
    if not EmailAddress.objects.filter(user=user, email=user.email, verified=True).exists():
        return None
    held = Domain.objects.filter(name=domain_of(user.email), verified=True, lapsed=False)
    return held.exclude(joining=Joining.OFF).select_related("tenant").first()


def _is_member(user: User, tenant_id: str) -> bool:
    member = membership_of(user, tenant_id)
    return member is not None and member.status == Status.ACTIVE


def _standing_request(user: User, tenant_id: str) -> JoinRequest | None:
    requests = JoinRequest.objects.filter(user=user, tenant_id=tenant_id).exclude(state=State.APPROVED)
    return requests.exclude(answered_at__lt=timezone.now() - WAIT_AFTER_DECLINE).first()


def offer_to(actor: Actor) -> Offer | None:
    """The bench that this person could join by their address."""
    user = actor.person()
    domain = None if actor.credential.confined else _open_domain(user)
    if domain is None or _is_member(user, domain.tenant_id):
        return None
    try:
        require_not_removed(user, domain.tenant_id)
    except Refusal:
        return None
    automatic, request = domain.joining == Joining.AUTOMATIC, _standing_request(user, domain.tenant_id)
    waiting = request and not (automatic and request.state == State.PENDING)
    return Offer(domain.tenant, automatic, request.state if request and waiting else None)


def _domain_of_bench(user: User, reference: str) -> Domain:
    domain = found(_open_domain(user))
    if reference not in (domain.tenant.id, domain.tenant.slug):
        raise NotFound
    return domain


@transaction.atomic
def ask_to_join(actor: Actor, reference: str) -> JoinRequest:
    """Where joining is automatic, the request comes back approved. A repeat returns the same request."""
    actor.require_unconfined()
    user = actor.person()
    lock_tenants(_domain_of_bench(user, reference).tenant_id)
    domain = _domain_of_bench(user, reference)
    bench, automatic = domain.tenant, domain.joining == Joining.AUTOMATIC
    if _is_member(user, bench.id):
        raise Conflict("already_member", f"You are already a member of {bench}.")
    require_not_removed(user, bench.id)
    standing = _standing_request(user, bench.id)
    if standing and standing.state == State.DECLINED:
        raise Conflict("request_declined", "Your request was declined. You can ask again a week after that.")
    if standing and not automatic:
        return standing
    JoinRequest.objects.filter(user=user, tenant=bench).delete()
    if automatic:
        admit(actor, user, bench.id, Role.MEMBER, via="domain")
        return JoinRequest.objects.create(user=user, tenant=bench, state=State.APPROVED, answered_at=timezone.now())
    request = JoinRequest.objects.create(user=user, tenant=bench)
    audit.record(actor, "join_request.created", request, tenant_id=bench.id)
    admins = addresses_of(bench, Role.OWNER, Role.ADMIN)
    mail(bench, admins, f"{user.email} asks to join {bench}", "join_request", person=user)
    return request


def _requests_of(access: Access) -> QuerySet[JoinRequest]:
    # A request shows an address, and answering it lets someone in, as an invite does.
    access.require_see("invites")
    return JoinRequest.objects.filter(tenant_id=access.tenant_id).select_related("user")


def pending_requests(access: Access) -> QuerySet[JoinRequest]:
    members = User.objects.filter(memberships__tenant_id=access.tenant_id, memberships__status=Status.ACTIVE)
    return _requests_of(access).filter(state=State.PENDING).exclude(user__in=members)


@transaction.atomic
def answer_request(access: Access, request_id: str, *, approve: bool) -> JoinRequest:
    access = enter_locked(access)
    request = found(_requests_of(access).filter(id=request_id).first())
    access.require_change("invites", reducing=not approve)
    state = State.APPROVED if approve else State.DECLINED
    if request.state == state:
        return request
    if request.state != State.PENDING:
        raise Conflict("already_answered", f"That request was already {request.state}.")
    request.state, request.answered_at = state, timezone.now()
    request.save()
    audit.record(access, "join_request.approved" if approve else "join_request.declined", request)
    if approve:
        require_admits_new_people(require_verified_domain(access.tenant_id, request.user.email))
        admit(access, request.user, access.tenant_id, Role.MEMBER, via="join request")
        mail(access.tenant, [request.user.email], f"You have joined {access.tenant}", "join_approved")
    return request
