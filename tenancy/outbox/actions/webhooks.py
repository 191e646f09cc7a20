"""Subscribes URLs to events. Operators and partners manage the hub's, and a bench's owners its own."""

import base64
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.gate import enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.db.locks import lock_hub
from tenancy.encryption import seal, unseal
from tenancy.errors import Conflict, Forbidden, Invalid, found
from tenancy.models import Tenant
from tenancy.outbox.destinations import clean_url, private_hosts
from tenancy.outbox.events import announce_to
from tenancy.outbox.models import Delivery, State, Webhook
from tenancy.outbox.patterns import clean_patterns
from tenancy.text.cleaning import clean_line

MAX_WEBHOOKS = 100
MAX_OF_A_BENCH = 5
SECRET_OVERLAP = timedelta(hours=24)

# An `Access` stands for that bench's own webhooks, and an `Actor` for the operator's.
Manager = Access | Actor


class WithSecret(NamedTuple):
    webhook: Webhook
    secret: str


def webhooks(by: Manager) -> QuerySet[Webhook]:
    if isinstance(by, Access):
        by.require_owner()
        rows = Webhook.objects.filter(of_bench=True, tenant_id=by.tenant_id)
    else:
        by.require_operator()
        rows = Webhook.objects.filter(of_bench=False)
    retrying = Delivery.objects.filter(webhook=OuterRef("pk"), state=State.PENDING, failed_at__isnull=False)
    return rows.select_related("tenant").annotate(retrying=Exists(retrying))


def webhook(by: Manager, webhook_id: str) -> Webhook:
    return found(webhooks(by).filter(id=webhook_id).first())


def _locked(by: Manager, webhook_id: str) -> Webhook:
    by = enter_locked(by) if isinstance(by, Access) else by
    return found(webhooks(by).filter(id=webhook_id).select_for_update(of=["self"]).first())


def _take_charge(access: Access, hook: Webhook) -> None:
    """Whoever decides what is sent, or where, lends it their own rights. Otherwise they could borrow another's."""
    access.require_unexpired()
    actor = access.actor
    if not (actor.user_id or actor.operator) or actor.credential.only_bench:
        raise Forbidden("person_required", "Only an owner in person can do this. Sign in, or send a user token.")
    hook.maker_id, hook.made_as_operator = actor.id, actor.operator


def _new_of_bench(access: Access) -> Webhook:
    access = enter_locked(access)
    count = webhooks(access).count()
    require_feature(access, Section.WEBHOOKS)
    if count >= MAX_OF_A_BENCH:
        raise Conflict("too_many_webhooks", f"A bench has at most {MAX_OF_A_BENCH} webhooks. Delete one first.")
    hook = Webhook(of_bench=True, tenant=access.tenant)
    _take_charge(access, hook)
    return hook


def _new_of_hub(actor: Actor, tenant_id: str | None) -> Webhook:
    existing = webhooks(actor)
    lock_hub()
    if existing.count() >= MAX_WEBHOOKS:
        raise Conflict("too_many_webhooks", f"A hub has at most {MAX_WEBHOOKS} webhooks. Delete one first.")
    return Webhook(tenant=_bench(tenant_id))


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
    by: Manager, *, url: str, events: Iterable[str] = ("*",), name: str = "", tenant_id: str | None = None
) -> WithSecret:
    """`tenant_id` narrows one of the operator's to a subtree."""
    hook, secret = _new_of_bench(by) if isinstance(by, Access) else _new_of_hub(by, tenant_id), _new_secret()
    hook.url = clean_url(url, private_hosts(of_bench=hook.of_bench))
    hook.events, hook.name = clean_patterns(events), clean_line(name, field="name", required=False)
    hook.secret = seal(secret)
    # Recorded first, so that a webhook is not told of its own making.
    audit.record(by, "webhook.created", hook, after={**_facts(hook), "tenantId": hook.tenant_id})
    hook.save(force_insert=True)
    return WithSecret(hook, secret)


@transaction.atomic
def update_webhook(
    by: Manager,
    webhook_id: str,
    *,
    url: str | None = None,
    events: Iterable[str] | None = None,
    name: str | None = None,
    paused: bool | None = None,
) -> Webhook:
    hook = _locked(by, webhook_id)
    before, old_url = _facts(hook), hook.url
    if url not in (None, old_url):
        hook.url = clean_url(url or "", private_hosts(of_bench=hook.of_bench))
    if events is not None:
        hook.events = clean_patterns(events, stored=hook.events.split())
    if name is not None:
        hook.name = clean_line(name, field="name", required=False)
    if paused is not None:
        hook.paused = paused
    resumed = before["paused"] and not hook.paused
    if isinstance(by, Access) and (resumed or hook.url != old_url or hook.events.split() != before["events"]):
        _take_charge(by, hook)
    hook.save(update_fields=["url", "events", "name", "paused", "maker_id", "made_as_operator"])
    after = {**_facts(hook), "urlChanged": hook.url != old_url}
    audit.record_change(by, "webhook.updated", hook, {**before, "urlChanged": False}, after)
    return hook


@transaction.atomic
def rotate_secret(by: Manager, webhook_id: str) -> WithSecret:
    hook, secret = _locked(by, webhook_id), _new_secret()
    hook.previous_secret, hook.secret, hook.rotated_at = hook.secret, seal(secret), timezone.now()
    hook.save(update_fields=["previous_secret", "secret", "rotated_at"])
    audit.record(by, "webhook.secret_rotated", hook)
    return WithSecret(hook, secret)


def signing_secrets(hook: Webhook) -> list[str]:
    """The secret and, for a while after a rotation, the one before it, so that a receiver can switch with no gap."""
    overlapping = hook.rotated_at is not None and timezone.now() < hook.rotated_at + SECRET_OVERLAP
    return [unseal(hook.secret), *([unseal(hook.previous_secret)] if overlapping else [])]


@transaction.atomic
def delete_webhook(by: Manager, webhook_id: str) -> None:
    hook = _locked(by, webhook_id)
    audit.record(by, "webhook.deleted", hook, before=_facts(hook))
    hook.delete()


@transaction.atomic
def send_test(by: Manager, webhook_id: str) -> Delivery:
    hook = webhook(by, webhook_id)
    data = [{"name": str(hook)}]
    [delivery] = announce_to([hook.id], "webhook.test", hook.tenant_id or "", data, of_bench=hook.of_bench)
    return delivery
