"""Erases a person from what is kept for a short while, most of it sealed, signed or compressed."""

from typing import Any

import orjson
from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models import QuerySet

from accesspolicy.privacy.traces import ERASED, Traces, rewritten
from accesspolicy.roster.models import ImportPart, Upload
from accesspolicy.roster.planning import Outcome
from accesspolicy.roster.results import rows_in, seal_rows
from accesspolicy.roster.uploads import people_in
from tenancy.authz.credentials import PROVIDER_SIGN_IN
from tenancy.idempotency import unpacked
from tenancy.models import Cleanup, KeptResult

# Where Django keeps the notices that a page has yet to show.
_NOTICES = "_messages"


def clean_cleanups(traces: Traces, cleanups: QuerySet[Cleanup]) -> None:
    """Some keep their author, in whose name they go on recording events. An erasure needs its own addresses."""
    others = cleanups.exclude(customer_id__startswith="~").filter(traces.might_be_in("state"))
    for cleanup in others.select_for_update():
        cleanup.state = traces.without_addresses(cleanup.state)
        cleanup.save(update_fields=["state"])


def clean_kept_results(traces: Traces, results: QuerySet[KeptResult]) -> None:
    """Their own went with the account. Another caller's key stays spent, so a repeat still does not act twice."""
    for key, answer, created_at in results.filter(answer__gt="").values_list("key", "answer", "created_at"):
        response = unpacked(answer or "").response
        if traces.is_in(response.serialize().decode(errors="replace"), created_at):
            KeptResult.objects.filter(key=key).update(answer="")


def clean_uploads(traces: Traces, uploads: QuerySet[Upload]) -> None:
    """What is imported must be what was previewed, so the preview goes whole."""
    for upload in uploads:
        if traces.has_address(" ".join(entry.email for entry in people_in(upload).entries), upload.created_at):
            upload.delete()


def clean_imports(traces: Traces, parts: QuerySet[ImportPart]) -> None:
    for part in parts.select_related("run").select_for_update(of=["self"]):
        rows = rows_in(part)
        theirs = [row for row in rows if traces.has_address(f"{row.email} {row.message}", part.run.created_at)]
        for row in theirs:
            row.email, row.name, row.url = ERASED, "", None
            row.set_aside(Outcome.SKIP, "This person's data was erased.")
        if theirs:
            part.rows = seal_rows(rows)
            part.save(update_fields=["rows"])


def clean_sessions(traces: Traces, sessions: QuerySet[Session]) -> None:
    """Theirs go whole. Anyone else's loses only the entries that mention them."""
    store = SessionStore()
    for session in sessions:
        data, unchanged = store.decode(session.session_data), sessions.filter(session_data=session.session_data)
        if traces.user_id in (data.get(SESSION_KEY), data.get(PROVIDER_SIGN_IN, [None])[0]):
            session.delete()
        elif (kept := {key: value for key, value in data.items() if not _mentions(traces, key, str(value))}) != data:
            unchanged.filter(pk=session.pk).update(session_data=store.encode(kept))


def _mentions(traces: Traces, key: str, text: str) -> bool:
    # Notices are JSON inside the JSON, which escapes any letter beyond ASCII.
    notices = orjson.loads(text) if key == _NOTICES else []
    return traces.is_in(text) or rewritten(notices, traces.without_names_or_ips) != notices


def clean_the_rest(traces: Traces, _: Any) -> None:
    """Others' pending changes to their address, and the counters of rate limits. Redis drops those by itself."""
    EmailAddress.objects.filter(email__in=traces.addresses_at(), verified=False, primary=False).delete()
    if settings.CACHES["default"]["BACKEND"].endswith("DatabaseCache"):
        table, words = settings.CACHES["default"]["LOCATION"], [traces.user_id, *traces.ips]
        with connection.cursor() as cursor:
            cursor.executemany(f"DELETE FROM {table} WHERE cache_key || ':' LIKE %s", [[f"%:{w}:%"] for w in words])
