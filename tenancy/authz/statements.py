"""The gate's SQL: one statement finds callers, their memberships, their grants and the state of the ancestors.

It is written once, for a row `a` that says who asks about which tenant, and serves one such row or many.
"""

from functools import cache
from typing import NamedTuple

from tenancy.db.lookups import Lookup
from tenancy.db.sql import for_each_row, on_postgresql

# What a tenant or an ancestor says, as a sum of these flags, so that one walk finds them all.
EXPIRED, REQUIRES_MFA, IN_REACH, REQUIRES_SSO, COUNTS_PROVIDER_MFA = 1, 2, 4, 8, 16
# Read only where one of the last two holds: the person's address is or was at its domains, and they own it.
AT_ITS_DOMAIN, OWNED = 32, 64
# Above the flags, the same number holds the tenant's `sso_session_hours`.
_HOURS = 128
# The most that one statement reads: through one member's groups, or for all of many callers.
MAX_GRANTS_READ = 15_000
# Of each tier, on the event loop, where one caller's reading and parsing delays all the others.
MAX_GRANTS_ON_LOOP = 300


class Asked(NamedTuple):
    """The row `a`. `digest`, `user_id`, `agent_id` or `app_sign_in` names the caller."""

    digest: str | None = None
    user_id: str | None = None
    agent_id: str | None = None
    tenant: str | None = None
    reach: str | None = None
    app_sign_in: str | None = None
    sso_realm: str | None = None


class Link(NamedTuple):
    """The tenant or an ancestor, if it has any flag."""

    tenant_id: str
    flags: int
    sso_session_hours: int


class Facts(NamedTuple):
    """What is known of a caller. Asked with no tenant, it ends before `tenant_id`."""

    token_id: str | None
    token_kind: str | None
    token_name: str | None
    token_tenant_id: str | None
    issuer_id: str | None
    conversations: bool | None
    user_id: str | None
    email: str | None
    agent_id: str | None
    owns_root: bool
    has_mfa: bool
    operators_need_mfa: bool
    token_reach: str | None
    token_sso_at: int | None
    # The bench whose provider vouches for the caller, while that connection is active.
    sso_tenant_id: str | None
    tenant_id: str | None = None
    tenant_name: str = ""
    tenant_kind: str | None = None
    parent_id: str | None = None
    principal_id: str | None = None
    role: str | None = None
    agent_name: str | None = None
    chain: str | None = None

    @property
    def links(self) -> list[Link]:
        pairs = (link.split() for link in self.chain.split(",")) if self.chain else ()
        return [Link(tenant_id, int(number) % _HOURS, int(number) // _HOURS) for tenant_id, number in pairs]


_ROOT = "FROM tenancy_tenant WHERE parent_id IS NULL AND kind = 'bench'"

# `has_mfa` is no EXISTS: asked about many people, PostgreSQL would answer that by hashing every factor on the hub.
_CALLER_COLUMNS = f"""
    k.id AS token_id, k.kind AS token_kind, k.name AS token_name, k.tenant_id AS token_tenant_id, k.issuer_id,
    k.conversations, u.id AS user_id, u.email, COALESCE(k.agent_id, a.agent_id) AS agent_id,
    EXISTS (SELECT 1 FROM tenancy_membership o WHERE o.user_id = u.id AND o.role = 'owner' AND o.status = 'active'
        AND o.tenant_id = (SELECT id {_ROOT})) AS owns_root,
    COALESCE((SELECT TRUE FROM mfa_authenticator WHERE user_id = u.id AND type <> 'recovery_codes' LIMIT 1), FALSE)
        AS has_mfa,
    (EXISTS (SELECT 1 FROM tenancy_hub WHERE operators_need_mfa) OR EXISTS (SELECT 1 {_ROOT} AND requires_mfa))
        AS operators_need_mfa,
    k.reach AS token_reach, k.sso_at AS token_sso_at, c.tenant_id AS sso_tenant_id"""
_CALLER_JOINS = """
LEFT JOIN tenancy_token k ON k.digest = a.digest AND NOT k.paused AND (k.expires_at IS NULL OR k.expires_at > %(now)s)
LEFT JOIN tenancy_user u ON NOT u.disabled AND u.id = COALESCE(k.user_id, a.user_id, (
    SELECT user_id FROM tenancy_membership
    WHERE id = (SELECT principal_id FROM oidc_appsignin WHERE id = a.app_sign_in) AND status = 'active'))
LEFT JOIN sso_connection c ON c.realm = COALESCE(k.sso_realm, a.sso_realm) AND c.state = 'active'
"""

_FLAGS = f"""CASE WHEN {{0}}.expires_at <= %(now)s THEN {EXPIRED} ELSE 0 END
    + CASE WHEN {{0}}.requires_mfa THEN {REQUIRES_MFA} ELSE 0 END
    + CASE WHEN {{0}}.id = COALESCE(k.reach, a.reach) THEN {IN_REACH} ELSE 0 END
    + CASE WHEN {{0}}.requires_sso THEN {REQUIRES_SSO} + COALESCE({{0}}.sso_session_hours, 0) * {_HOURS} ELSE 0 END
    + CASE WHEN {{0}}.counts_provider_mfa THEN {COUNTS_PROVIDER_MFA} ELSE 0 END"""
_PERSONS_FLAGS = f"""CASE WHEN flags & {REQUIRES_SSO + COUNTS_PROVIDER_MFA} = 0 THEN 0 ELSE
    COALESCE((SELECT {AT_ITS_DOMAIN} FROM sso_domain d WHERE d.tenant_id = chain.id AND d.verified AND (
        substr(u.email, length(u.email) - length(d.name)) = '@' || d.name
        OR (SELECT TRUE FROM sso_formeraddress WHERE domain_id = d.id AND user_id = u.id)) LIMIT 1), 0)
    + COALESCE((SELECT CASE WHEN role = 'owner' AND status = 'active' THEN {OWNED} END FROM tenancy_membership
        WHERE user_id = u.id AND tenant_id = chain.id), 0) END"""
# Subqueries rather than a join, for which PostgreSQL would scan the whole table at each level.
_CHAIN = f"""(
    WITH RECURSIVE chain(id, above, flags) AS (
        SELECT t.id, t.parent_id, {_FLAGS.format("t")}
        UNION ALL
        SELECT above, (SELECT p.parent_id FROM tenancy_tenant p WHERE p.id = above),
            (SELECT {_FLAGS.format("p")} FROM tenancy_tenant p WHERE p.id = above)
        FROM chain WHERE above IS NOT NULL)
    SELECT string_agg(id || ' ' || (flags + {_PERSONS_FLAGS}), ',') FROM chain WHERE flags <> 0)"""
_TENANT_COLUMNS = f"""
    t.id AS tenant_id, t.name AS tenant_name, t.kind AS tenant_kind, t.parent_id,
    m.id AS principal_id, m.role, m.agent_name, {_CHAIN} AS chain"""
# The membership is found by its id alone. Otherwise a plan for an average bench may read all of a large one.
_TENANT_JOINS = """
LEFT JOIN tenancy_tenant t ON t.id = COALESCE((SELECT id FROM tenancy_tenant WHERE slug = a.tenant), a.tenant)
LEFT JOIN tenancy_membership m ON COALESCE(m.tenant_id = t.id AND m.status = 'active', FALSE) AND m.id = COALESCE(
    (SELECT id FROM tenancy_membership WHERE user_id = u.id AND tenant_id = t.id), k.agent_id, a.agent_id)"""

# Grants arrive as text, a line each. Neither a tab nor a line break can be stored in a pattern.
_LINE = "g.id || '\t' || g.effect || '\t' || g.action || '\t' || g.resource"
_UNEXPIRED = "(g.expires_at IS NULL OR g.expires_at > %(now)s)"


class _Tier(NamedTuple):
    """Some of the grants that apply to members `f`."""

    # The columns of `f`, or of a row joined to it, that a grant `g` must share.
    columns: tuple[str, ...]
    join: str = ""


_GROUPS = _Tier(("group_id",), "JOIN tenancy_groupmember gm ON gm.principal_id = f.principal_id")
# Nearest to the member first.
_TIERS = (_Tier(("principal_id",)), _GROUPS, _Tier(("tenant_id", "role")))

# A person whom a bench removed or suspended is out of its rooms too, by whatever path they come.
BENCHES_CLOSED_TO = "SELECT tenant_id FROM tenancy_membership WHERE user_id = {user} AND status <> 'active'"


def _facts(asked: str, first_columns: str = "") -> str:
    return (
        f"SELECT {first_columns} {_CALLER_COLUMNS}, {_TENANT_COLUMNS} FROM ({asked}) a {_CALLER_JOINS} {_TENANT_JOINS}"
    )


def _joined(lines: str, most: int | None) -> str:
    """One text of the lines that a SELECT gives, with one line more than `most` if there are too many."""
    limit = "" if most is None else f"LIMIT {most + 1}"
    return f"(SELECT string_agg(line, '\n') FROM ({lines} {limit}) lines)"


def _subjects(tier: _Tier, members: str, distinct: str = "") -> str:
    return f"SELECT {distinct} {', '.join(tier.columns)} FROM {members} {tier.join}"


def _lines(tier: _Tier, subjects: str, line: str) -> str:
    grants = f"tenancy_grant g WHERE {' AND '.join(f'g.{name} = s.{name}' for name in tier.columns)} AND {_UNEXPIRED}"
    if on_postgresql():
        # OFFSET keeps the planner to a look-up for each subject, where it might scan every grant on the hub.
        return f"SELECT line FROM ({subjects}) s, LATERAL (SELECT {line} AS line FROM {grants} OFFSET 0) each"
    return f"SELECT {line} AS line FROM ({subjects}) s CROSS JOIN {grants}"


_THIS_MEMBER = "(SELECT one.principal_id, one.tenant_id, one.role) f"


def _with_grants(facts: str, most: int) -> str:
    grants = (_joined(_lines(tier, _subjects(tier, _THIS_MEMBER), _LINE), most) for tier in _TIERS)
    return f"SELECT one.*, {', '.join(grants)} FROM ({facts}) one"


@cache
def caller() -> Lookup:
    return Lookup(Asked._fields, lambda asked: f"SELECT {_CALLER_COLUMNS} FROM ({asked}) a {_CALLER_JOINS}")


@cache
def caller_in_tenant(most_grants: int) -> Lookup:
    """`Facts`, then the grants of the member, of their groups and of their role."""
    return Lookup(Asked._fields, lambda asked: _with_grants(_facts(asked), most_grants))


@cache
def callers_in_tenants(*, only_grant_ids: bool = False) -> str:
    """For rows of `Asked`: each one's place, `Facts` and group ids.

    The first row ends with the grants of them all, each once however many share it, and after its subject's columns.
    """
    facts = for_each_row(Asked._fields, lambda asked: _facts(asked, "a.place,"))
    line = "g.id" if only_grant_ids else _LINE
    lines = " UNION ALL ".join(
        _lines(
            tier, _subjects(tier, "facts f", "DISTINCT"), " || ".join([*(f"s.{c}" for c in tier.columns), "' '", line])
        )
        for tier in _TIERS
    )
    return f"""
    WITH facts AS MATERIALIZED ({facts})
    SELECT one.*, (SELECT string_agg(group_id, ' ') FROM ({_subjects(_GROUPS, _THIS_MEMBER)}) s),
        CASE WHEN one.place = 0 THEN {_joined(lines, None if only_grant_ids else MAX_GRANTS_READ)} END
    FROM facts one ORDER BY one.place"""
