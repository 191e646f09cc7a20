"""Events that a partner reports of its own product, into a bench's log."""

import re
from collections.abc import Mapping
from typing import Any

from django.db import transaction

from tenancy import audit
from tenancy.audit.catalogue import event_types
from tenancy.authz.access import Access
from tenancy.authz.actors import ActorKind
from tenancy.errors import Invalid
from tenancy.models import AuditEvent, User
from tenancy.origin import current_request_id
from tenancy.text.cleaning import clean_line
from tenancy.text.json import dumps, has_huge_number

MAX_DATA_BYTES = 16 * 1024

_ACTION = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)+")


def _clean_action(action: str) -> str:
    if len(action) > 64 or not _ACTION.fullmatch(action):
        detail = "An action is up to 64 characters, in lower-case words between dots, such as invoice.paid."
        raise Invalid("invalid_action", detail, field="action")
    if action in event_types():
        raise Invalid("reserved_action", f"The hub records {action} itself. Choose another name.", field="action")
    return action


def _author(access: Access, user_id: str | None) -> audit.Author:
    partner = audit.author_of(access)
    if user_id is None:
        return partner
    user = User.objects.filter(id=user_id, memberships__tenant_id=access.tenant_id).first()
    if user is None:
        raise Invalid("unknown_member", "That account has never been a member of this bench.", field="userId")
    via = (partner.actor_id, partner.actor_label) if partner.actor_id else ()
    return audit.Author(ActorKind.USER, user.id, user.email, False, *via)


@transaction.atomic
def record_product_event(
    access: Access,
    action: str,
    *,
    target_type: str,
    target_id: str,
    target_label: str,
    user_id: str | None = None,
    data: Mapping[str, Any] | None = None,
) -> AuditEvent:
    """It has no `ip`: the call comes from the product's server, and not from the person who acted."""
    access.actor.require_partner()
    if has_huge_number(data):
        raise Invalid("invalid_data", "A number beyond 64 bits would be rounded. Write it as text.", field="data")
    if len(dumps(data)) > MAX_DATA_BYTES:
        raise Invalid("data_too_large", f"data is at most {MAX_DATA_BYTES // 1024} KiB as JSON.", field="data")
    event = AuditEvent(
        tenant_id=access.tenant_id,
        action=_clean_action(action),
        **_author(access, user_id)._asdict(),
        target_type=clean_line(target_type, field="target.type", max_length=100),
        target_id=clean_line(target_id, field="target.id", max_length=200),
        target_label=clean_line(target_label, field="target.label", max_length=200),
        after=data,
        from_product=True,
        request_id=current_request_id(),
    )
    return audit.store([event])[0]
