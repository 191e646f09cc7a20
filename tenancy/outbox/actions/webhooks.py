"""Subscribes URLs to events. Only operators and partners may."""

import base64
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.db.locks import lock_hub
from tenancy.encryption import seal, unseal
from tenancy.errors import Conflict, Invalid, found
from tenancy.models import Tenant
from tenancy.outbox.destinations import clean_url
from tenancy.outbox.events import announce_to
from tenancy.outbox.models import Delivery, State, Webhook
from tenancy.outbox.patterns import clean_patterns
from tenancy.text.cleaning import clean_line

MAX_WEBHOOKS = 100
SECRET_OVERLAP = timedelta(hours=24)


class WithSecret(NamedTuple):
    webhook: Webhook
    secret: str


def webhooks(actor: Actor) -> QuerySet[Webhook]:
    actor.require_operator()
    retrying = Delivery.objects.filter(webhook=OuterRef("pk"), state=State.PENDING, failed_at__isnull=False)
    return Webhook.objects.select_related("tenant").annotate(retrying=Exists(retrying))


def webhook(actor: Actor, webhook_id: str) -> Webhook:
    return found(webhooks(actor).filter(id=webhook_id).first())


def _locked(actor: Actor, webhook_id: str) -> Webhook:
    return found(webhooks(actor).filter(id=webhook_id).select_for_update(of=["self"]).first())


def _bench(reference: str | None) -> Tenant | None:
    if reference is None:
        return None
    bench = Tenant.objects.benches().named(reference).first()
    if bench is None:
        raise Invalid("unknown_tenant", "No bench has that slug or id.", field="tenantId")
    return bench


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def _facts(hook: Webhook) -> dict[str, Any]:
    return {"name": hook.name, "host": hook.host, "events": hook.events.split(), "paused": hook.paused}


@transaction.atomic
def create_webhook(
    actor: Actor, *, url: str, events: Iterable[str] = ("*",), name: str = "", tenant_id: str | None = None
) -> WithSecret:
    actor.require_operator()
    lock_hub()
    if Webhook.objects.count() >= MAX_WEBHOOKS:
        raise Conflict("too_many_webhooks", f"A hub has at most {MAX_WEBHOOKS} webhooks. Delete one first.")
    secret = _new_secret()
    hook = Webhook(
        url=clean_url(url, settings.HUB.webhook_private_hosts),
        events=clean_patterns(events),
        name=clean_line(name, field="name", required=False),
        tenant=_bench(tenant_id),
        secret=seal(secret),
    )
    # Recorded first, so that a webhook is not told of its own making.
    audit.record(actor, "webhook.created", hook, after={**_facts(hook), "tenantId": hook.tenant_id})
    hook.save(force_insert=True)
    return WithSecret(hook, secret)


@transaction.atomic
def update_webhook(
    actor: Actor,
    webhook_id: str,
    *,
    url: str | None = None,
    events: Iterable[str] | None = None,
    name: str | None = None,
    paused: bool | None = None,
) -> Webhook:
    hook = _locked(actor, webhook_id)
    before, old_url = _facts(hook), hook.url
    if url not in (None, old_url):
        hook.url = clean_url(url or "", settings.HUB.webhook_private_hosts)
    if events is not None:
        hook.events = clean_patterns(events, stored=hook.events.split())
    if name is not None:
        hook.name = clean_line(name, field="name", required=False)
    if paused is not None:
        hook.paused = paused
    hook.save(update_fields=["url", "events", "name", "paused"])
    after = {**_facts(hook), "urlChanged": hook.url != old_url}
    audit.record_change(actor, "webhook.updated", hook, {**before, "urlChanged": False}, after)
    return hook


@transaction.atomic
def rotate_secret(actor: Actor, webhook_id: str) -> WithSecret:
    hook, secret = _locked(actor, webhook_id), _new_secret()
    hook.previous_secret, hook.secret, hook.rotated_at = hook.secret, seal(secret), timezone.now()
    hook.save(update_fields=["previous_secret", "secret", "rotated_at"])
    audit.record(actor, "webhook.secret_rotated", hook)
    return WithSecret(hook, secret)


def signing_secrets(hook: Webhook) -> list[str]:
    """The secret and, for a while after a rotation, the one before it, so that a receiver can switch with no gap."""
    overlapping = hook.rotated_at is not None and timezone.now() < hook.rotated_at + SECRET_OVERLAP
    return [unseal(hook.secret), *([unseal(hook.previous_secret)] if overlapping else [])]


@transaction.atomic
def delete_webhook(actor: Actor, webhook_id: str) -> None:
    hook = _locked(actor, webhook_id)
    audit.record(actor, "webhook.deleted", hook, before=_facts(hook))
    hook.delete()


@transaction.atomic
def send_test(actor: Actor, webhook_id: str) -> Delivery:
    hook = webhook(actor, webhook_id)
    [delivery] = announce_to([hook.id], "webhook.test", hook.tenant_id or "", [{"name": str(hook)}])
    return delivery
