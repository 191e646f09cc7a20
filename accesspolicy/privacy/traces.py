"""What identifies one person in stored text, and how to take it out."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial, reduce
from operator import or_
from typing import Any

from allauth.usersessions.models import UserSession
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IContains

from accesspolicy.scim.models import ScimUser
from tenancy.models import AuditEvent, Membership, User

ERASED = "Erased account"
MAX_IPS = 1000

_NOTHING = re.compile(r"(?!)")
# The events that tell an account's names and addresses over time.
_NAMING_EVENTS = ("user.created", "user.signed_up", "user.updated", "user.email_verified", "user.deleted")


@lru_cache(maxsize=16)
def _address_pattern(addresses: tuple[str, ...]) -> re.Pattern[str]:
    """Whole ones only: `al@example.com` is not in `sal@example.com`, nor in `al@example.com.au`."""
    whole = rf"(?<![\w.+%-])(?<!\w')(?:{'|'.join(map(re.escape, addresses))})(?![\w-]|\.\w)"
    return re.compile(whole, re.IGNORECASE) if addresses else _NOTHING


@lru_cache(maxsize=16)
def _word_pattern(words: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)", re.IGNORECASE) if words else _NOTHING


def rewritten(value: Any, rewrite: Callable[[str], str], rewrite_key: Callable[[str], str] = str) -> Any:
    """JSON of any shape, with each text in it rewritten."""
    match value:
        case str():
            return rewrite(value)
        case list():
            return [rewritten(each, rewrite, rewrite_key) for each in value]
        case dict():
            return {rewrite_key(key): rewritten(each, rewrite, rewrite_key) for key, each in value.items()}
    return value


@dataclass(frozen=True)
class Traces:
    """It is kept as JSON while the erasure runs, and goes with it."""

    user_id: str
    # Of their memberships and directory records.
    other_ids: list[str]
    names: list[str]
    # Each with None or, if another account has it now, the time after which a row means that account.
    addresses: dict[str, float | None]
    ips: list[str]
    # What the operator's product has called them.
    external_ids: list[str] = field(default_factory=list)

    def addresses_at(self, moment: datetime | None = None) -> tuple[str, ...]:
        """Those that mean this person in a row of that time, or in one that is in use now."""
        return tuple(
            address
            for address, until in self.addresses.items()
            if until is None or (moment is not None and moment.timestamp() <= until)
        )

    def has_address(self, text: str, moment: datetime | None = None) -> bool:
        return bool(_address_pattern(self.addresses_at(moment)).search(text))

    def is_in(self, text: str, moment: datetime | None = None) -> bool:
        return any(id_ in text for id_ in (self.user_id, *self.other_ids)) or self.has_address(text, moment)

    def without_addresses(self, value: Any, moment: datetime | None = None) -> Any:
        erase = partial(_address_pattern(self.addresses_at(moment)).sub, ERASED)
        return rewritten(value, erase, erase)

    def without_names_or_ips(self, text: str) -> str:
        """Only for text that is known to be about them. Others share a name, and anyone can call themselves "owner"."""
        return _word_pattern((*self.names, *self.ips)).sub(ERASED, text)

    def might_be_in(self, *columns: str) -> Q:
        """Lets the database pass over nearly every row."""
        tests = (IContains(Cast(column, TextField()), address) for column in columns for address in self.addresses)
        return reduce(or_, map(Q, tests), Q(pk__in=[]))


def _history(user_id: str) -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(target_id=user_id, action__in=_NAMING_EVENTS).order_by("created_at")


def _held_until(user_id: str) -> dict[str, datetime]:
    """When each address that the account has had was last known to be its own."""
    return {
        address: event.created_at
        for event in _history(user_id)
        for address in (event.target_label, (event.before or {}).get("email"))
        if address and address != ERASED
    }


def traces_of(user_id: str) -> Traces:
    """From the account, if it is still there, and from its events. A pending change of address proves nothing."""
    user, held = User.objects.filter(id=user_id).first(), _held_until(user_id)
    taken = set(User.objects.filter(email__in=held).exclude(id=user_id).values_list("email", flat=True))
    addresses = {address: until.timestamp() if address in taken else None for address, until in held.items()}
    stated = [facts or {} for both in _history(user_id).values_list("before", "after") for facts in both]
    names = {facts.get("name") or "" for facts in stated}
    external_ids = {facts.get("externalId") or "" for facts in stated}
    if user:
        addresses[user.email] = None
        names.add(user.name)
        external_ids.add(user.external_id or "")
    members = Membership.objects.filter(user_id=user_id).values_list("id", flat=True)
    directory_users = ScimUser.objects.filter(member__user_id=user_id).values_list("id", flat=True)
    ips = {*UserSession.objects.filter(user_id=user_id).values_list("ip", flat=True)[:MAX_IPS]}
    ips |= {*AuditEvent.objects.filter(actor_id=user_id).order_by("-created_at").values_list("ip", flat=True)[:MAX_IPS]}
    return Traces(
        user_id,
        [*members, *directory_users],
        list(names - {"", ERASED}),
        addresses,
        list(ips - {""}),
        list(external_ids - {"", ERASED}),
    )
