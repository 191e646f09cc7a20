"""What each version stored must open, whole, in this one."""

import gzip
import json
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import psycopg
import pytest
from django.db import connection

from tests.fixtures.contents import LOGO, PASSWORD
from tests.support.app_visitor import AppVisitor
from tests.support.environment import PROJECT

VERSIONS = sorted(path.parent for path in (PROJECT / "tests/fixtures").glob("*/expected.json"))
OF_THE_CONNECTION = """
from accesspolicy.sso.models import Connection, Identity
from tenancy.encryption import unseal
print(unseal(Connection.objects.get().client_secret), Identity.objects.get().user.email)
"""


def lay_out(stored, dump, hub):
    """Puts the files and the database in place, as the version that stored them left them."""
    data, statements = hub.directory / "data", gzip.decompress(dump.read_bytes()).decode()
    with ZipFile(stored / "backup.zip") as backup:
        backup.extractall(data, [name for name in backup.namelist() if name.startswith("uploads/")])
        (data / "credential_encryption_key").write_text(json.loads(backup.read("manifest.json"))["encryptionKeys"][0])
    if connection.vendor == "sqlite":
        with closing(sqlite3.connect(data / "workbench.sqlite3")) as database:
            database.executescript(statements)
    else:
        with psycopg.connect(hub.settings["DATABASE_URL"]) as database:
            database.execute(statements)


def without_additions(now, then):
    """A later version may add keys to an answer."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_additions(now[key], then[key]) for key in now.keys() & then.keys()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def assert_same_answers(client, answers):
    for path, answer in answers.items():
        assert without_additions(client.get(path).json(), answer) == answer, path


def assert_groups_apps_and_providers_work(hub, partner, expected):
    assert_same_answers(hub.client(expected["scim"]["token"]), expected["scim"]["answers"])
    question = {"principalId": expected["payer"], "action": "pay", "resource": "invoice:1"}
    assert partner.post("/api/tenants/acme/check", json=question).json() == {"allowed": True}
    assert hub.client().get(expected["answers"]["/api/branding"]["logoUrl"]).content == LOGO

    browser, csrf = hub.client(), "a" * 32
    form = {"login": "bea@example.org", "password": PASSWORD, "csrfmiddlewaretoken": csrf}
    browser.post("/accounts/login/", data=form, headers={"Cookie": f"csrftoken={csrf}"})
    visitor = AppVisitor(browser, expected["app"])
    claims = visitor.exchange(visitor.go(visitor.request))
    assert (claims["groups"], claims["features"]) == (["Billing"], ["sso"])

    # No answer shows a provider's secret, or whom it has signed in.
    assert hub.run("shell", "--no-imports", "--command", OF_THE_CONNECTION) == "s3cret ida@example.com"


def test_there_is_a_stored_version():
    assert VERSIONS


@pytest.mark.parametrize("stored", VERSIONS, ids=lambda path: path.name)
def test_a_stored_hub_opens(deployment, stored):
    """In place on the database that stored it, and from its backup on the other."""
    if (dump := stored / f"{connection.vendor}.sql.gz").exists():
        lay_out(stored, dump, deployment)
    else:
        deployment.run("restore", stored / "backup.zip")
    text = (stored / "expected.json").read_text()
    expected = json.loads(text.replace(json.loads(text).get("url", deployment.url), deployment.url))
    owner, partner = (deployment.client(token) for token in expected["tokens"].values())
    deployment.start("serve", "--workers", "1", WORKBENCH_WORKER_IN_SERVER="0")
    assert_same_answers(owner, expected["answers"])
    assert owner.get(expected["blob"]).content == b"Kept"
    assert partner.post("/api/tenants/acme/credentials/mail-key/resolve").json()["secret"] == "a stored secret"
    assert [row["name"] for row in owner.get("/api/tenants/acme/members?q=mína park").json()["data"]] == ["Mina Park"]
    if not stored.name.startswith("0.1."):
        assert_groups_apps_and_providers_work(deployment, partner, expected)
