"""Suits each new PostgreSQL connection to what is at its other end, and tells a cache outage from a fault."""

import sys
from typing import Any

from django.core.cache import cache
from django.db import NotSupportedError

from workbench.conf.databases import POOLED, POOLED_OPTIONS

_SESSION = "SELECT pg_backend_pid(), (SELECT reset_val FROM pg_settings WHERE name = 'TimeZone')"
_UTC = {"UTC", "UCT", "GMT", "GMT0", "GMT+0", "GMT-0", "GREENWICH", "UNIVERSAL", "ZULU"}


def prepare_connection(connection: Any, **kwargs: Any) -> None:
    if connection.vendor != "postgresql":
        return
    raw, given = connection.connection, connection.settings_dict
    with connection.wrap_database_errors:
        process, zone = raw.execute(_SESSION, prepare=False).fetchone()
        # A pooler greets its clients with a process id of its own making. Its mode cannot be asked for.
        if given.get("POOLED") is None and process != raw.info.backend_pid:
            given.update(POOLED)
            given["OPTIONS"].update(POOLED_OPTIONS)
            raw.prepare_threshold = None
        if not given.get("POOLED"):
            given["POOLED"] = False
            # PostgreSQL overestimates walks up the tree, and would spend 100 ms compiling a statement that takes one.
            raw.execute("SET jit = off", prepare=False)
        elif zone.upper().removeprefix("ETC/") not in _UTC:
            connection.close()
            raise NotSupportedError(
                f"Behind a pooler the database's time zone must be UTC, not {zone}. "
                f"Run `ALTER DATABASE \"{given['NAME']}\" SET timezone TO 'UTC'`, and restart the pooler"
            )


def is_cache_outage(error: BaseException | None) -> bool:
    # The client is an extra, and loaded only by a hub that uses it.
    redis = sys.modules.get("redis")
    return redis is not None and isinstance(error, redis.RedisError)


def cache_answers() -> bool:
    try:
        cache.get("ready")
    except Exception as error:
        if not is_cache_outage(error):
            raise
        return False
    return True
