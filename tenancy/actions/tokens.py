"""Makes, lists and revokes bearer tokens."""

import secrets
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from tenancy import audit, directory
from tenancy.actions.denies import require_same_denies
from tenancy.actions.group_members import require_may_act_as
from tenancy.actions.tenants import require_root
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.gate import enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.caps import Cap, require_under_cap
from tenancy.db.sql import among
from tenancy.errors import Conflict, Forbidden, Invalid, Unauthenticated, found
from tenancy.models import Membership, Status, Token, TokenKind, User
from tenancy.models.token import digest_of
from tenancy.text.cleaning import clean_expiry, clean_line

DELEGATED_LIFETIME = timedelta(days=1)
MAX_PERSONAL_TOKENS = 200


class NewToken(NamedTuple):
    token: Token
    secret: str


def issue(by: Access | Actor, kind: TokenKind, name: str, expires_at: datetime | None, **subject: Any) -> NewToken:
    """The caller has decided that `by` may, and holds a transaction."""
    actor = by.actor if isinstance(by, Access) else by
    if actor.kind != "partner":
        actor.require_session_in_reach()
    expires_at = clean_expiry(expires_at)
    issuer = None
    # An agent outlives its maker; the rest of what a partner token issues dies with it.
    if actor.kind == "partner" and kind != TokenKind.AGENT:
        issuer = Token.objects.select_for_update(no_key=True).filter(id=actor.token_id or "", paused=False).first()
        if issuer is None:
            raise Unauthenticated
        expires_at = min(filter(None, [expires_at, issuer.expires_at]), default=None)
    secret = f"wb{kind[0]}_{secrets.token_hex(24)}"
    token = Token.objects.create(
        kind=kind,
        name=clean_line(name, field="name"),
        digest=digest_of(secret),
        hint=f"{secret[:4]}…{secret[-4:]}",
        issuer=issuer,
        shown_to_id=actor.user_id,
        expires_at=expires_at,
        **subject,
    )
    audit.record(by, "token.created", token, after={"kind": kind, "userId": token.user_id, "expiresAt": expires_at})
    return NewToken(token, secret)


@transaction.atomic
def create_user_token(actor: Actor, user: User, *, name: str, expires_at: datetime | None = None) -> NewToken:
    if actor.user_id != user.id and actor.kind != "system":
        raise Forbidden("forbidden", "People make their own tokens.")
    reach, sso = actor.credential.reach, actor.credential.sign_in.sso
    # Counted apart for each reach, so that a bench's provider cannot use up the person's own.
    if live_tokens().filter(user=user, issuer=None, reach=reach).count() >= MAX_PERSONAL_TOKENS:
        raise Conflict("too_many_tokens", f"One person can have {MAX_PERSONAL_TOKENS} tokens. Revoke one first.")
    vouched = {"sso_realm": sso.realm, "sso_at": sso.at} if sso else {}
    return issue(actor, TokenKind.USER, name, expires_at, user=user, conversations=True, reach=reach, **vouched)


@transaction.atomic
def create_delegated_token(
    actor: Actor, user_id: str, *, name: str, expires_at: datetime | None = None, conversations: bool = False
) -> NewToken:
    """A user token for a partner's backend to act for that person."""
    actor.require_partner()
    require_root(actor)
    user = found(User.objects.known().filter(id=user_id).first())
    expires_at = expires_at or timezone.now() + DELEGATED_LIFETIME
    return issue(actor, TokenKind.USER, name, expires_at, user=user, conversations=conversations)


@transaction.atomic
def create_partner_token(actor: Actor, *, name: str, expires_at: datetime | None = None) -> NewToken:
    actor.require_operator()
    actor.require_session()
    return issue(actor, TokenKind.PARTNER, name, expires_at)


@transaction.atomic
def create_agent_token(access: Access, agent: Membership, *, name: str, expires_at: datetime | None = None) -> NewToken:
    access = enter_locked(access)
    access.require_change("tokens")
    agent = directory.member(access, agent.id)
    if agent.user_id is not None:
        raise Invalid("not_an_agent", "That member is a person. People make their own tokens.", field="principalId")
    access.require_rank(agent.role)
    require_same_denies(access, agent)
    require_may_act_as(access, agent)
    if agent.status != Status.ACTIVE:
        raise Conflict("member_inactive", f"That agent is {agent.status}.", field="principalId")
    require_feature(access, Section.TOKENS)
    require_under_cap(access.tenant_id, Cap.TOKENS)
    return issue(access, TokenKind.AGENT, name, expires_at, agent=agent, tenant_id=access.tenant_id)


def live_tokens() -> QuerySet[Token]:
    return Token.objects.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


def own_tokens(actor: Actor) -> QuerySet[Token]:
    own, reach = live_tokens().filter(user=actor.person()), actor.credential.reach
    return own if reach is None else own.filter(reach=reach)


def partner_tokens(actor: Actor) -> QuerySet[Token]:
    actor.require_operator()
    return live_tokens().filter(kind=TokenKind.PARTNER)


def bench_tokens(access: Access) -> QuerySet[Token]:
    access.require_see("tokens")
    return live_tokens().filter(tenant_id=access.tenant_id).select_related("agent")


def revoke_all(by: Access | Actor, tokens: QuerySet[Token]) -> None:
    """The caller has decided that `by` may, and holds a transaction."""
    revoked = list(tokens.order_by("id").select_for_update(of=["self"]))
    log_id = by.tenant_id if isinstance(by, Access) else None
    changes = [audit.Change(token.tenant_id or log_id, token, {"kind": token.kind}) for token in revoked]
    audit.record_changes(by, "token.revoked", changes)
    Token.objects.filter(id__in=among(token.id for token in revoked)).delete()


def set_paused(tokens: QuerySet[Token], paused: bool) -> None:
    """Along with the tokens that they issued."""
    if tokens.exclude(paused=paused).update(paused=paused):
        Token.objects.filter(issuer__in=tokens).update(paused=paused)


def _one(tokens: QuerySet[Token], token_id: str) -> QuerySet[Token]:
    found(tokens.filter(id=token_id).first())
    return tokens.filter(id=token_id)


@transaction.atomic
def revoke_own_token(actor: Actor, token_id: str) -> None:
    token = _one(own_tokens(actor), token_id)
    if token_id != actor.token_id:
        actor.require_session_in_reach()
    revoke_all(actor, token)


@transaction.atomic
def revoke_bench_token(access: Access, token_id: str) -> None:
    access.require_change("tokens", reducing=True)
    token = _one(bench_tokens(access), token_id)
    if agent := token.get().agent:
        access.require_rank(agent.role)
    revoke_all(access, token)
