"""Whose share of the threads a call uses.

The gate is asked once, and its answer is remembered for a few minutes. That decides only who waits: every call still
meets the gate itself, so a stale answer lets nobody in.
"""

import contextlib
import ipaddress
import time
from typing import NamedTuple

from accesspolicy.scim import tokens as scim
from tenancy.authz.actors import Actor
from tenancy.authz.credentials import Credential, bearer_credential, naming
from tenancy.authz.gate import look_up
from tenancy.authz.sessions import stored_credential
from tenancy.errors import Refusal
from tenancy.models import Token
from workbench.admission.calls import Call

REMEMBERED_SECONDS = 300
MAX_REMEMBERED = 20_000


class Caller(NamedTuple):
    # A person, however many tokens, sessions and agents they use; a partner in one bench; or else a network address.
    key: str
    # Set only if the gate admits them to it, so that nobody can use up a bench's share by naming it.
    bench_id: str | None = None
    actor_id: str | None = None
    token_id: str | None = None
    role: str | None = None


_remembered: dict[int, tuple[Caller, float]] = {}


def anonymous(call: Call) -> Caller:
    if ":" in call.address:
        with contextlib.suppress(ValueError):
            address = ipaddress.IPv6Address(call.address)
            # One subscriber has a whole /64.
            return Caller(str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False)))
    return Caller(call.address)


def recall(call: Call) -> Caller | None:
    """None if it takes the database to tell."""
    if call.authorization is None and not call.session_key:
        return anonymous(call)
    caller, until = _remembered.get(_fingerprint(call), (None, 0))
    return caller if call.arrived < until else None


def forget(call: Call) -> None:
    _remembered.pop(_fingerprint(call), None)


def identify(call: Call) -> Caller:
    return recall(call) or identify_afresh(call)


def identify_afresh(call: Call) -> Caller:
    try:
        if call.authorization and scim.is_scim_token(call.authorization):
            provider = scim.authenticate(call.authorization)
            actor, access = provider.actor, None if call.bench else provider
        elif credential := _credential(call):
            actor, access = look_up(credential, call.bench)
        else:
            return anonymous(call)
    except Refusal:
        return anonymous(call)
    bench_id, role = (access.tenant_id, access.role) if access else (None, "owner" if actor.operator else None)
    caller = Caller(_key(actor, bench_id), bench_id, actor.id, actor.token_id, role)
    # Someone outside the bench may join it at any moment.
    if access or not call.bench:
        if len(_remembered) >= MAX_REMEMBERED:
            _remembered.clear()
        _remembered[_fingerprint(call)] = caller, time.perf_counter() + REMEMBERED_SECONDS
    return caller


def _fingerprint(call: Call) -> int:
    # Small whatever the headers' size, and keeps no secret in memory. Python keys its hash of text at random.
    return hash((call.authorization, call.session_key, call.bench))


def _credential(call: Call) -> Credential | None:
    if call.authorization is not None:
        return bearer_credential(call.authorization)
    signed_in = stored_credential(call.session_key)
    return signed_in and naming(signed_in.key)._replace(reach=signed_in.reach)


def _key(actor: Actor, bench_id: str | None) -> str:
    if actor.kind == "partner":
        return f"{actor.id} {bench_id}"
    if actor.kind == "scim":
        return f"scim {bench_id}"
    if actor.kind == "agent":
        return Token.objects.filter(id=actor.token_id).values_list("shown_to", flat=True).first() or actor.id
    # A bench's provider can sign in as any of its people, and must not use up what they have for other benches.
    return f"{actor.id} {reach}" if (reach := actor.credential.reach) else actor.id
