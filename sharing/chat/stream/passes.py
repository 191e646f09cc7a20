"""Asks again whether the holder of an open stream may still read it."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest
from django.utils import timezone

from sharing.gate import PATH, ROOMS, Conversation, conversation_as
from sharing.sql import as_rows, rows_from
from tenancy.actors import Credential
from tenancy.errors import Refusal, found
from tenancy.sql import fetch_prepared


class Pass(NamedTuple):
    """What a stream was opened with: a token's digest, or else a session."""

    digest: str | None
    session_key: str | None
    person: str
    principal_id: str | None
    tenant_id: str
    room_id: str


def pass_of(request: HttpRequest, conversation: Conversation) -> Pass:
    access = conversation.access
    source, key = access.actor.credential
    digest, session_key = (key, None) if source == "token" else (None, request.session.session_key)
    return Pass(digest, session_key, conversation.person, access.principal_id, access.tenant_id, conversation.id)


def _credential(held: Pass) -> Credential | None:
    if held.digest:
        return Credential("token", held.digest)
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(held.session_key)
    return Credential("user", held.person) if get_user(request).pk == held.person else None


def reopen(held: Pass) -> Conversation | None:
    """Goes through both gates, as a new request would."""
    try:
        return conversation_as(found(_credential(held)), held.tenant_id, held.room_id)
    except Refusal:
        return None


_GRANT_IDS = """COALESCE((SELECT string_agg(g.id, ' ') FROM tenancy_grant g
    WHERE {subject} AND (g.expires_at IS NULL OR g.expires_at > %(now)s)), '')"""

_STAMPS = f"""
WITH RECURSIVE s(digest, session_key, person, principal_id, tenant_id, room_id, place) AS ({{passes}}),
chain(id, parent_id, requires_mfa) AS (
    SELECT id, parent_id, requires_mfa FROM tenancy_tenant WHERE id IN (SELECT tenant_id FROM s)
    UNION ALL
    SELECT chain.id, a.parent_id, a.requires_mfa FROM tenancy_tenant a JOIN chain ON a.id = chain.parent_id),
mfa_tenants(id) AS (SELECT id FROM chain WHERE requires_mfa),
mfa_operators(id) AS (
    SELECT user_id FROM tenancy_membership WHERE role = 'owner' AND status = 'active'
    AND tenant_id = (SELECT id FROM tenancy_tenant WHERE parent_id IS NULL AND kind = 'bench')
    AND EXISTS (SELECT 1 FROM tenancy_hub WHERE operators_need_mfa))
SELECT s.place,
    CASE WHEN s.digest IS NULL THEN (
        SELECT session_data || (SELECT password FROM tenancy_user WHERE id = s.person) FROM django_session
        WHERE session_key = s.session_key AND expire_date > %(now)s)
    ELSE (SELECT id FROM tenancy_token WHERE digest = s.digest AND (expires_at IS NULL OR expires_at > %(now)s)) END,
    (SELECT m.role || m.status || {_GRANT_IDS.format(subject="g.tenant_id = m.tenant_id AND g.role = m.role")}
        || {_GRANT_IDS.format(subject="g.principal_id = m.id")} FROM tenancy_membership m WHERE m.id = s.principal_id),
    (SELECT {PATH.format(acting="s.tenant_id", person="s.person", principal="s.principal_id")}
        FROM {ROOMS} WHERE r.id = s.room_id),
    CASE WHEN (SELECT TRUE FROM mfa_authenticator WHERE user_id = s.person AND type <> 'recovery_codes' LIMIT 1)
    THEN NULL ELSE s.tenant_id IN (SELECT id FROM mfa_tenants) OR s.person IN (SELECT id FROM mfa_operators) END
FROM s"""


def stamps(passes: Sequence[Pass]) -> list[int]:
    """For each pass, a number that changes when anything that `reopen` reads does.

    It decides nothing. It finds, in one statement, the few of thousands of quiet streams that are worth asking about.
    """
    params: dict[str, Any] = {
        "passes": as_rows((*held, str(place)) for place, held in enumerate(passes)),
        "now": timezone.now(),
    }
    rows = fetch_prepared(_STAMPS.format(passes=rows_from("%(passes)s", 7)), params)
    by_place = {int(row[0]): hash(row[1:]) for row in rows}
    return [by_place[place] for place in range(len(passes))]
