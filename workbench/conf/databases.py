"""The database and the cache."""

import sqlite3
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from workbench.conf.environment import Environment, fail
from workbench.conf.urls import url_with_secret

SCHEMES = ("postgres:", "postgresql:", "psql:", "pgsql:", "sqlite:")
# The first with `RETURNING`.
MIN_SQLITE = (3, 35)
# Those of a connection through a pooler in transaction mode, which can carry neither a prepared statement nor a cursor.
POOLED = {"POOLED": True, "DISABLE_SERVER_SIDE_CURSORS": True}
POOLED_OPTIONS = {"prepare_threshold": None}


def database(env: Environment, data_dir: Path) -> dict[str, Any]:
    fix = "use a URL such as postgres://user:password@host/name, or remove it to use SQLite."
    given: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(data_dir / "workbench.sqlite3")}
    if url := env.text("DATABASE_URL"):
        if not url.startswith(SCHEMES):
            fail("DATABASE_URL", fix)
        url = url if url.startswith("sqlite:") else url_with_secret(env, "DATABASE_URL")
        given = env.parsed("DATABASE_URL", lambda _: environ.Env.db_url_config(url), fix)
    if given.get("NAME") in (None, "", ":memory:"):
        fail("DATABASE_URL", fix)
    defaults = _sqlite() if "sqlite" in given["ENGINE"] else _postgresql(env)
    return {"CONN_MAX_AGE": None, **defaults, **given, "OPTIONS": defaults["OPTIONS"] | given.get("OPTIONS", {})}


def _sqlite() -> dict[str, Any]:
    if sqlite3.sqlite_version_info < MIN_SQLITE:
        fail(f"SQLite {sqlite3.sqlite_version}", "too old. Use a Python with 3.35 or newer, or set DATABASE_URL.")
    # SQLite has no row locks. Taking the write lock as a transaction begins stands in for them.
    return {"OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA journal_mode=WAL"}}


def _postgresql(env: Environment) -> dict[str, Any]:
    # These make a server that has vanished, rather than refused, an error within seconds.
    patience = {"connect_timeout": 2, "tcp_user_timeout": 5000, "keepalives_idle": 3, "keepalives_interval": 1}
    if env.switch("WORKBENCH_POOLED"):
        return {**POOLED, "OPTIONS": patience | POOLED_OPTIONS}
    # None leaves it to the first connection to find out.
    return {"POOLED": False if env.text("WORKBENCH_POOLED") else None, "OPTIONS": {**patience, "prepare_threshold": 1}}


def cache(env: Environment) -> dict[str, Any]:
    if not env.text("CACHE_URL"):
        # The default of 300 entries would let a flood of attempts push rate limits out of the cache.
        backend = "django.core.cache.backends.db.DatabaseCache"
        return {"BACKEND": backend, "LOCATION": "workbench_cache", "OPTIONS": {"MAX_ENTRIES": 1_000_000}}
    url = url_with_secret(env, "CACHE_URL")
    fix = "every worker must share the cache. Use redis://host:6379/0, or remove it to use the database."
    if not url.startswith(("redis://", "rediss://")):
        fail("CACHE_URL", fix)
    if "," not in url:
        env.parsed("CACHE_URL", lambda _: urlsplit(url).port, fix)
    if not find_spec("redis"):
        fail("CACHE_URL", "Redis needs another package. Install Workbench with its `redis` extra.")
    patience = {"socket_connect_timeout": 2, "socket_timeout": 2}
    return {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": url, "OPTIONS": patience}
