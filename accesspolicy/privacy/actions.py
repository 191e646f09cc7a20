"""Begins an erasure, and finds the deleted accounts that still await one."""

from django.db import transaction
from django.db.models import QuerySet

from accesspolicy.privacy.erasure import ERASE_PERSON, first_state
from accesspolicy.privacy.traces import ERASED, traces_of
from accesspolicy.support.deletion import delete_silently
from accesspolicy.support.rules import operator_is_protected, require_desk
from tenancy import audit
from tenancy.authz.actors import Actor, ActorKind
from tenancy.db.locks import lock_person
from tenancy.errors import found
from tenancy.models import AuditEvent, Cleanup, User
from tenancy.text.addresses import normal_address


def deletions(actor: Actor) -> QuerySet[AuditEvent]:
    """All that is left by which to find a deleted account."""
    actor.require_operator()
    return AuditEvent.objects.filter(tenant_id="", action="user.deleted")


def unerased_deletions(actor: Actor) -> QuerySet[AuditEvent]:
    return deletions(actor).exclude(target_label=ERASED)


def deleted_id(actor: Actor, address: str) -> str | None:
    """Of the latest deleted account that had this address. None if an account has it now."""
    address = normal_address(address) or ""
    latest = deletions(actor).filter(target_label=address).order_by("-created_at").first()
    return latest.target_id if latest and not User.objects.filter(email=address).exists() else None


def erase_user(actor: Actor, user_id: str) -> None:
    """Deletes the account if it is still there. Returns once every table has been gone through."""
    ERASE_PERSON.finish(begin_erasure(actor, user_id))


@transaction.atomic
def begin_erasure(actor: Actor, user_id: str) -> Cleanup:
    require_desk(actor)
    lock_person(user_id)
    # A turn of its own, apart from the cleanup that deleting an account queues.
    customer_id = f"~{user_id}"
    traces = traces_of(user_id)
    if User.objects.filter(id=user_id).exists():
        delete_silently(actor, user_id)
    deletion = found(deletions(actor).filter(target_id=user_id).first())
    if actor.kind == ActorKind.PARTNER and (deletion.before or {}).get("operator"):
        raise operator_is_protected()
    if running := Cleanup.objects.filter(customer_id=customer_id).first():
        return running
    audit.record(actor, "user.erased", User(id=user_id, email=ERASED))
    return ERASE_PERSON.queue(customer_id, first_state(traces))


def is_erased(actor: Actor, user_id: str) -> bool:
    """True once the log has lost their address, by when the worker would finish what a dead request had left."""
    return deletions(actor).filter(target_id=user_id, target_label=ERASED).exists()
