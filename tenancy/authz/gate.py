"""The tenant gate: one statement finds the caller, their membership, their grants and the state of the ancestors.

Nothing here outlives a request, so an answer reflects every change committed before it.
"""

from collections.abc import Collection
from functools import lru_cache

from django.utils import timezone

from tenancy.authz.access import Access
from tenancy.authz.actors import COMMAND_LINE, Actor, Credential, MfaRequired
from tenancy.authz.evaluator import Rule, RuleSet
from tenancy.db.locks import lock_tenants
from tenancy.db.sql import as_array, fetch_prepared
from tenancy.errors import NotFound, Unauthenticated, found

_BY_TOKEN = """
SELECT id, kind, name, user_id, agent_id, tenant_id, issuer_id, conversations FROM tenancy_token
WHERE digest = %(key)s AND (expires_at IS NULL OR expires_at > %(now)s)"""

_BY_ID = """
SELECT CAST(NULL AS text), CAST(%(source)s AS text), '', CAST(%(key)s AS text), CAST(%(key)s AS text),
    CAST(NULL AS text), CAST(NULL AS text), TRUE"""

IS_OPERATOR = """EXISTS (
    SELECT 1 FROM tenancy_membership o WHERE o.user_id = {user} AND o.role = 'owner' AND o.status = 'active'
    AND o.tenant_id = (SELECT id FROM tenancy_tenant WHERE parent_id IS NULL AND kind = 'bench'))"""

# Not EXISTS: asked about many people at once, PostgreSQL would answer that by hashing every factor on the hub.
HAS_MFA = """COALESCE((
    SELECT TRUE FROM mfa_authenticator f WHERE f.user_id = {user} AND f.type <> 'recovery_codes' LIMIT 1), FALSE)"""
OPERATORS_NEED_MFA = """(EXISTS (SELECT 1 FROM tenancy_hub WHERE operators_need_mfa)
    OR EXISTS (SELECT 1 FROM tenancy_tenant WHERE parent_id IS NULL AND kind = 'bench' AND requires_mfa))"""

# What holds for tenant `t` because of it or an ancestor, as the sum of these flags, so that one walk finds both.
_EXPIRED, _REQUIRES_MFA = 1, 2
_FLAGS = f"""CASE WHEN {{0}}.expires_at <= %(now)s THEN {_EXPIRED} ELSE 0 END
    + CASE WHEN {{0}}.requires_mfa THEN {_REQUIRES_MFA} ELSE 0 END"""
# Subqueries rather than a join, for which PostgreSQL would scan the whole table at each level.
_INHERITED = f"""(
    WITH RECURSIVE chain(above, flags) AS (
        SELECT t.parent_id, {_FLAGS.format("t")}
        UNION ALL
        SELECT (SELECT a.parent_id FROM tenancy_tenant a WHERE a.id = above),
            (SELECT {_FLAGS.format("a")} FROM tenancy_tenant a WHERE a.id = above)
        FROM chain WHERE above IS NOT NULL)
    SELECT max(flags & {_EXPIRED}) + max(flags & {_REQUIRES_MFA}) FROM chain)"""

# Grants arrive as one text, a line each; neither a tab nor a line break can be stored in a pattern.
_GRANTS = """(
    SELECT string_agg(g.id || '\t' || g.effect || '\t' || g.action || '\t' || g.resource, '\n')
    FROM tenancy_grant g WHERE {subject} AND (g.expires_at IS NULL OR g.expires_at > %(now)s))"""
_ROLE_GRANTS = _GRANTS.format(subject="g.tenant_id = m.tenant_id AND g.role = m.role")
_OWN_GRANTS = _GRANTS.format(subject="g.principal_id = m.id")

_CALLER = "caller(token_id, kind, name, user_id, agent_id, tenant_id, issuer_id, conversations) AS ({caller})"
_CALLER_COLUMNS = f"""c.token_id, c.kind, c.name, u.id, u.email, c.agent_id, c.tenant_id, c.conversations,
    c.issuer_id, {IS_OPERATOR.format(user="u.id")}, {HAS_MFA.format(user="u.id")}, {OPERATORS_NEED_MFA}"""

_IDENTIFY = f"WITH {_CALLER} SELECT {_CALLER_COLUMNS} FROM caller c LEFT JOIN tenancy_user u ON u.id = c.user_id"

_ENTER = f"""
WITH {_CALLER}
SELECT {_CALLER_COLUMNS}, t.id, t.name, t.kind, t.parent_id, m.id, m.role, m.agent_name, {_ROLE_GRANTS}, {_OWN_GRANTS},
    {_INHERITED}
FROM caller c
LEFT JOIN tenancy_user u ON u.id = c.user_id
LEFT JOIN tenancy_tenant t ON t.{{column}} = %(tenant)s
LEFT JOIN tenancy_membership m ON m.tenant_id = t.id AND m.status = 'active' AND m.id = COALESCE(
    (SELECT id FROM tenancy_membership WHERE user_id = c.user_id AND tenant_id = t.id), c.agent_id)"""

# One row a member, then one a role, so that a role's grants are sent once however many people are asked about.
# People are looked up one by one, or a plan made for an average bench might read all of the largest.
_STANDINGS = f"""
SELECT m.user_id, m.role, {IS_OPERATOR.format(user="m.user_id")}, {_OWN_GRANTS}, {HAS_MFA.format(user="m.user_id")},
    {OPERATORS_NEED_MFA}, (SELECT {_INHERITED} FROM tenancy_tenant t WHERE t.id = %(tenant)s)
FROM tenancy_membership m
WHERE m.status = 'active' AND m.id IN (
    SELECT (SELECT id FROM tenancy_membership WHERE user_id = value AND tenant_id = %(tenant)s)
    FROM unnest(CAST(%(users)s AS text[])) value)
UNION ALL
SELECT NULL, m.role, FALSE, {_ROLE_GRANTS}, FALSE, FALSE, 0
FROM (SELECT %(tenant)s AS tenant_id, 'admin' AS role UNION ALL SELECT %(tenant)s, 'member') m"""


@lru_cache
def _statement(source: str, column: str | None) -> str:
    caller = _BY_TOKEN if source == "token" else _BY_ID
    return _ENTER.format(caller=caller, column=column) if column else _IDENTIFY.format(caller=caller)


@lru_cache(maxsize=512)
def _parse(lines: str) -> RuleSet:
    # Keyed by the very text that this request read, so a hit cannot be stale.
    return RuleSet(Rule(*line.split("\t")) for line in lines.split("\n"))


def _rule_sets(*texts: str | None) -> tuple[RuleSet, ...]:
    return tuple(_parse(text) for text in texts if text)


def look_up(
    credential: Credential, tenant: str | None = None, *, kinds: Collection[str] = ("bench",)
) -> tuple[Actor, Access | None]:
    """The caller, and their access to the tenant with this id or slug: None if it is missing or hidden from them.

    Refuses a person who could enter but for a second factor.
    """
    actor, access = look_up_other(credential, tenant, kinds=kinds)
    if access is not None and access.lacks_mfa:
        if actor.operator_lacks_mfa:
            actor.require_operator()
        raise MfaRequired(f"{access.tenant_name} requires it.")
    if actor.operator_lacks_mfa:
        actor.operator = False
    return actor, access


def look_up_other(
    credential: Credential, tenant: str | None = None, *, kinds: Collection[str] = ("bench",)
) -> tuple[Actor, Access | None]:
    """Like `look_up`, about someone who is not the caller: what they would have once past `lacks_mfa`."""
    column = None if tenant is None else "id" if "_" in tenant else "slug"
    params = {"source": credential.source, "key": credential.key, "tenant": tenant, "now": timezone.now()}
    rows = fetch_prepared(_statement(credential.source, column), params)
    if not rows:
        raise Unauthenticated
    token_id, kind, token_name, user_id, email, agent_id, token_tenant_id, conversations, *rest = rows[0]
    issuer_id, owns_root, has_mfa, operators_need_mfa, *rest = rest
    operator = owns_root and issuer_id is None

    if kind == "system":
        actor = COMMAND_LINE
    elif kind == "user":
        if user_id is None:
            raise Unauthenticated
        actor = Actor(credential, kind, user_id, email, bool(operator), token_id, bool(conversations), bool(has_mfa))
        actor.operator_lacks_mfa = bool(operator and operators_need_mfa and not has_mfa)
    elif kind == "agent":
        actor = Actor(credential, kind, agent_id, token_name, False, token_id, True)
    else:
        actor = Actor(credential, kind, token_id, token_name, kind == "partner", token_id)
    if not rest:
        return actor, None

    tenant_id, name, tenant_kind, parent_id, principal_id, role, agent_name, role_grants, own_grants, inherited = rest
    if actor.kind == "agent" and agent_name:
        actor.label = agent_name
    if issuer_id is not None and parent_id is None and role == "owner":
        # To own the root is to be an operator, and a token that a partner made carries no such power.
        role = "admin"
    admitted = principal_id or actor.operator or (kind == "tenant" and token_tenant_id == tenant_id)
    if tenant_kind not in kinds or not admitted:
        return actor, None
    grants = _rule_sets(role_grants, own_grants)
    expired, requires_mfa = bool(inherited & _EXPIRED), bool(inherited & _REQUIRES_MFA)
    return actor, Access(actor, tenant_id, name, parent_id, principal_id, role, grants, expired, requires_mfa)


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


def standings(tenant_id: str, user_ids: Collection[str]) -> dict[str, tuple[str | None, tuple[RuleSet, ...]]]:
    """The role and grants of those of these people who are active members. No role if they lack a second factor."""
    rows = fetch_prepared(_STANDINGS, {"tenant": tenant_id, "now": timezone.now(), "users": as_array(user_ids)})
    role_grants = {role: grants for user_id, role, _, grants, *_ in rows if user_id is None}
    return {
        user_id: (None, ())
        if not has_mfa and (inherited & _REQUIRES_MFA or (operator and operators_need_mfa))
        else ("owner" if operator else role, _rule_sets(role_grants.get(role), grants))
        for user_id, role, operator, grants, has_mfa, operators_need_mfa, inherited in rows
        if user_id is not None
    }
