"""Brings the database up to date, safely when several processes start at once."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache

from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

# Any number that other users of the database are unlikely to choose.
_ADVISORY_LOCK = 0x776F726B62656E63


@cache
def _latest_on_disk() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None).graph.leaf_nodes())


def unapplied_migrations() -> bool:
    return not _latest_on_disk() <= MigrationRecorder(connection).applied_migrations().keys()


@contextmanager
def _postgres_lock() -> Iterator[None]:
    # A transaction's lock on a second connection holds through PgBouncer, where a session's lock would not.
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as holder:
        holder.set_autocommit(False)
        holder.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
        yield


def migrate_if_needed() -> None:
    postgres = connection.vendor == "postgresql"
    if postgres and not unapplied_migrations():
        return
    # SQLite is locked before the first look, since two first connections cannot both switch it to WAL.
    with _postgres_lock() if postgres else FileLock(settings.HUB.data_dir / "migrate.lock"):
        if unapplied_migrations():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
