"""The credential of a session key, in one look-up. Django's own way takes two querysets and decodes the session."""

from functools import cache
from importlib import import_module
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache
from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, HASH_SESSION_KEY, SESSION_KEY
from django.http import HttpRequest
from django.utils.crypto import constant_time_compare

from tenancy.authz.credentials import Credential, provider_sign_in, session_credential
from tenancy.db.lookups import Lookup
from tenancy.models import User
from tenancy.models.token import digest_of

MAX_REMEMBERED = 20_000
_IN_DATABASE = "django.contrib.sessions.backends.db"


class _Verified(NamedTuple):
    # Of the session's stored data and the account's password hash. Both are read anew for each request.
    digest: str
    credential: Credential


_verified: LRUCache[str, _Verified] = LRUCache(MAX_REMEMBERED)
_lock = Lock()


_STORED = """SELECT
    (SELECT session_data FROM django_session WHERE session_key = a.session_key AND expire_date > %(now)s) AS data,
    (SELECT password FROM tenancy_user WHERE id = a.user_id) AS password
FROM ({}) a"""


@cache
def _stored() -> Lookup:
    return Lookup(("session_key", "user_id"), _STORED.format)


def stored_credential(session_key: str | None) -> Credential | None:
    """None leaves the verdict to Django, which also ends a session whose password has changed."""
    if not (session_key and session_key.isalnum() and settings.SESSION_ENGINE == _IN_DATABASE):
        return None
    key = digest_of(session_key)
    with _lock:
        known = _verified.get(key)
    data, password = _stored().fetch((session_key, known.credential.key if known else None))
    if known and known.digest == digest_of(f"{data} {password}"):
        return known.credential
    if data is None:
        return None
    request = HttpRequest()
    request.session = import_module(_IN_DATABASE).SessionStore().decode(data)
    user_id, backend = request.session.get(SESSION_KEY), request.session.get(BACKEND_SESSION_KEY)
    own = bool(user_id)
    if not own and (vouched := provider_sign_in(request)):
        user_id = vouched.user_id
    elif not own or backend not in settings.AUTHENTICATION_BACKENDS:
        return None
    password = _stored().fetch((None, user_id))[1]
    user = User(id=user_id, password=password)
    signed_with = request.session.get(HASH_SESSION_KEY, "")
    if password is None or (own and not constant_time_compare(signed_with, user.get_session_auth_hash())):
        return None
    known = _Verified(digest_of(f"{data} {password}"), session_credential(request, user))
    with _lock:
        _verified[key] = known
    return known.credential
