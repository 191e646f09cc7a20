"""The gate: turns a credential and a tenant into an `Actor` and an `Access`, in one statement.

Nothing here outlives a request, so an answer reflects every change committed before it.
"""

from collections.abc import Collection, Sequence

from django.utils import timezone

from tenancy.authz import statements
from tenancy.authz.access import Access
from tenancy.authz.actors import COMMAND_LINE, Actor, ActorKind
from tenancy.authz.credentials import Credential, CredentialKind
from tenancy.authz.evaluator import Permissions
from tenancy.authz.requirements import SignInRequired, unmet_as_operator, unmet_in_tenant
from tenancy.authz.rules import parse_rules
from tenancy.authz.statements import EXPIRED, IN_REACH, MAX_OWN_GRANTS, REQUIRES_MFA, Asked, Facts
from tenancy.db.locks import lock_tenants
from tenancy.db.sql import fetch_for_rows, fetch_prepared
from tenancy.errors import NotFound, TooCostly, Unauthenticated, found
from tenancy.models import Kind, Role, TokenKind

BENCHES = (Kind.BENCH,)
# A credential, and the id or slug of a tenant.
Visit = tuple[Credential, str]


def _asked(credential: Credential, tenant: str | None) -> Asked:
    match credential.kind:
        case CredentialKind.TOKEN:
            return Asked(credential.key, None, None, tenant, credential.reach)
        case CredentialKind.SESSION | CredentialKind.USER:
            return Asked(None, credential.key, None, tenant, credential.reach)
        case CredentialKind.AGENT:
            return Asked(None, None, credential.key, tenant, credential.reach)
    return Asked(tenant=tenant)


def _actor(credential: Credential, facts: Facts) -> Actor | None:
    token_id, label = facts.token_id, facts.token_name or ""
    if credential.kind == CredentialKind.COMMAND_LINE:
        return COMMAND_LINE
    if facts.user_id and facts.token_kind in (None, TokenKind.USER):
        operator = bool(facts.owns_root) and _carries_operators_power(credential, facts)
        return Actor(
            credential,
            ActorKind.USER,
            facts.user_id,
            facts.email or "",
            operator=operator,
            token_id=token_id,
            issuer_id=facts.issuer_id,
            conversations=token_id is None or bool(facts.conversations),
            has_mfa=bool(facts.has_mfa),
            unmet_as_operator=unmet_as_operator(facts) if operator else None,
        )
    if facts.agent_id:
        label = facts.agent_name or label
        return Actor(credential, ActorKind.AGENT, facts.agent_id, label, token_id=token_id, conversations=True)
    if token_id and facts.token_kind == TokenKind.PARTNER:
        return Actor(credential, ActorKind.PARTNER, token_id, label, operator=True, token_id=token_id)
    if token_id and facts.token_kind == TokenKind.TENANT:
        return Actor(credential, ActorKind.TENANT, token_id, label, token_id=token_id)
    return None


def _carries_operators_power(credential: Credential, facts: Facts) -> bool:
    return facts.issuer_id is None and credential.reach is None


def _access(actor: Actor, facts: Facts, kinds: Collection[str]) -> Access | None:
    own_tenant_token = actor.kind == ActorKind.TENANT and facts.token_tenant_id == facts.tenant_id
    if not (
        facts.tenant_id and facts.tenant_kind in kinds and (facts.principal_id or actor.operator or own_tenant_token)
    ):
        return None
    if actor.credential.reach is not None and not facts.inherited & IN_REACH:
        return None
    role = facts.role
    if role == Role.OWNER and facts.parent_id is None and not _carries_operators_power(actor.credential, facts):
        # To own the root is to be an operator.
        role = Role.ADMIN
    return Access(
        actor,
        facts.tenant_id,
        facts.tenant_name,
        facts.parent_id,
        facts.principal_id,
        Permissions(role, parse_rules(facts.own_grants), parse_rules(facts.role_grants)),
        expired=bool(facts.inherited & EXPIRED),
        requires_mfa=bool(facts.inherited & REQUIRES_MFA),
        unmet=actor.unmet_as_operator or unmet_in_tenant(facts),
    )


def _facts_of(credential: Credential, tenant: str | None) -> Facts:
    params = _asked(credential, tenant)._asdict()
    params["now"] = timezone.now()
    return Facts(*fetch_prepared(statements.CALLER if tenant is None else statements.CALLER_IN_TENANT, params)[0])


def facts_of_many(visits: Sequence[Visit], *, only_grant_ids: bool = False) -> list[Facts]:
    sql = statements.callers_in_tenants(only_grant_ids=only_grant_ids)
    rows = fetch_for_rows(sql, [_asked(*visit) for visit in visits])
    of_member: dict[str | None, str | None] = {}
    of_role: dict[tuple[str | None, str | None], str | None] = {}
    many = []
    for within_budget, _, *columns in rows:
        if not within_budget:
            raise TooCostly(f"These people hold over {MAX_OWN_GRANTS:,} grants. Ask about fewer of them at once.")
        facts = Facts(*columns)
        own_grants = of_member.setdefault(facts.principal_id, facts.own_grants)
        role_grants = of_role.setdefault((facts.tenant_id, facts.role), facts.role_grants)
        many.append(facts._replace(own_grants=own_grants, role_grants=role_grants))
    return many


def admit(credential: Credential, facts: Facts, kinds: Collection[str] = BENCHES) -> tuple[Actor, Access | None]:
    """The caller, and their access: None if the tenant is missing or hidden from them."""
    actor = _actor(credential, facts)
    if actor is None:
        raise Unauthenticated
    access = _access(actor, facts, kinds)
    if access and access.unmet:
        raise SignInRequired(access.unmet, None if actor.unmet_as_operator else access.tenant_name)
    if actor.unmet_as_operator:
        actor.operator = False
    return actor, access


def look_up(
    credential: Credential, tenant: str | None = None, *, kinds: Collection[str] = BENCHES
) -> tuple[Actor, Access | None]:
    """Admits a caller to the tenant with this id or slug, or only identifies them."""
    return admit(credential, _facts_of(credential, tenant), kinds)


def ask_about(visits: Sequence[Visit], *, kinds: Collection[str] = BENCHES) -> list[Access | None]:
    """The access that each would have, with no refusal raised. Whoever acts on one must heed its `unmet`."""
    many = [_facts_of(*visits[0])] if len(visits) == 1 else facts_of_many(visits)
    actors = (_actor(credential, facts) for (credential, _), facts in zip(visits, many, strict=True))
    return [_access(actor, facts, kinds) if actor else None for actor, facts in zip(actors, many, strict=True)]


def identify(credential: Credential) -> Actor:
    return look_up(credential)[0]


def access_to(actor: Actor, tenant: str) -> Access | None:
    return look_up(actor.credential, tenant)[1]


def enter(actor: Actor, tenant: str) -> Access:
    """The actor's present access to a bench, by its id or slug."""
    return found(access_to(actor, tenant))


def enter_locked(access: Access, *other_tenant_ids: str) -> Access:
    """Locks the tenant and asks again, since the actor may have lost a right while waiting."""
    lock_tenants(access.tenant_id, *other_tenant_ids)
    try:
        return enter(access.actor, access.tenant_id)
    except Unauthenticated:
        raise NotFound from None
