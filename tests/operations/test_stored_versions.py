"""What each version stored must open, whole, in this one."""

import gzip
import json
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest
from django.db import connection

from tests.support.environment import PROJECT

VERSIONS = sorted(path.parent for path in (PROJECT / "tests/fixtures").glob("*/expected.json"))


def lay_out_data_directory(stored, data):
    with ZipFile(stored / "backup.zip") as backup:
        backup.extractall(data, [name for name in backup.namelist() if name.startswith("uploads/")])
        (data / "credential_encryption_key").write_text(json.loads(backup.read("manifest.json"))["encryptionKeys"][0])
    with closing(sqlite3.connect(data / "workbench.sqlite3")) as database:
        database.executescript(gzip.decompress((stored / "sqlite.sql.gz").read_bytes()).decode())


def without_additions(now, then):
    """A later version may add keys to an answer."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_additions(now[key], then[key]) for key in now.keys() & then.keys()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def test_there_is_a_stored_version():
    assert VERSIONS


@pytest.mark.parametrize("stored", VERSIONS, ids=lambda path: path.name)
def test_a_stored_hub_opens(deployment, stored):
    """On SQLite as the database that it was; on PostgreSQL from its backup."""
    if connection.vendor == "sqlite":
        lay_out_data_directory(stored, deployment.directory / "data")
    else:
        deployment.run("restore", stored / "backup.zip")
    expected = json.loads((stored / "expected.json").read_text())
    owner, partner = (deployment.client(token) for token in expected["tokens"].values())
    deployment.start("serve", "--workers", "1", WORKBENCH_WORKER_IN_SERVER="0")
    for path, answer in expected["answers"].items():
        assert without_additions(owner.get(path).json(), answer) == answer, path
    assert owner.get(expected["blob"]).content == b"Kept"
    assert partner.post("/api/tenants/acme/credentials/mail-key/resolve").json()["secret"] == "a stored secret"
    assert [row["name"] for row in owner.get("/api/tenants/acme/members?q=mína park").json()["data"]] == ["Mina Park"]
