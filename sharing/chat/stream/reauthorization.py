"""Asks again whether the holder of an open stream may still read it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest
from django.utils import timezone

from sharing.gate import PATH, ROOMS, Conversation, conversation_as
from sharing.sql import as_rows, lineage, rows_from, without_jit
from tenancy.authz.actors import Credential
from tenancy.authz.gate import HAS_MFA, IS_OPERATOR, OPERATORS_NEED_MFA
from tenancy.db.sql import fetch_prepared
from tenancy.errors import Refusal, found

STAMP_SECONDS = 60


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

_LACKS_MFA = f"""CASE
    WHEN {HAS_MFA.format(user="s.person")} THEN FALSE
    WHEN {OPERATORS_NEED_MFA} AND {IS_OPERATOR.format(user="s.person")} THEN TRUE
    ELSE (
        SELECT TRUE FROM ({lineage("s.tenant_id")}) l
        WHERE (SELECT requires_mfa FROM tenancy_tenant WHERE id = l.id) LIMIT 1) END"""

_STAMPS = f"""
WITH s(digest, session_key, person, principal_id, tenant_id, room_id, place) AS ({{passes}})
SELECT s.place,
    CASE WHEN s.digest IS NULL THEN (
        SELECT session_data || (SELECT password FROM tenancy_user WHERE id = s.person) FROM django_session
        WHERE session_key = s.session_key AND expire_date > %(now)s)
    ELSE (SELECT id FROM tenancy_token WHERE digest = s.digest AND (expires_at IS NULL OR expires_at > %(now)s)) END,
    (SELECT m.role || m.status || {_GRANT_IDS.format(subject="g.tenant_id = m.tenant_id AND g.role = m.role")}
        || {_GRANT_IDS.format(subject="g.principal_id = m.id")} FROM tenancy_membership m WHERE m.id = s.principal_id),
    (SELECT {PATH.format(acting="s.tenant_id", person="s.person", principal="s.principal_id", digest="s.digest")}
        FROM {ROOMS} WHERE r.id = s.room_id),
    {_LACKS_MFA}
FROM s"""


def stamps(passes: Sequence[Pass]) -> list[int]:
    """For each pass, a number that changes when anything that `reopen` depends on does, and once a minute anyway."""
    if not passes:
        return []
    params: dict[str, Any] = {
        "passes": as_rows((*held, str(place)) for place, held in enumerate(passes)),
        "now": timezone.now(),
    }
    with without_jit():
        rows = fetch_prepared(_STAMPS.format(passes=rows_from("%(passes)s", 7)), params)
    facts, now = {int(row[0]): row[1:] for row in rows}, int(time.monotonic())
    # Each pass has its own second of the minute, so that they do not all fall due together.
    return [hash((facts[place], (now + hash(held)) // STAMP_SECONDS)) for place, held in enumerate(passes)]


class Clearance(NamedTuple):
    """The gates' answer, and the stamp of the facts that they gave it on."""

    stamp: int | None
    in_owning_bench: bool


@dataclass(eq=False, slots=True)
class Holder:
    held: Pass
    clearance: Clearance | None = field(default=None, kw_only=True)


def check(holders: Sequence[Holder]) -> list[Clearance | None]:
    """Each holder's access as of now, or None. One statement reads every stamp, and the gates judge those that changed.

    Asking the gates about each would take two statements a stream, for every event and for every sweep.
    """
    before = dict(zip(holders, stamps([holder.held for holder in holders]), strict=True))
    answers = {holder: holder.clearance for holder in holders}
    changed = [holder for holder, known in answers.items() if known is None or known.stamp != before[holder]]
    opened = {held: reopen(held) for held in {holder.held for holder in changed}}
    for holder, after in zip(changed, stamps([holder.held for holder in changed]), strict=True):
        conversation = opened[holder.held]
        # If the facts moved while the gates were looking, nobody knows which of them they saw.
        stamp = after if after == before[holder] else None
        answers[holder] = holder.clearance = Clearance(stamp, conversation.owned) if conversation else None
    return list(answers.values())
