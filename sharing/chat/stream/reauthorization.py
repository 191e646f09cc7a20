"""Asks again whether the holder of an open stream may still read it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth import SESSION_KEY, get_user
from django.http import HttpRequest
from django.utils import timezone

from sharing.gate import Caller, Conversation, caller_of, conversation_as, facts_of_rooms
from tenancy.authz.credentials import Credential, session_credential
from tenancy.authz.gate import facts_of_many
from tenancy.db.sql import as_array, fetch_prepared
from tenancy.errors import Refusal
from tenancy.models import User

STAMP_SECONDS = 60

_SESSIONS = """
SELECT session_key, session_data FROM django_session WHERE session_key = ANY(%s) AND expire_date > %s
UNION ALL SELECT id, password FROM tenancy_user WHERE id = ANY(%s)"""


class Pass(NamedTuple):
    """What a stream was opened with."""

    credential: Credential
    # None for a token.
    session_key: str | None
    caller: Caller

    @property
    def room_id(self) -> str:
        return self.caller.room


def pass_of(request: HttpRequest, conversation: Conversation) -> Pass:
    caller = caller_of(conversation.access, conversation.id)
    return Pass(conversation.access.actor.credential, None if caller.digest else request.session.session_key, caller)


def _present_credential(held: Pass) -> Credential:
    if held.caller.digest:
        return held.credential
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(held.session_key)
    if SESSION_KEY not in request.session:
        # Only a bench's provider can have signed them in.
        return session_credential(request, User(id=held.caller.person))
    user = get_user(request)
    return session_credential(request, user if user.pk == held.caller.person else None)


def reopen(held: Pass) -> Conversation | None:
    """Goes through both gates, as a new request would."""
    try:
        return conversation_as(_present_credential(held), held.caller.acting, held.room_id)
    except Refusal:
        return None


def _sessions(passes: Sequence[Pass]) -> dict[str | None, str]:
    """By key, each session's data, and by id, each password that it was signed with."""
    keys, people = {held.session_key or "" for held in passes}, {held.caller.person for held in passes}
    return dict(fetch_prepared(_SESSIONS, [as_array(keys), timezone.now(), as_array(people)]))


def stamps(passes: Sequence[Pass]) -> list[int]:
    """For each pass, a number that changes whenever a row that the gates read for it does, and once a minute anyway."""
    rooms = facts_of_rooms([held.caller for held in passes])
    owners = [room.owner_id if room and room.also_of_owner else None for room in rooms]
    tenants = [list(filter(None, [held.caller.acting, owner])) for held, owner in zip(passes, owners, strict=True)]
    visits = list({(held.credential, id_) for held, ids in zip(passes, tenants, strict=True) for id_ in ids})
    facts = dict(zip(visits, facts_of_many(visits, only_grant_ids=True), strict=True))
    sessions, now = _sessions(passes) if any(held.session_key for held in passes) else {}, int(time.monotonic())
    return [
        hash(
            (
                room and (room.path, room.owner_id),
                *(facts[held.credential, id_] for id_ in ids),
                held.session_key and (sessions.get(held.session_key), sessions.get(held.caller.person)),
                # Each pass has its own second of the minute, so that they do not all fall due together.
                (now + hash(held)) // STAMP_SECONDS,
            )
        )
        for held, room, ids in zip(passes, rooms, tenants, strict=True)
    ]


class Clearance(NamedTuple):
    """The gates' answer, and the stamp of the facts that they gave it on."""

    stamp: int | None
    in_owning_bench: bool


@dataclass(eq=False, slots=True)
class Holder:
    held: Pass
    clearance: Clearance | None = field(default=None, kw_only=True)


def check(holders: Sequence[Holder]) -> list[Clearance | None]:
    """Each holder's access as of now, or None. The stamps are read together, and the gates judge those that changed.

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
