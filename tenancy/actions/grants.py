"""Writes and lists grants."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from tenancy import audit
from tenancy.actions import groups
from tenancy.authz.access import Access
from tenancy.authz.gate import enter_locked
from tenancy.caps import Cap, require_under_cap
from tenancy.errors import Conflict, Invalid, found
from tenancy.models import Effect, Grant, Membership, Role, Status
from tenancy.models.grant import MAX_PATTERN_LENGTH
from tenancy.presenters import grant_data
from tenancy.text.cleaning import clean_choice, clean_expiry, clean_line

# Every request of a member reads that member's grants, so one bench must not be able to make them endless.
MAX_GRANTS_PER_SUBJECT = 2000
# Each costs every check that the pattern might match.
MAX_STARS = 8


def _clean_pattern(text: str, *, field: str) -> str:
    pattern = clean_line(text, field=field, max_length=MAX_PATTERN_LENGTH)
    if pattern.count("*") > MAX_STARS:
        raise Invalid(f"invalid_{field}", f"A pattern has at most {MAX_STARS} stars.", field=field)
    return pattern


def grants_of(access: Access, group_id: str | None = None) -> QuerySet[Grant]:
    """Those that the bench wrote, or those of one group, which a bench above may have written."""
    access.require_see("grants")
    whose = {"tenant_id": access.tenant_id} if group_id is None else {"group": groups.group(access, group_id)}
    return Grant.objects.filter(**whose).select_related("principal__user", "group")


@transaction.atomic
def create_grant(
    access: Access,
    *,
    resource: str,
    action: str,
    effect: str,
    role: str | None = None,
    principal_id: str | None = None,
    group_id: str | None = None,
    expires_at: datetime | None = None,
) -> Grant:
    access = enter_locked(access)
    access.require_owner()
    access.require_change("grants", reducing=effect == Effect.DENY)
    if [role, principal_id, group_id].count(None) != 2:
        raise Invalid("invalid_subject", "A grant is for one role, one group or one member. Give exactly one of these.")
    if group_id is not None:
        group = groups.groups_of(access).filter(id=group_id).first()
        if group is None:
            raise Invalid("unknown_group", "That is not a group of this bench.", field="groupId")
        groups.require_defined_here(access, group)
    members = Membership.objects.filter(tenant_id=access.tenant_id).exclude(status=Status.REMOVED)
    if principal_id is not None and not members.filter(id=principal_id).exists():
        raise Invalid("unknown_principal", "That is not a member of this bench.", field="principalId")
    subject = {
        "tenant_id": access.tenant_id,
        "role": "" if role is None else clean_choice(role, Role.values, field="role"),
        "principal_id": principal_id,
        "group_id": group_id,
    }
    if Grant.objects.filter(**subject).count() >= MAX_GRANTS_PER_SUBJECT:
        raise Conflict(
            "too_many_grants",
            f"A role, group or member holds at most {MAX_GRANTS_PER_SUBJECT:,} grants. Use a `*` pattern.",
        )
    require_under_cap(access.tenant_id, Cap.GRANTS)
    grant = Grant.objects.create(
        **subject,
        resource=_clean_pattern(resource, field="resource"),
        action=_clean_pattern(action, field="action"),
        effect=clean_choice(effect, Effect.values, field="effect"),
        expires_at=clean_expiry(expires_at),
    )
    audit.record(access, "grant.created", grant, after=grant_data(grant))
    return grant


@transaction.atomic
def delete_grant(access: Access, grant_id: str) -> None:
    access = enter_locked(access)
    access.require_owner()
    grant = found(grants_of(access).filter(id=grant_id).first())
    access.require_change("grants", reducing=grant.effect == Effect.ALLOW)
    audit.record(access, "grant.deleted", grant, before=grant_data(grant))
    grant.delete()
