"""The JSON shapes of tenancy's objects, shared by the API and by `--json`."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from tenancy import directory
from tenancy.authz.access import Access
from tenancy.authz.evaluator import Decision, Reason
from tenancy.authz.rules import Rule
from tenancy.db.rows import MemberRow, PrincipalRow, TenantRow
from tenancy.db.sql import among
from tenancy.models import AuditEvent, Grant, Group, Membership, Tenant, TenantModel, Token, User
from tenancy.text.icons import Icon, icon_for


class TenantData(TypedDict):
    id: str
    name: str
    slug: str
    kind: str
    parentId: str | None
    icon: Icon
    createdAt: datetime


def tenant_data(tenant: Tenant | TenantRow) -> TenantData:
    return {
        "id": tenant.id,
        "name": tenant.name,
        "slug": tenant.slug,
        "kind": tenant.kind,
        "parentId": tenant.parent_id,
        "icon": icon_for(tenant.id, tenant.name, tenant.monogram, tenant.color),
        "createdAt": tenant.created_at,
    }


class PrincipalData(TypedDict):
    principalId: str
    tenantId: str
    tenantName: str
    tenantSlug: str
    tenantKind: str
    role: str
    icon: Icon


def principal_data(member: Membership | PrincipalRow) -> PrincipalData:
    row = member if isinstance(member, PrincipalRow) else PrincipalRow.of(member)
    return {
        "principalId": row.id,
        "tenantId": row.tenant_id,
        "tenantName": row.name,
        "tenantSlug": row.slug,
        "tenantKind": row.kind,
        "role": row.role,
        "icon": icon_for(row.tenant_id, row.name, row.monogram, row.color),
    }


class MembershipData(PrincipalData):
    id: str
    status: str


def membership_data(member: Membership) -> MembershipData:
    return {**principal_data(member), "id": member.id, "status": member.status}


class Origin(TypedDict):
    tenantId: str
    direct: bool


def origin(row: TenantModel, seen_from: str) -> Origin:
    return {"tenantId": row.tenant_id, "direct": row.tenant_id == seen_from}


class GroupName(TypedDict):
    id: str
    name: str


class GroupData(GroupName):
    description: str
    inherit: bool
    # "scim" if the bench's identity provider sets its name and members.
    managedBy: str | None
    origin: Origin
    createdAt: datetime


def group_data(group: Group, seen_from: str) -> GroupData:
    return {
        "id": group.id,
        "name": group.name,
        "description": group.description,
        "inherit": group.inherit,
        "managedBy": group.managed_by if group.is_managed_in(seen_from) else None,
        "origin": origin(group, seen_from),
        "createdAt": group.created_at,
    }


class MemberData(TypedDict):
    id: str
    kind: Literal["user", "agent"]
    userId: str | None
    name: str
    email: str | None
    role: str
    status: str
    groups: list[GroupName]
    createdAt: datetime


def member_presenter(access: Access) -> Callable[[Membership | MemberRow], MemberData]:
    address_of, groups_of = directory.address_reader(access), directory.groups_reader(access)
    return lambda member: {
        "id": member.id,
        "kind": "user" if member.user_id else "agent",
        "userId": member.user_id,
        "name": member.name,
        "email": address_of(member),
        "role": member.role,
        "status": member.status,
        "groups": [{"id": id_, "name": name} for id_, name in groups_of(member)],
        "createdAt": member.created_at,
    }


def member_data(access: Access, member: Membership) -> MemberData:
    return member_presenter(access)(member)


class UserData(TypedDict):
    id: str
    email: str
    name: str
    emailVerified: bool
    externalId: str | None
    disabled: bool


def user_data(user: User) -> UserData:
    return {
        "id": user.id,
        "email": user.email,
        "name": user.name,
        "emailVerified": user.email_verified,
        "externalId": user.external_id,
        "disabled": user.disabled,
    }


class TokenData(TypedDict):
    id: str
    kind: str
    name: str
    hint: str
    principalId: str | None
    issuedByPartner: bool
    paused: bool
    lastUsedAt: datetime | None
    expiresAt: datetime | None
    createdAt: datetime


class NewTokenData(TokenData):
    token: str


def token_data(token: Token) -> TokenData:
    return {
        "id": token.id,
        "kind": token.kind,
        "name": token.name,
        "hint": token.hint,
        "principalId": token.agent_id,
        "issuedByPartner": token.issuer_id is not None,
        "paused": token.paused,
        "lastUsedAt": token.last_used_at,
        "expiresAt": token.expires_at,
        "createdAt": token.created_at,
    }


def new_token_data(token: Token, secret: str) -> NewTokenData:
    return {**token_data(token), "token": secret}


class GrantData(TypedDict):
    id: str
    role: str | None
    principalId: str | None
    groupId: str | None
    resource: str
    action: str
    effect: str
    expiresAt: datetime | None
    createdAt: datetime


def grant_data(grant: Grant) -> GrantData:
    return {
        "id": grant.id,
        "role": grant.role or None,
        "principalId": grant.principal_id,
        "groupId": grant.group_id,
        "resource": grant.resource,
        "action": grant.action,
        "effect": grant.effect,
        "expiresAt": grant.expires_at,
        "createdAt": grant.created_at,
    }


class GrantSubject(TypedDict):
    kind: Literal["role", "group", "principal"]
    # A role's id is its name.
    id: str
    name: str


def grant_subject(access: Access, grant: Grant) -> GrantSubject:
    if grant.group:
        return {"kind": "group", "id": grant.group.id, "name": grant.group.name}
    if grant.principal:
        return {"kind": "principal", "id": grant.principal.id, "name": directory.member_label(access, grant.principal)}
    return {"kind": "role", "id": grant.role, "name": f"All {grant.role}s"}


class RuleData(TypedDict):
    id: str | None
    # Null for a built-in rule.
    subject: GrantSubject | None
    resource: str
    action: str
    effect: str


class DecisionData(TypedDict):
    allowed: bool
    reason: NotRequired[Reason]
    grant: NotRequired[RuleData | None]
    beaten: NotRequired[list[RuleData]]


def _rule_data(rule: Rule, subject: GrantSubject | None) -> RuleData:
    return {
        "id": rule.grant_id,
        "subject": subject,
        "resource": rule.resource.text,
        "action": rule.action.text,
        "effect": rule.effect,
    }


def explanations(access: Access, decisions: Sequence[Decision]) -> list[DecisionData]:
    # Stored grants stay hidden from those who may not list them.
    shown = [() if each.reason == "grant" and not access.can_see("grants") else each.rules for each in decisions]
    ids = {rule.grant_id for rules in shown for rule in rules if rule.grant_id}
    grants = Grant.objects.filter(id__in=among(ids)).select_related("group", "principal__user") if ids else ()
    subjects = {grant.id: grant_subject(access, grant) for grant in grants}
    described = ([_rule_data(rule, subjects.get(rule.grant_id or "")) for rule in rules] for rules in shown)
    return [
        {"allowed": each.allowed, "reason": each.reason, "grant": rules[0] if rules else None, "beaten": rules[1:]}
        for each, rules in zip(decisions, described, strict=True)
    ]


def explained(access: Access, decision: Decision) -> DecisionData:
    return explanations(access, [decision])[0]


class AuditVia(TypedDict):
    kind: Literal["partner"]
    id: str
    label: str


class AuditActor(TypedDict):
    kind: str
    id: str | None
    label: str
    asOperator: bool
    # The partner token that made the token with which they acted.
    via: AuditVia | None


class AuditTarget(TypedDict):
    type: str
    id: str
    label: str


class AuditEventData(TypedDict):
    id: str
    tenantId: str | None
    action: str
    actor: AuditActor
    target: AuditTarget
    before: dict[str, Any] | None
    after: dict[str, Any] | None
    source: Literal["hub", "product"]
    ip: str | None
    requestId: str | None
    createdAt: datetime


def audit_event_data(event: AuditEvent, *, to_operator: bool = False) -> AuditEventData:
    return {
        "id": event.id,
        "tenantId": event.tenant_id or None,
        "action": event.action,
        "actor": {
            "kind": event.actor_kind,
            "id": event.actor_id or None,
            "label": event.actor_label,
            "asOperator": event.as_operator,
            "via": {"kind": "partner", "id": event.via_id, "label": event.via_label} if event.via_id else None,
        },
        "target": {"type": event.target_type, "id": event.target_id, "label": event.target_label},
        "before": event.before,
        "after": event.after,
        "source": event.source,
        "ip": event.ip_shown(to_operator=to_operator),
        "requestId": event.request_id or None,
        "createdAt": event.created_at,
    }
