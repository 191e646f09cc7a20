"""All that the hub holds about one person, as one JSON document that is read and sent a piece at a time."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from allauth.usersessions.models import UserSession
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accesspolicy.actions.account_deletion import freshly_signed_in
from accesspolicy.models import Invite
from accesspolicy.oidc.presenters import app_sign_in_data
from accesspolicy.privacy.contributions import contributed
from accesspolicy.roster.bench_export import Sections, json_document
from accesspolicy.scim.models import ScimUser
from accesspolicy.sso.models import JoinRequest, ProviderSession
from accesspolicy.support import presenters
from accesspolicy.support.rules import account_in_care
from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.db.sizes import in_chunks
from tenancy.db.sql import among
from tenancy.models import AuditEvent, Grant, GroupMember, Kind, User
from tenancy.presenters import grant_data, token_data, user_data
from tenancy.text.downloads import Download

Row = dict[str, Any]


def own_export(actor: Actor, *, signed_in_at: datetime | None) -> Download:
    return _export(actor, freshly_signed_in(actor, signed_in_at, "export your data"), own=True)


def export_of(actor: Actor, user_id: str) -> Download:
    """It never holds messages, even where the actor is that person."""
    return _export(actor, account_in_care(actor, user_id), own=False)


@transaction.atomic
def _export(actor: Actor, user: User, *, own: bool) -> Download:
    audit.record(actor, "user.exported", user, after={"withMessages": own})
    dates = {"lastSignInAt": user.last_login, "createdAt": user.created_at}
    head = {"exportedAt": timezone.now(), "account": {**user_data(user), **dates}}
    sections = _sections(user, own=own)
    for more in contributed("export_sections"):
        sections |= more(user, own=own)
    return Download(f"{user.id}.json", "application/json", json_document(head, sections))


def _rows(rows: QuerySet[Any], *order: str, **columns: str) -> Iterator[Row]:
    return (dict(zip(columns, row, strict=True)) for row in in_chunks(rows.values_list(*columns.values()), *order))


def _sections(user: User, *, own: bool) -> Sections:
    # Where addresses go unverified, anyone can sign up with one, and must not get what benches hold about its owner.
    is_proven = not own or EmailAddress.objects.filter(user=user, email=user.email, verified=True).exists()
    addresses = [user.email] if is_proven else []
    # With whom a person has a DM is part of the conversation.
    members = user.memberships.filter(tenant__kind__in=[Kind.BENCH, Kind.WORKBENCH]).select_related("tenant")
    sessions = (in_chunks(model.objects.filter(user=user)) for model in (UserSession, ProviderSession))
    dated = {"tenantId": "tenant_id", "createdAt": "created_at"}
    return {
        "addresses": _rows(EmailAddress.objects.filter(user=user), "pk", email="email", verified="verified"),
        "memberships": ({**presenters.bench_data(row), "kind": row.tenant.kind} for row in in_chunks(members)),
        "groups": _rows(GroupMember.objects.filter(principal__user=user), id="group_id", name="group__name", **dated),
        "grants": map(grant_data, in_chunks(Grant.objects.filter(principal__user=user))),
        "factors": presenters.factors_of(user),
        "providers": presenters.providers_of(user),
        "providerProfiles": _rows(SocialAccount.objects.filter(user=user), "pk", name="provider", profile="extra_data"),
        "sessions": map(presenters.session_data, chain(*sessions)),
        "appSignIns": map(app_sign_in_data, in_chunks(presenters.app_sign_ins_of(user))),
        "tokens": ({k: v for k, v in token_data(row).items() if k != "hint"} for row in in_chunks(user.tokens.all())),
        "invites": _rows(Invite.objects.filter(email__in=addresses), id="id", name="name", role="role", **dated),
        "joinRequests": _rows(JoinRequest.objects.filter(user=user), id="id", state="state", **dated),
        "directoryRecords": _rows(
            ScimUser.objects.filter(Q(member__user=user) | Q(address__in=addresses)), resource="resource", **dated
        ),
        "auditEvents": _events(user),
    }


def _events(user: User) -> Iterator[Row]:
    """What they did, then what was done to them. Other people's addresses and IP addresses are not theirs to have."""
    own_ids = {user.id, *user.memberships.values_list("id", flat=True)}
    done_to_them = AuditEvent.objects.filter(target_id__in=among(own_ids)).exclude(actor_id=user.id)
    for event in chain(in_chunks(AuditEvent.objects.filter(actor_id=user.id)), in_chunks(done_to_them)):
        about_them = event.target_id in own_ids
        yield {
            "id": event.id,
            "tenantId": event.tenant_id or None,
            "action": event.action,
            "actor": {"kind": event.actor_kind, "id": event.actor_id or None},
            "target": {"type": event.target_type, "id": event.target_id},
            "before": _without_viewer(event.before) if about_them else None,
            "after": _without_viewer(event.after) if about_them else None,
            "ip": (event.ip or None) if event.actor_id == user.id else None,
            "createdAt": event.created_at,
        }


def _without_viewer(facts: Row | None) -> Row | None:
    return facts and {key: value for key, value in facts.items() if key != "viewer"}
