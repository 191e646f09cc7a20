"""Makes, lists, revokes and recognises SCIM tokens."""

import secrets
from dataclasses import replace
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.scim.models import ScimGroup, ScimToken
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import COMMAND_LINE, Actor, ActorKind
from tenancy.authz.credentials import Credential, CredentialKind
from tenancy.authz.evaluator import Permissions
from tenancy.authz.gate import access_to, enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.db.sql import fetch_prepared
from tenancy.errors import Conflict, Invalid, Unauthenticated, found
from tenancy.models import Group, Membership, Role
from tenancy.models.group import Manager
from tenancy.models.token import digest_of
from tenancy.text.cleaning import clean_line
from tenancy.text.links import absolute

PATH = "/scim/v2"
PREFIX = "wbs_"
MAX_TOKENS = 10

_WORKING_TOKEN = """
SELECT t.id, t.name, t.tenant_id FROM scim_scimtoken t
LEFT JOIN tenancy_membership maker ON maker.id = t.maker_id
LEFT JOIN tenancy_token issuer ON issuer.id = t.issuer_id
WHERE t.digest = %s
  AND (t.maker_id IS NULL OR maker.role = 'owner' AND maker.status = 'active'
    AND NOT (SELECT disabled FROM tenancy_user WHERE id = maker.user_id))
  AND (t.issuer_id IS NULL OR NOT issuer.paused AND (issuer.expires_at IS NULL OR issuer.expires_at > %s))"""


class NewScimToken(NamedTuple):
    token: ScimToken
    secret: str


def base_url() -> str:
    return absolute(PATH)


def is_scim_token(authorization: str) -> bool:
    return authorization.partition(" ")[2].lstrip().startswith(PREFIX)


def authenticate(authorization: str) -> Access:
    """From the value of an Authorization header."""
    scheme, _, secret = authorization.partition(" ")
    rows = scheme.lower() == "bearer" and fetch_prepared(_WORKING_TOKEN, [digest_of(secret.strip()), timezone.now()])
    if not rows or not (access := provider_access(*rows[0])):
        raise Unauthenticated
    return access


def provider_access(token_id: str, name: str, tenant_id: str) -> Access | None:
    """It permits nothing, and the gate admits its actor nowhere: only `provisioning` acts on it."""
    bench = access_to(COMMAND_LINE, tenant_id)
    actor = Actor(Credential(CredentialKind.SCIM), ActorKind.SCIM, token_id, name, token_id=token_id)
    return bench and replace(bench, actor=actor, as_member=Permissions(None))


def require_directory(access: Access) -> None:
    access.require_owner()
    if access.is_root:
        raise Invalid("not_for_root", "A directory belongs to a bench below the root.")


def tokens_of(access: Access) -> QuerySet[ScimToken]:
    require_directory(access)
    return ScimToken.objects.filter(tenant_id=access.tenant_id).select_related("maker__user")


def _ownership(access: Access) -> Membership | None:
    """The membership by which a person owns the bench. An operator's is that of the root."""
    if access.actor.user_id is None:
        return None
    owned = Membership.objects.active().filter(user_id=access.actor.user_id, role=Role.OWNER)
    return found(
        (owned.filter(tenant__parent=None) if access.as_operator else owned.filter(id=access.principal_id)).first()
    )


@transaction.atomic
def create_token(access: Access, *, name: str = "") -> NewScimToken:
    access = enter_locked(access)
    existing, by_partner = tokens_of(access).count(), access.actor.kind == ActorKind.PARTNER
    if not by_partner:
        access.actor.require_session_in_reach()
    access.require_unexpired()
    require_feature(access, Section.SCIM)
    if existing >= MAX_TOKENS:
        raise Conflict("too_many_tokens", f"A bench has at most {MAX_TOKENS} SCIM tokens. Revoke one first.")
    secret = PREFIX + secrets.token_hex(24)
    token = ScimToken.objects.create(
        tenant_id=access.tenant_id,
        name=clean_line(name, field="name", required=False) or "SCIM",
        digest=digest_of(secret),
        hint=f"{PREFIX}…{secret[-4:]}",
        maker=_ownership(access),
        issuer_id=access.actor.token_id if by_partner else None,
    )
    _mark_groups(access.tenant_id, Manager.SCIM)
    audit.record(access, "scim_token.created", token)
    return NewScimToken(token, secret)


@transaction.atomic
def revoke_token(access: Access, token_id: str) -> None:
    access = enter_locked(access)
    token = found(tokens_of(access).filter(id=token_id).first())
    audit.record(access, "scim_token.revoked", token)
    token.delete()
    if not tokens_of(access).exists():
        _mark_groups(access.tenant_id, "")


def _mark_groups(tenant_id: str, manager: str) -> None:
    """An owner who turns SCIM off gets its groups to change by hand."""
    pushed = ScimGroup.objects.filter(group__tenant_id=tenant_id)
    Group.objects.filter(id__in=pushed.values("group_id")).update(managed_by=manager)
