"""The gate: turns a credential and a tenant into an `Actor` and an `Access`, in one statement.

Nothing here outlives a request, so an answer reflects every change committed before it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import reduce
from operator import or_
from typing import Any

from tenancy.authz import statements
from tenancy.authz.access import Access
from tenancy.authz.actors import COMMAND_LINE, Actor, ActorKind
from tenancy.authz.credentials import Credential, CredentialKind
from tenancy.authz.evaluator import Permissions
from tenancy.authz.requirements import (
    SignInRequired,
    has_passed_own_factor,
    stands_on_a_dropped_connection,
    unmet_as_operator,
    unmet_in_tenant,
)
from tenancy.authz.rules import Tiers, parse_rules
from tenancy.authz.statements import EXPIRED, IN_REACH, MAX_GRANTS_ON_LOOP, MAX_GRANTS_READ, REQUIRES_MFA, Asked, Facts
from tenancy.authz.token_use import note_use
from tenancy.db.locks import lock_tenants
from tenancy.db.lookups import NeedsThread, on_event_loop
from tenancy.db.sql import fetch_for_rows
from tenancy.errors import NotFound, TooCostly, Unauthenticated, found
from tenancy.models import Kind, Role, TokenKind

BENCHES = (Kind.BENCH,)
# Any other reads conversations only if it is a token that was made to.
_IN_PERSON = frozenset({CredentialKind.SESSION, CredentialKind.USER})
# A credential, and the id or slug of a tenant.
Visit = tuple[Credential, str]
# A member's own, their groups' and their role's, each as the texts in which they arrived.
Grants = tuple[tuple[str, ...], ...]


def _asked(credential: Credential, tenant: str | None) -> Asked:
    realm = credential.sign_in.sso.realm if credential.sign_in.sso else None
    match credential.kind:
        case CredentialKind.TOKEN:
            return Asked(credential.key, None, None, tenant, credential.reach)
        case CredentialKind.SESSION | CredentialKind.USER | CredentialKind.VIEW_AS:
            return Asked(None, credential.key, None, tenant, credential.reach, None, realm)
        case CredentialKind.AGENT:
            return Asked(None, None, credential.key, tenant, credential.reach)
        case CredentialKind.APP:
            return Asked(tenant=tenant, reach=credential.reach, app_sign_in=credential.key, sso_realm=realm)
    return Asked(tenant=tenant)


def _actor(credential: Credential, facts: Facts) -> Actor | None:
    token_id, label = facts.token_id, facts.token_name or ""
    if credential.kind == CredentialKind.COMMAND_LINE:
        return COMMAND_LINE
    if credential.kind == CredentialKind.APP:
        token_id = credential.key
    if facts.token_reach:
        credential = credential._replace(reach=facts.token_reach)
    if stands_on_a_dropped_connection(credential, facts):
        return None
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
            conversations=credential.kind in _IN_PERSON or bool(facts.conversations),
            has_mfa=has_passed_own_factor(credential, facts),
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
    return facts.issuer_id is None and not credential.confined


def _parsed(grants: Grants) -> Tiers:
    tiers = tuple(tuple(map(parse_rules, texts)) for texts in grants)
    if any(len(rule_set.rules) > MAX_GRANTS_READ for tier in tiers for rule_set in tier):
        raise TooCostly(f"These groups hold over {MAX_GRANTS_READ:,} grants together. An owner must reduce them.")
    return tiers


def _access(actor: Actor, facts: Facts, grants: Grants, kinds: Collection[str]) -> Access | None:
    own_tenant_token = actor.kind == ActorKind.TENANT and facts.token_tenant_id == facts.tenant_id
    if not (
        facts.tenant_id and facts.tenant_kind in kinds and (facts.principal_id or actor.operator or own_tenant_token)
    ):
        return None
    flags, unmet = 0, None
    if facts.chain:
        links = facts.links
        flags = reduce(or_, (link.flags for link in links))
        unmet = unmet_in_tenant(actor.credential, facts, links, operator=actor.operator)
    if actor.credential.reach is not None and not flags & IN_REACH:
        return None
    if actor.credential.only_bench not in (None, facts.tenant_id):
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
        Permissions(role, () if role == Role.OWNER else _parsed(grants)),
        expired=bool(flags & EXPIRED),
        requires_mfa=bool(flags & REQUIRES_MFA),
        unmet=actor.unmet_as_operator or unmet,
    )


def _read_row(row: Sequence[Any]) -> tuple[Facts, Grants]:
    """A row of a statement that ends with one caller's grants."""
    return Facts(*row[:-3]), tuple((text,) if text else () for text in row[-3:])


def _facts_of(credential: Credential, tenant: str | None) -> tuple[Facts, Grants]:
    asked = _asked(credential, tenant)
    if tenant is None:
        return Facts(*statements.caller().fetch(asked)), ()
    if not on_event_loop():
        return _read_row(statements.caller_in_tenant(MAX_GRANTS_READ).fetch(asked))
    row = statements.caller_in_tenant(MAX_GRANTS_ON_LOOP).fetch(asked)
    if any(lines and lines.count("\n") >= MAX_GRANTS_ON_LOOP for lines in row[-3:]):
        raise NeedsThread
    return _read_row(row)


def facts_of_many(visits: Sequence[Visit], *, only_grant_ids: bool = False) -> list[tuple[Facts, Grants]]:
    sql = statements.callers_in_tenants(only_grant_ids=only_grant_ids)
    rows = fetch_for_rows(sql, [_asked(*visit) for visit in visits])
    lines = rows[0][-1].split("\n") if rows and rows[0][-1] else []
    if len(lines) > MAX_GRANTS_READ and not only_grant_ids:
        raise TooCostly(f"These people hold over {MAX_GRANTS_READ:,} grants. Ask about fewer of them at once.")
    by_subject = defaultdict(list)
    for line in lines:
        subject, _, grant = line.partition(" ")
        by_subject[subject].append(grant)
    texts = {subject: "\n".join(grants) for subject, grants in by_subject.items()}
    many = []
    for _, *columns, group_ids, _ in rows:
        facts = Facts(*columns)
        tiers = [facts.principal_id], (group_ids or "").split(), [f"{facts.tenant_id}{facts.role}"]
        many.append((facts, tuple(tuple(texts[subject] for subject in tier if subject in texts) for tier in tiers)))
    return many


def admit(
    credential: Credential, facts: Facts, grants: Grants, kinds: Collection[str] = BENCHES
) -> tuple[Actor, Access | None]:
    """The caller, and their access: None if the tenant is missing or hidden from them."""
    actor = _actor(credential, facts)
    if actor is None:
        raise Unauthenticated
    if facts.token_id:
        note_use(facts.token_id)
    access = _access(actor, facts, grants, kinds)
    if access and access.unmet:
        raise SignInRequired(access.unmet, None if actor.unmet_as_operator else access.tenant_name, access.tenant_id)
    if actor.unmet_as_operator:
        actor.operator = False
    return actor, access


def look_up(
    credential: Credential, tenant: str | None = None, *, kinds: Collection[str] = BENCHES
) -> tuple[Actor, Access | None]:
    """Admits a caller to the tenant with this id or slug, or only identifies them."""
    return admit(credential, *_facts_of(credential, tenant), kinds)


def ask_about(visits: Sequence[Visit], *, kinds: Collection[str] = BENCHES) -> list[Access | None]:
    """The access that each would have, with no refusal raised. Whoever acts on one must heed its `unmet`."""
    many = [_facts_of(*visits[0])] if len(visits) == 1 else facts_of_many(visits)
    return [
        _access(actor, facts, grants, kinds) if (actor := _actor(credential, facts)) else None
        for (credential, _), (facts, grants) in zip(visits, many, strict=True)
    ]


def identify(credential: Credential) -> Actor:
    return look_up(credential)[0]


def access_to(actor: Actor, tenant: str) -> Access | None:
    return look_up(actor.credential, tenant)[1]


def enter(actor: Actor, tenant: str) -> Access:
    """The actor's present access to a bench, by its id or slug."""
    return found(access_to(actor, tenant))


def enter_locked(access: Access, *other_tenant_ids: str) -> Access:
    """Locks the tenant and asks again, since the actor may have lost a right while waiting."""
    access.actor.require_acting()
    lock_tenants(access.tenant_id, *other_tenant_ids)
    try:
        return enter(access.actor, access.tenant_id)
    except Unauthenticated:
        raise NotFound from None
