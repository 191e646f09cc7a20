"""Restores a backup into an empty hub, on either database, and migrates it to this version."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import orjson
from django.apps.registry import Apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

from tenancy.commandline.migrating import migrate_if_needed
from tenancy.db.bulk import insert_all
from tenancy.errors import Conflict, Invalid
from tenancy.models import Tenant, User
from tenancy.text.downloads import batches
from workbench.backups import FORMAT, MANIFEST, TABLES, UPLOADS
from workbench.backups.writing import Contents

BATCH_ROWS = 2000


def restore_backup(path: Path) -> Contents:
    try:
        archive = ZipFile(path)
        # Reading it all first means that a damaged file changes nothing.
        if archive.testzip() is not None:
            raise BadZipFile
        manifest = orjson.loads(archive.read(MANIFEST))
    except OSError as error:
        raise Invalid("cannot_read", f"Cannot read {path}: {error.strerror}.") from None
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError):
        raise Invalid("not_a_backup", f"{path} is damaged, or is not a file that `backup` wrote.") from None
    with archive:
        _require_empty_hub()
        keys = _keys_to_store(manifest)
        past_models = _migrate_to(manifest)
        with transaction.atomic():
            rows = _load_tables(archive, past_models)
            uploads = _load_uploads(archive)
            for name, key in keys.items():
                (settings.HUB.data_dir / name.lower()).write_text(key)
    migrate_if_needed()
    return {"rows": rows, "uploads": uploads}


def _require_empty_hub() -> None:
    tables = connection.introspection.table_names()
    if any(model._meta.db_table in tables and model._base_manager.exists() for model in (User, Tenant)):
        raise Conflict("not_empty", "This hub holds data. Restore into a new data directory or an empty database.")


def _keys_to_store(manifest: dict[str, Any]) -> dict[str, str]:
    """The backup's keys take the place of generated ones. A key that the deployment sets is never overridden."""
    if manifest.get("format") != FORMAT:
        raise Invalid("newer_backup", "This backup is in another format. Upgrade Workbench, then restore it.")
    keys = {"SECRET_KEY": manifest["secretKey"], "CREDENTIAL_ENCRYPTION_KEY": manifest["encryptionKeys"][0]}
    keys = {name: key for name, key in keys.items() if not settings.ENVIRONMENT.text(name)}
    current, *old = settings.HUB.encryption_keys
    if not set(manifest["encryptionKeys"]) <= {keys.get("CREDENTIAL_ENCRYPTION_KEY", current), *old}:
        raise Conflict(
            "wrong_encryption_key",
            f"The backup's secrets need other keys. Add `encryptionKeys` from its {MANIFEST} to "
            "WORKBENCH_OLD_ENCRYPTION_KEYS.",
        )
    return keys


def _migrate_to(manifest: dict[str, Any]) -> Apps:
    """Builds the tables as they were when the backup was made, and returns their models."""
    executor = MigrationExecutor(connection)
    graph, wanted = executor.loader.graph, {(app, name) for app, name in manifest["migrations"]}
    if unknown := sorted({app for app, name in wanted - graph.nodes.keys()}):
        raise Invalid("newer_backup", f"The backup has data of {', '.join(unknown)} that this version cannot read.")
    apps_in_backup = {app for app, _ in wanted}
    if any(key[0] in apps_in_backup for key in executor.loader.applied_migrations.keys() - wanted):
        raise Conflict("not_empty", "The backup is older than this database's tables. Restore into an empty database.")
    # Only the last of each app: the executor would take an earlier one for a wish to go back to it.
    latest = [
        key for key in wanted if not any(c.key in wanted and c.key[0] == key[0] for c in graph.node_map[key].children)
    ]
    executor.migrate(sorted(latest))
    return executor.loader.project_state(sorted(latest)).apps


def _load_tables(archive: ZipFile, past_models: Apps) -> int:
    names = {
        name.removeprefix(TABLES).removesuffix(".jsonl"): name for name in archive.namelist() if name.startswith(TABLES)
    }
    tables = {past_models.get_model(label): name for label, name in names.items()}
    # An empty hub still has rows of its own, such as content types.
    statements = connection.ops.sql_flush(no_style(), [model._meta.db_table for model in tables], allow_cascade=True)
    connection.ops.execute_sql_flush(statements)
    count = sum(_load_table(archive, name, model) for model, name in tables.items())
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables)):
            cursor.execute(statement)
    return count


def _load_table(archive: ZipFile, name: str, model: type[models.Model]) -> int:
    count = 0
    with archive.open(name) as table:
        fields: list[Any] = [model._meta.get_field(column) for column in orjson.loads(next(table))]
        for lines in batches(table, BATCH_ROWS):
            rows = (zip(fields, orjson.loads(line), strict=True) for line in lines)
            insert_all([model(**{field.attname: field.to_python(value) for field, value in row}) for row in rows])
            count += len(lines)
    return count


def _load_uploads(archive: ZipFile) -> int:
    names = [name.removeprefix(UPLOADS) for name in archive.namelist() if name.startswith(UPLOADS)]
    for name in names:
        # Storage picks a new name rather than overwrite a file.
        default_storage.delete(name)
        with archive.open(UPLOADS + name) as upload:
            default_storage.save(name, File(upload))
    return len(names)
