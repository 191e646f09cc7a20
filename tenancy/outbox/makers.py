"""A bench's own webhook speaks for its maker: it hears what they may read, and only while they are an owner."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from django.db import transaction
from django.utils import timezone

from tenancy import audit
from tenancy.authz.credentials import naming
from tenancy.authz.evaluator import Permissions
from tenancy.authz.gate import ask_about
from tenancy.db.sql import among
from tenancy.errors import TooCostly
from tenancy.models import AuditEvent, Membership, Role, Token
from tenancy.outbox.models import Delivery, Maker, Webhook

_THE_HUB = audit.Author("system", "", "The hub", as_operator=False)


def _permissions(maker: Maker, tenant_id: str, *, heed_sign_in: bool) -> Permissions:
    if not maker.user_id:
        return Permissions(Role.OWNER)
    try:
        [access] = ask_about([(naming(maker.user_id), tenant_id)])
    except TooCostly:
        access = None
    if access is None or (heed_sign_in and access.unmet):
        return Permissions(None)
    # An operator who made it with a credential that lacked their powers gave it none of them.
    return access.permissions if maker.as_operator else access.as_member


def may_read_log(maker: Maker, tenant_id: str) -> bool:
    return _permissions(maker, tenant_id, heed_sign_in=True).decide("read", "audit").allowed


def _is_owner(maker: Maker, tenant_id: str) -> bool:
    if maker.id and not maker.user_id:
        # Asked only before sending, so what happens after a partner's token ends waits for the next maker.
        return Token.objects.filter(id=maker.id, paused=False).exclude(expires_at__lte=timezone.now()).exists()
    return _permissions(maker, tenant_id, heed_sign_in=False).role == Role.OWNER


@transaction.atomic(savepoint=False)
def _pause(hooks: Iterable[Webhook]) -> None:
    for hook in hooks:
        if Webhook.objects.filter(id=hook.id, maker_id=hook.maker_id, paused=False).update(paused=True):
            audit.record_changes(_THE_HUB, "webhook.orphaned", [audit.Change(hook.tenant_id, hook)])


def pause_orphans(action: str, events: Sequence[AuditEvent], **_: Any) -> None:
    """Hears of every recorded event."""
    if action not in ("member.updated", "member.removed", "member.left", "user.deleted"):
        return
    targets, running = among(event.target_id for event in events), Webhook.objects.filter(paused=False)
    if action == "user.deleted":
        _pause(running.filter(of_bench=True, maker_id__in=targets))
    else:
        theirs = running.filter(of_bench=True, maker_id__in=Membership.objects.filter(id__in=targets).values("user_id"))
        is_owner = cache(_is_owner)
        _pause(hook for hook in theirs if not is_owner(hook.maker, hook.tenant_id))


def still_permitted(claimed: Sequence[Delivery]) -> list[Delivery]:
    """Asks again just before sending. What the maker may no longer read is dropped; an orphan's deliveries wait."""
    is_owner, may_read = cache(_is_owner), cache(may_read_log)
    permitted, dropped = [], []
    for delivery in claimed:
        hook: Any = delivery.webhook
        if not is_owner(hook.maker, hook.tenant_id):
            _pause([hook])
        elif may_read(hook.maker, delivery.tenant_id):
            permitted.append(delivery)
        else:
            dropped.append(delivery.id)
    if dropped:
        Delivery.objects.filter(id__in=dropped).delete()
    return permitted
