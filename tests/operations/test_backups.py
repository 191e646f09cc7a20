import json
import threading
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from tenancy.models import Token
from tests.permissions import all_tables
from tests.support.environment import PROJECT
from tests.support.server import Deployment, eventually

WITH_A_TEAMS_APP = {"WORKBENCH_EXTRA_APPS": "tests.billing", "PYTHONPATH": str(PROJECT)}


def contents(path):
    with ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        tables = {
            name: sorted(json.dumps(json.loads(line), sort_keys=True) for line in archive.open(name))
            for name in archive.namelist()
            if name.startswith("tables/")
        }
        uploads = {name: archive.read(name) for name in archive.namelist() if name.startswith("uploads/")}
    return tables, uploads, manifest["secretKey"], manifest["encryptionKeys"]


def new_hub(directory):
    directory.mkdir()
    return Deployment(directory, **WITH_A_TEAMS_APP)


def test_a_round_trip_through_sqlite_changes_nothing(committed_cast, deployment, tmp_path):
    """On PostgreSQL, this goes to SQLite and back."""
    for table in all_tables():
        table.furnish(committed_cast)
        table.plant(committed_cast, "planted")
    first, second, third = (str(tmp_path / f"{name}.zip") for name in ("first", "second", "third"))
    call_command("backup", first)
    tables, uploads, *_ = contents(first)
    assert len([rows for rows in tables.values() if len(rows) > 1]) > 30
    assert b"planted" in uploads.values()

    on_sqlite = new_hub(tmp_path / "sqlite")
    on_sqlite.run("restore", first)
    on_sqlite.run("backup", second)
    deployment.settings |= WITH_A_TEAMS_APP
    deployment.run("restore", second)
    deployment.run("backup", third)
    assert contents(first) == contents(second) == contents(third)

    deployment.run("rotate-keys", "--check")
    # Numbered ids go on from where they were.
    deployment.run("user", "create", "after@example.com")
    assert "holds data" in deployment.attempt("restore", first).stderr


def test_a_backup_taken_while_writing_is_consistent(committed_cast, tmp_path):
    stopping = threading.Event()

    def write():
        while not stopping.wait(0.001):
            committed_cast.ada.session.post("me/tokens", {"name": "Busy"}, 201)
        connection.close()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        eventually(lambda: Token.objects.count() > 5)
        for number in range(3):
            call_command("backup", str(tmp_path / f"{number}.zip"))
    finally:
        stopping.set()
        writer.join()
    for number in range(3):
        tables = contents(tmp_path / f"{number}.zip")[0]
        events = sum("token.created" in row for row in tables["tables/tenancy.auditevent.jsonl"])
        assert events == len(tables["tables/tenancy.token.jsonl"]) - 1


def test_refusals_change_nothing(transactional_db, tmp_path):
    good, cut = tmp_path / "good.zip", tmp_path / "cut.zip"
    call_command("backup", str(good))
    assert good.stat().st_mode & 0o777 == 0o600
    with pytest.raises(CommandError, match="exists already"):
        call_command("backup", str(good))
    cut.write_bytes(good.read_bytes()[:-200])
    for path, message in [(cut, "damaged"), (tmp_path / "absent.zip", "No such file")]:
        with pytest.raises(CommandError, match=message):
            call_command("restore", str(path))
    hub = new_hub(tmp_path / "other")
    assert "WORKBENCH_OLD_ENCRYPTION_KEYS" in hub.attempt("restore", good, CREDENTIAL_ENCRYPTION_KEY="other").stderr
    assert "billing" in hub.attempt("restore", good, WORKBENCH_EXTRA_APPS="").stderr
