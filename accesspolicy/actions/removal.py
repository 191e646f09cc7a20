"""Ends memberships. However many of one person's go at once, it takes the same few statements."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef
from django.utils import timezone

from accesspolicy.actions.shown_tokens import end_shown_tokens, tokens_beyond
from accesspolicy.joining.admission import take_over
from accesspolicy.joining.exclusions import exclude
from accesspolicy.joining.invites import invites_by, revoke_orphaned_invites
from accesspolicy.joining.revocations import revoke_groups
from tenancy import audit
from tenancy.actions.tokens import revoke_all
from tenancy.authz.access import Access
from tenancy.db.sql import among
from tenancy.errors import Conflict
from tenancy.models import Kind, Membership, Privilege, Role, Status
from tenancy.models.membership import MembershipQuerySet


def last_owners_among(members: MembershipQuerySet) -> MembershipQuerySet:
    owners = Membership.objects.active().filter(role=Role.OWNER).exclude(user__disabled=True)
    another = owners.filter(tenant=OuterRef("tenant")).exclude(id=OuterRef("id"))
    return members.active().filter(~Exists(another), role=Role.OWNER, tenant__kind=Kind.BENCH)


def require_no_last_owner(members: MembershipQuerySet) -> None:
    """Their tenants are locked, so two owners cannot each count on the other."""
    if last := last_owners_among(members).select_related("tenant").first():
        raise Conflict(
            "last_owner",
            f"{last.tenant.name} would have no owner. Make someone else an owner first.",
            tenantId=last.tenant_id,
        )


def rows_of(members: Sequence[Membership]) -> MembershipQuerySet:
    return Membership.objects.filter(id__in=among(member.id for member in members))


def end_membership(
    access: Access, member: Membership, *, below: Sequence[Membership] = (), keep_agent_tokens: bool = False
) -> None:
    """The caller has decided that this is allowed, and has locked the tenants.

    `below` are the same person's memberships of benches under it. The actor takes over any that they alone own.
    """
    members, now = [*below, member], timezone.now()
    if below and access.actor.user_id not in (None, member.user_id):
        take_over(access, list(last_owners_among(rows_of(below)).values_list("tenant_id", flat=True)))
    rows, tenant_ids = rows_of(members), [each.tenant_id for each in members]
    require_no_last_owner(rows)
    changes = [
        audit.Change(each.tenant_id, each, {"role": each.role, "status": each.status}, {"status": Status.REMOVED})
        for each in members
    ]
    rows.update(status=Status.REMOVED, removed_at=now)
    member.status, member.removed_at = Status.REMOVED, now
    _delete_privileges(rows)
    if member.user:
        # Coming back must not revive their place in a bench's private workbenches.
        rooms = member.user.memberships.filter(tenant__parent__in=among(tenant_ids), tenant__kind=Kind.WORKBENCH)
        rooms.active().update(status=Status.REMOVED, removed_at=now)
        exclude(member.user, dict.fromkeys(tenant_ids, now))
    if member.tenant.kind == Kind.BENCH:
        revoke_groups(access, invites_by(member, tenant_ids), reason="maker_removed")
    else:
        # They may still manage the workbench through its bench.
        revoke_orphaned_invites(access, member)
    if member.user:
        end_shown_tokens(access, tokens_beyond(member.user_id, tenant_ids, None), keep=keep_agent_tokens)
    else:
        revoke_all(access, member.tokens.all())
    audit.record_changes(access, "member.removed", changes[:-1])
    audit.record_changes(access, "member.left" if member.id == access.principal_id else "member.removed", changes[-1:])


def _delete_privileges(members: MembershipQuerySet) -> None:
    for relation in Membership._meta.get_fields(include_hidden=True):
        model = relation.related_model
        if relation.one_to_many and isinstance(model, type) and issubclass(model, Privilege):
            model._base_manager.filter(**{f"{relation.remote_field.name}__in": members}).delete()  # type: ignore[union-attr]
