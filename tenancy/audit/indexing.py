"""Keeps, with each event, the folded words that its row on the page shows."""

import time
from collections.abc import Sequence

from django.db import connection, transaction

from tenancy.audit.names import PEOPLE, keep_names
from tenancy.audit.wording import describe
from tenancy.models import AuditEvent
from tenancy.text.search import fold

MAX_SEARCHED_LENGTH = 1000
EVENTS_A_STEP = 200
SECONDS_A_RUN = 0.5

_STORE = "UPDATE tenancy_auditevent SET search_text = %s, names = %s WHERE id = %s"


def index(events: Sequence[AuditEvent]) -> None:
    """Sets `names` and `search_text`, and saves nothing. People's names are left out: a search looks those up."""
    keep_names(events)
    for event in events:
        sentence, details = describe(event, {}, lambda words: "" if words in PEOPLE.values() else words)
        words = [sentence, event.action, event.actor_label, event.target_label, event.via_label]
        for label, values in details:
            words += [label, *(value for value in values if isinstance(value, str))]
        event.search_text = fold(" ".join(words)[:MAX_SEARCHED_LENGTH]).replace("\x00", "")


def index_waiting() -> None:
    """Indexes the events whose `search_text` is null: those from before there was one, and those rewritten since."""
    until = time.monotonic() + SECONDS_A_RUN
    while _index_some() and time.monotonic() < until:
        # Lets others have SQLite's one write lock.
        time.sleep(0.02)


def _index_some() -> bool:
    waiting = AuditEvent.objects.filter(search_text=None).order_by("-created_at")
    if not waiting.exists():
        return False
    with transaction.atomic(), connection.cursor() as cursor:
        events = list(waiting.select_for_update(skip_locked=True)[:EVENTS_A_STEP])
        index(events)
        as_stored = AuditEvent._meta.get_field("names").get_db_prep_save
        cursor.executemany(_STORE, [(one.search_text, as_stored(one.names, connection), one.id) for one in events])
    return bool(events)
