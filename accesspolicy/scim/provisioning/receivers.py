"""Keeps the directory in step with what happens to members by other ways."""

from collections.abc import Sequence
from typing import Any

from django.core.mail import send_mass_mail
from django.template.loader import render_to_string

from accesspolicy.scim.models import ScimToken, ScimUser
from accesspolicy.scim.provisioning.members import join_groups
from accesspolicy.scim.tokens import provider_access
from tenancy import audit
from tenancy.authz.actors import ActorKind
from tenancy.db.sql import among, as_array, execute_prepared, fetch_prepared
from tenancy.models import AuditEvent, Membership, Role, Status
from tenancy.outbox.mail import mail_of
from tenancy.text.links import absolute

MAX_OWNERS_TOLD = 20

_FORGET_DEACTIVATIONS = "DELETE FROM scim_deactivation WHERE member_id = ANY(%s)"
_TOKENS_MADE_BY = "SELECT id FROM scim_scimtoken WHERE maker_id = ANY(%s)"
_USERS_AT = "SELECT id FROM scim_scimuser WHERE address = ANY(%s) AND tenant_id = %s"


def follow_members(action: str, tenant_id: str, events: Sequence[AuditEvent], **_: Any) -> None:
    if action == "member.joined" and events[0].actor_kind != ActorKind.SCIM:
        _link(tenant_id, {event.target_label: event.target_id for event in events})
    elif action in ("member.removed", "member.left"):
        _end_tokens([event for event in events if (event.before or {}).get("role") == Role.OWNER])
    elif action == "member.updated":
        suspended = [event for event in events if (event.after or {}).get("status") == Status.SUSPENDED]
        if others := [event.target_id for event in suspended if event.actor_kind != ActorKind.SCIM]:
            execute_prepared(_FORGET_DEACTIVATIONS, [as_array(others)])
        _end_tokens(suspended + [event for event in events if (event.before or {}).get("role") == Role.OWNER])


def _link(tenant_id: str, members_by_address: dict[str, str]) -> None:
    """Someone who waited has joined, as by an invite. From now on the provider's word counts for them."""
    ids = [id_ for (id_,) in fetch_prepared(_USERS_AT, [as_array(members_by_address), tenant_id])]
    if not ids or not (access := provider_access("", "Directory", tenant_id)):
        return
    for user in ScimUser.objects.filter(id__in=among(ids)).order_by("-active", "created_at"):
        member_id = members_by_address[user.address]
        taken = ScimUser.objects.filter(member_id=member_id).exclude(id=user.id).exists()
        if user.member_id in (None, member_id) and not taken:
            user.member_id = member_id
            user.problem = join_groups(access, user)
            user.save(update_fields=["member", "problem"])


def _end_tokens(events: Sequence[AuditEvent]) -> None:
    """A token has stopped working by now. This keeps it from coming back, and tells the owners."""
    ids = events and [id_ for (id_,) in fetch_prepared(_TOKENS_MADE_BY, [as_array(e.target_id for e in events)])]
    if not ids:
        return
    author = audit.Author(*(getattr(events[0], name) for name in audit.Author._fields))
    for token in ScimToken.objects.filter(id__in=among(ids)).select_related("tenant"):
        change = audit.Change(token.tenant_id, token, after={"reason": "maker_not_owner"})
        audit.record_changes(author, "scim_token.revoked", [change])
        owners = Membership.objects.active().filter(tenant=token.tenant, role=Role.OWNER).exclude(id=token.maker_id)
        url = absolute(f"{token.tenant.get_absolute_url()}scim/")
        body = render_to_string("scim/mail/token_ended.txt", {"token": token, "url": url})
        with mail_of(token.tenant_id):
            addresses = owners.values_list("user__email", flat=True)[:MAX_OWNERS_TOLD]
            send_mass_mail((f"A SCIM token of {token.tenant} has ended", body, None, [to]) for to in addresses)
        token.delete()
