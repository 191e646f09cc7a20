"""Begins and ends "View as". `tenancy.authz.viewing` says what it gives."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from tenancy import audit, directory
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, ActorKind
from tenancy.authz.operators import is_operator
from tenancy.errors import Conflict, Invalid
from tenancy.models import Membership, Status, User, Viewing
from tenancy.text.cleaning import clean_line

LIFETIME = timedelta(minutes=30)
MAX_REASON_LENGTH = 200


def member_to_view(access: Access, principal_id: str) -> Membership:
    access.actor.require_operator()
    access.actor.require_session()
    member = directory.member(access, principal_id)
    if member.user is None:
        raise Invalid("not_a_person", "That member is an agent, which sees no pages.", field="principalId")
    if member.status != Status.ACTIVE or member.user.disabled:
        state = "disabled" if member.user.disabled else member.status
        raise Conflict("member_inactive", f"They are {state}, so they see nothing of this bench.")
    return member


@transaction.atomic
def start_viewing(access: Access, principal_id: str, *, reason: str, operator: User | None = None) -> Viewing:
    """An operator has one viewing at a time. Only the command line names another `operator` than the actor."""
    member = member_to_view(access, principal_id)
    reason = clean_line(reason, field="reason", max_length=MAX_REASON_LENGTH)
    viewer = operator if operator and access.actor.kind == ActorKind.SYSTEM else access.actor.person()
    if not is_operator(viewer):
        raise Invalid("not_an_operator", f"{viewer} is not an operator.", field="operator")
    _end(access.actor, viewer.id)
    stated = {"member": member, "expires_at": timezone.now() + LIFETIME}
    viewing = Viewing.objects.update_or_create(operator=viewer, defaults=stated)[0]
    facts = {"reason": reason, "viewer": viewer.email, "expiresAt": viewing.expires_at}
    audit.record(access, "member.viewing_started", member, after=facts)
    return viewing


@transaction.atomic
def end_viewing(actor: Actor) -> Viewing | None:
    actor.require_operator()
    return _end(actor, actor.person().id)


def _end(actor: Actor, operator_id: str) -> Viewing | None:
    viewing = Viewing.objects.filter(operator=operator_id).select_related("member__tenant").first()
    deleted = Viewing.objects.filter(operator=operator_id).delete()[0]
    if viewing and deleted and viewing.expires_at > timezone.now():
        audit.record(actor, "member.viewing_ended", viewing.member, tenant_id=viewing.member.tenant_id)
    return viewing
