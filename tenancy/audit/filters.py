"""Narrows a log. Each filter is served by an index, except the search for words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.db.models.lookups import In

from tenancy.audit.catalogue import event_types, family_of
from tenancy.branding.current import current_branding
from tenancy.db.sql import among, on_postgresql
from tenancy.directory import matching_accounts
from tenancy.models import AuditEvent, Membership, User
from tenancy.text.addresses import normal_address
from tenancy.text.search import fold, name_contains

Events = QuerySet[AuditEvent]

# No index helps a search for words, so it covers this many of the latest events unless told to go on.
SEARCHED_EVENTS = 25_000
MAX_WORDS = 8
MAX_PEOPLE = 1000
# Beyond these, one statement with an OR does better than a statement for each alternative.
_MAX_ALTERNATIVES, _MAX_MERGED = 40, 1001
_SAMPLE = 2000

SIGN_INS = "sign-ins"
# The kinds that a person chooses among, with the families of type in each. One that is not listed is a kind by itself.
KINDS = {
    "members": ("Members and invites", "member agent invite join_request access_policy"),
    "permissions": ("Permissions and groups", "grant group"),
    "benches": ("Bench settings", "tenant"),
    "rooms": ("Workbenches and sharing", "workbench share trust"),
    "tokens": ("Tokens and apps", "token app signing_key"),
    SIGN_INS: ("Sign-ins", ""),
    "accounts": ("Accounts", "user"),
    "sso": ("Single sign-on and directory", "sso sso_connection domain scim_token scim_user"),
    "limits": ("Plans and limits", "plan policy quota"),
    "catalog": ("Catalog", "catalog_entry credential provider"),
    "webhooks": ("Webhooks and mail", "webhook delivery"),
    "hub": ("The hub's settings", "hub branding"),
}
_KIND_OF_FAMILY = {family: kind for kind, (_, families) in KINDS.items() for family in families.split()}
_SIGN_IN = re.compile(r"\.(signed_in|sign_in_\w+|bypassed)$")
PRODUCT = "product"


def kind_of(action: str) -> str:
    return SIGN_INS if _SIGN_IN.search(action) else _KIND_OF_FAMILY.get(family_of(action), family_of(action))


def kinds() -> dict[str, str]:
    own = {kind: kind.replace("_", " ").capitalize() for kind in map(kind_of, event_types()) if kind not in KINDS}
    return {kind: label for kind, (label, _) in KINDS.items()} | own | {PRODUCT: "Reported by the product"}


@dataclass(frozen=True, kw_only=True)
class Filters:
    action: str | None = None
    actor_id: str | None = None
    target_id: str | None = None
    # From this instant, and up to but not including that.
    since: datetime | None = None
    until: datetime | None = None

    def apply(self, events: Events) -> Events:
        given = {
            "action": self.action,
            "actor_id": self.actor_id,
            "target_id": self.target_id,
            "created_at__gte": self.since,
            "created_at__lt": self.until,
        }
        for column in ("actor_id", "target_id"):
            if given[column] is not None and not on_postgresql():
                # SQLite would read a bench's whole log in order, however few events name this id.
                ids = AuditEvent.objects.filter(**{column: given[column]}).values_list("id", flat=True)[:_SAMPLE]
                if len(ids) < _SAMPLE:
                    events = AuditEvent.objects.filter(Exists(events.filter(id=OuterRef("id"))), id__in=among(ids))
        return events.filter(**{lookup: value for lookup, value in given.items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class Search:
    """What the log's page asks. `tenant_id` is the bench whose log it is, or None for the whole hub's."""

    tenant_id: str | None
    words: str = ""
    person: str = ""
    kind: str = ""

    def apply(self, events: Events) -> Events:
        for alternatives in self._conditions():
            events = events.filter(_any(alternatives))
        return self._with_words(events)

    def latest(self, events: Events, count: int) -> Events:
        """Like `apply`, but leaves out what cannot be among the latest `count`.

        A database reads an OR either in order of time, which is slow where matches are rare, or by its alternatives,
        which is slow where they are common. Asked for one at a time, each is read in order from its own index.
        """
        conditions = self._conditions()
        if not (conditions or self.words) or count > _MAX_MERGED:
            return self.apply(events)
        if len(conditions) > 1:
            conditions.sort(key=lambda alternatives: _sample_size(events, alternatives))
        first, *others = conditions or [[Q()]]
        rest = self._with_words(events.filter(*map(_any, others))).order_by("-created_at")
        found = [
            row
            for one in (first if len(first) <= _MAX_ALTERNATIVES else [_any(first)])
            for row in rest.filter(one).values_list("created_at", "id")[:count]
        ]
        newest = sorted(set(found), reverse=True)[:count]
        return AuditEvent.objects.filter(id__in=among(id_ for _, id_ in newest))

    def _conditions(self) -> list[list[Q]]:
        """An event must meet one alternative of each."""
        conditions = []
        if self.person:
            ids = self._people(self.person, by_address=True)
            conditions.append([Q(**{column: id_}) for id_ in ids for column in ("actor_id", "target_id")])
            if len(ids) * 2 > _MAX_ALTERNATIVES:
                conditions[0] = [Q(actor_id__in=among(ids)) | Q(target_id__in=among(ids))]
            if ids:
                conditions[0] += [_granted_to(ids, action) for action in _GRANTS]
        if self.kind == PRODUCT:
            conditions.append([Q(from_product=True)])
        elif self.kind:
            conditions.append([Q(action=name) for name in event_types() if kind_of(name) == self.kind])
        return conditions

    def _people(self, text: str, *, by_address: bool) -> list[str]:
        """The ids of the accounts and memberships of those who match."""
        accounts, members = User.objects.all(), Membership.objects.all()
        if self.tenant_id:
            members = members.filter(tenant_id=self.tenant_id)
            accounts = accounts.filter(id__in=members.values("user_id"))
        if by_address:
            # An operator acts in benches of which they are no member.
            exact = User.objects.filter(Q(email=normal_address(text) or "") | Q(id=text)).values_list("id", flat=True)
            user_ids = list(exact) or list(matching_accounts(accounts, text).values_list("id", flat=True)[:MAX_PEOPLE])
        else:
            user_ids = list(
                accounts.filter(name_contains("folded_name", text)).values_list("id", flat=True)[:MAX_PEOPLE]
            )
        member_ids = members.filter(user_id__in=among(user_ids)).values_list("id", flat=True)[:MAX_PEOPLE]
        agents = members.filter(name_contains("folded_agent_name", text), user=None).values_list("id", flat=True)
        return [*user_ids, *member_ids, *(agents[:MAX_PEOPLE] if by_address else ())]

    def _with_words(self, events: Events) -> Events:
        """Each word is among those shown, or in the name of someone whom the event is by or about."""
        own_word = fold(current_branding().bench_word)
        for word in [word.strip('.,:"“”') for word in fold(self.words).split()[:MAX_WORDS]]:
            found = Q(search_text__contains="bench" if word in (own_word, f"{own_word}s") else word)
            found |= Q(search_text__contains=word) if word.startswith(own_word) else Q()
            # Until the worker has indexed an event, its labels must do.
            found |= Q(search_text=None) & (Q(actor_label__icontains=word) | Q(target_label__icontains=word))
            if word and (ids := self._people(word, by_address=False)):
                found |= Q(actor_id__in=among(ids)) | Q(target_id__in=among(ids))
                found |= _any([_granted_to(ids, action) for action in _GRANTS])
            events = events.filter(found)
        return events


# A grant's event has the grant as its target, and its holder among these facts.
_GRANTS = {"grant.created": "after", "grant.deleted": "before"}


def _granted_to(ids: Sequence[str], action: str) -> Q:
    return Q(action=action) & Q(In(Cast(KT(f"{_GRANTS[action]}__principalId"), TextField()), among(ids)))


def _sample_size(events: Events, alternatives: Sequence[Q]) -> int:
    """Tells a rare condition, by whose index it is best to read, from a common one."""
    newest = events.order_by("-created_at").values("created_at")
    return sum(newest.filter(one)[:_SAMPLE].count() for one in alternatives)


def _any(alternatives: Sequence[Q]) -> Q:
    return reduce(or_, alternatives) if alternatives else Q(id="")


def search_horizon(events: Events) -> datetime | None:
    """Where a search for words stops, unless there are too few events for that."""
    times = events.order_by("-created_at").values_list("created_at", flat=True)
    return times[SEARCHED_EVENTS : SEARCHED_EVENTS + 1].first()
