"""Writes a backup of a hub that may be serving."""

import base64
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import orjson
from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, models, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from typing_extensions import TypedDict

from tenancy.db.bulk import stored_fields
from tenancy.errors import Conflict
from workbench.backups import FORMAT, MANIFEST, TABLES, UPLOADS
from workbench.conf.files import written_whole


class Contents(TypedDict):
    rows: int
    uploads: int


def write_backup(path: Path) -> Contents:
    if path.exists():
        raise Conflict("file_exists", f"{path} exists already. Choose another name.")
    try:
        with written_whole(path) as draft:
            with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                with _snapshot():
                    archive.writestr(MANIFEST, orjson.dumps(_manifest()))
                    rows = sum(_write_table(archive, model) for model in apps.get_models(include_auto_created=True))
                # After the rows, because a file is stored before the row that names it.
                uploads = sum(_write_upload(archive, name) for name in _stored_files(""))
            # Fails, rather than replace a file that has appeared meanwhile.
            path.touch(0o600, exist_ok=False)
    except OSError as error:
        raise Conflict("cannot_write", f"Cannot write {path}: {error.strerror}.") from None
    return {"rows": rows, "uploads": uploads}


@contextmanager
def _snapshot() -> Iterator[None]:
    """One view of the whole database, which holds up no writer."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
            return
        # `atomic` would take SQLite's write lock.
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _manifest() -> dict[str, Any]:
    # The database also remembers the migrations of apps that have since been removed.
    applied = MigrationRecorder(connection).applied_migrations()
    return {
        "format": FORMAT,
        "createdAt": timezone.now(),
        "migrations": sorted(key for key in applied if key[0] in apps.app_configs),
        "secretKey": settings.HUB.secret_key,
        "encryptionKeys": settings.HUB.encryption_keys,
    }


def _as_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _write_table(archive: ZipFile, model: type[models.Model]) -> int:
    # Django's own serializers round times to the millisecond, which would reorder rows.
    if model._meta.proxy or not model._meta.managed:
        return 0
    columns, count = [field.attname for field in stored_fields(model)], 0
    with archive.open(f"{TABLES}{model._meta.label_lower}.jsonl", "w", force_zip64=True) as table:
        table.write(orjson.dumps(columns, option=orjson.OPT_APPEND_NEWLINE))
        for row in model._base_manager.order_by().values_list(*columns).iterator():
            table.write(orjson.dumps(row, default=_as_text, option=orjson.OPT_APPEND_NEWLINE))
            count += 1
    return count


def _stored_files(folder: str) -> Iterator[str]:
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        yield from (folder + name for name in files)
        for name in folders:
            yield from _stored_files(f"{folder}{name}/")


def _write_upload(archive: ZipFile, name: str) -> bool:
    try:
        source = default_storage.open(name)
    except FileNotFoundError:
        # Its owner deleted it while the backup ran.
        return False
    with source, archive.open(UPLOADS + name, "w", force_zip64=True) as target:
        shutil.copyfileobj(source, target)
    return True
