"""Says what an event was: its type's sentence, filled in, and the details that the sentence leaves out."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from tenancy.audit.catalogue import Facts, event_types
from tenancy.audit.details import Detail, details, in_words
from tenancy.audit.names import PEOPLE, THINGS, keep_names, people_in
from tenancy.branding.words import swap_words
from tenancy.models import AuditEvent

MAX_DETAILS = 60

_PLACEHOLDER = re.compile(r"\{(old\.)?(\w+)\}")
_LABELS = {"groupIds": "groups", "authorPrincipalId": "author", "principalId": "member", "userId": "account"}
# For what a team's own app and a partner's product record.
_VERBS = ("created", "updated", "deleted")


class Description(NamedTuple):
    sentence: str
    details: list[Detail]


def _template(event: AuditEvent, before: Facts, after: Facts) -> str:
    listed = None if event.from_product else event_types().get(event.action)
    if listed and listed.sentence:
        return listed.sentence if isinstance(listed.sentence, str) else listed.sentence(before, after)
    verb = event.action.rpartition(".")[2]
    if verb in _VERBS and event.action.endswith(f"{event.target_type}.{verb}"):
        return f"{{actor}} {verb} the {{targetType}} {{target}}."
    return "“{event}” for {target}, by {actor}."


def _named(facts: Facts, names: Mapping[str, str], reword: Callable[[str], str]) -> dict[str, Any]:
    named = dict(facts)
    if facts.get("visibility") == "bench":
        named["visibility"] = reword("the whole bench")
    for key in facts.keys() & (THINGS.keys() | PEOPLE.keys()):
        if facts[key]:
            unknown = reword(THINGS.get(key) or PEOPLE[key])
            ids = facts[key] if isinstance(facts[key], list) else [facts[key]]
            named[key] = ", ".join(names.get(str(id_)) or unknown for id_ in ids)
    return named


def describe(event: AuditEvent, people: Mapping[str, str], reword: Callable[[str], str] = str) -> Description:
    """`reword` is given only the hub's own words."""
    before, after = event.before or {}, event.after or {}
    template = reword(_template(event, before, after))
    if not event.from_product:
        names = {**people, **(event.names or {})} if event.names else people
        before, after = _named(before, names, reword), _named(after, names, reword)
    own = {
        "actor": people.get(event.actor_id) or event.actor_label,
        "target": (not event.from_product and people.get(event.target_id)) or event.target_label or event.target_id,
        "targetType": event.target_type,
        "event": event.action.replace(".", " ").replace("_", " ").capitalize(),
    }
    told: set[str] = set()

    def fill(match: re.Match[str]) -> str:
        old, key = match.groups()
        if key in own:
            return own[key]
        told.add(key)
        value = in_words(before.get(key) if old or key not in after else after[key])
        return f"{value:%d %b %Y}" if isinstance(value, datetime) else value

    sentence = _PLACEHOLDER.sub(fill, template)
    if listed := not event.from_product and event_types().get(event.action):
        told.update(listed.implied)
        if before.get("name", event.target_label) == event.target_label == after.get("name", event.target_label):
            told.add("name")
    rest = (
        {(_LABELS.get(key, key) if listed else key): value for key, value in side.items() if key not in told}
        for side in (before, after)
    )
    return Description(sentence, list(islice(details(*rest), MAX_DETAILS)))


def describe_all(events: Sequence[AuditEvent]) -> list[Description]:
    """For a page: with people's names, and in the operator's words."""
    keep_names(events)
    people = people_in(events)
    return [describe(event, people, swap_words) for event in events]
