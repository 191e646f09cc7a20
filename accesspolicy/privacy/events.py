"""Erases a person from the audit log, and from the copies of it that webhooks are sent."""

from collections import defaultdict
from typing import Any

import orjson
from django.db import connection
from django.db.models import Q, QuerySet

from accesspolicy.privacy.traces import ERASED, Traces, rewritten
from tenancy.db.sql import among
from tenancy.models import AuditEvent
from tenancy.outbox.models import Payload
from tenancy.presenters import audit_event_data
from tenancy.text.json import dumps

# In an event about the person, these keys hold what they were called, and these hold what someone typed about them.
_IDENTIFYING = ("name", "email", "externalId", "subject")
_TYPED = ("reason",)
_TEXTS = ("target_id", "target_label", "before", "after", "request_id")


def _without_identity(traces: Traces, facts: dict[str, Any] | None) -> dict[str, Any] | None:
    if not facts:
        return facts
    typed = {key: rewritten(facts[key], traces.without_names_or_ips) for key in _TYPED if key in facts}
    return facts | typed | {key: ERASED for key in _IDENTIFYING if facts.get(key)}


def _is_about(traces: Traces, event: AuditEvent) -> bool:
    """Once the account is deleted, only their address tells which memberships were theirs."""
    by_label = event.target_type == "membership" and event.target_label in traces.addresses_at(event.created_at)
    return by_label or event.target_id == traces.user_id or event.target_id in traces.other_ids


def _changes(traces: Traces, event: AuditEvent) -> dict[str, Any]:
    by_them, about_them = event.actor_id == traces.user_id, _is_about(traces, event)
    if event.target_type == "user" and not (by_them or about_them or event.from_product):
        # Another account's, which had their address before or after them.
        return {}
    old = {name: getattr(event, name) for name in _TEXTS}
    new = traces.without_addresses(old, event.created_at)
    # The product may know them only by their address, or by its own id.
    if event.from_product and (by_them or about_them or new != old or event.target_id in traces.external_ids):
        new = rewritten(new, traces.without_names_or_ips)
    elif by_them and event.target_type == "token":
        new["target_label"] = traces.without_names_or_ips(new["target_label"])
    if about_them:
        new |= {"target_label": ERASED} | {side: _without_identity(traces, new[side]) for side in ("before", "after")}
    if by_them:
        new["actor_label"] = ERASED
    # A sign-in that failed has no actor, and most likely came from them.
    if by_them or (about_them and not event.actor_id):
        new["ip"] = ""
    return {name: value for name, value in new.items() if value != getattr(event, name)}


def clean_events(traces: Traces, events: QuerySet[AuditEvent]) -> None:
    by_id = Q(actor_id=traces.user_id) | Q(target_id__in=among([traces.user_id, *traces.other_ids]))
    by_id |= Q(from_product=True, target_id__in=among(traces.external_ids))
    alike = defaultdict(list)
    for event in events.filter(by_id | traces.might_be_in(*_TEXTS)).defer("search_text", "names"):
        if changes := _changes(traces, event):
            alike[dumps(changes)].append(event.id)
    for change, ids in alike.items():
        AuditEvent.objects.filter(id__in=among(ids)).update(**orjson.loads(change), search_text=None)


def _cleaned_data(traces: Traces, payload: Payload, data: dict[str, Any], event: AuditEvent | None) -> Any:
    if event:
        # Not every receiver is told the IP address, so that is only ever taken away.
        return {**audit_event_data(event), "ip": data.get("ip") if event.ip else None}
    # It reports no audit event, or one that is past its retention.
    if traces.user_id in (data.get("actor", {}).get("id"), data.get("target", {}).get("id")):
        data = data | {"ip": None} | {side: _without_identity(traces, data.get(side)) for side in ("before", "after")}
    return traces.without_addresses(data, payload.created_at)


def _target_id(payload: Payload) -> Any:
    return orjson.loads(payload.body)["data"].get("target", {}).get("id")


def clean_payloads(traces: Traces, payloads: QuerySet[Payload]) -> None:
    """Runs after `clean_events`, so that an event's payload can be written anew from it."""
    named = traces.might_be_in("body") | Q(body__contains=traces.user_id)
    ids = {*traces.other_ids, *traces.external_ids}
    of_product = payloads.filter(body__contains='"source":"product"').exclude(named)
    theirs = [*payloads.filter(named), *(payload for payload in of_product if _target_id(payload) in ids)]
    bodies = [orjson.loads(payload.body) for payload in theirs]
    events = AuditEvent.objects.in_bulk([str(body["data"].get("id")) for body in bodies])
    for payload, body in zip(theirs, bodies, strict=True):
        body["data"] = _cleaned_data(traces, payload, body["data"], events.get(str(body["data"].get("id"))))
    with connection.cursor() as cursor:
        changes = [(dumps(body).decode(), payload.id) for payload, body in zip(theirs, bodies, strict=True)]
        cursor.executemany("UPDATE outbox_payload SET body = %s WHERE id = %s", changes)
