"""What the places where a hub is installed do to it."""

import errno
import os
import sqlite3
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.environment import PROJECT
from tests.support.racing import race
from tests.support.server import Deployment
from workbench import __version__
from workbench.backups.writing import write_backup
from workbench.conf.config import load_config
from workbench.conf.environment import BadSetting, Environment
from workbench.conf.operations import load_operations
from workbench.operations import metrics

URLS = {
    "EMAIL_URL": "smtp://hub:{}@127.0.0.1:587",
    "DATABASE_URL": "postgres://hub:{}@db/hub",
    "CACHE_URL": "redis://hub:{}@cache:6379/0",
    "WORKBENCH_STORAGE_URL": "s3://hub:{}@bucket/prefix",
}


@pytest.fixture
def load(tmp_path):
    def read(**values):
        env = Environment({"WORKBENCH_DATA_DIR": str(tmp_path), "WORKBENCH_BASE_URL": "http://localhost", **values})
        return load_config(env), load_operations(env, local=True)

    return read


@pytest.mark.parametrize("name", URLS)
@pytest.mark.parametrize("secret", ["hunter2/x", "/hunter2", "123/hunter2", "hunter2?x", "a@hunter2/x", "1?hunter2=x"])
def test_a_secret_that_cuts_its_url_short_is_refused_with_the_cause(load, name, secret):
    with pytest.raises(BadSetting, match=f"{name}: .*percent-encoding") as stop:
        load(**{name: URLS[name].format(secret)})
    assert "hunter2" not in str(stop.value)


@pytest.mark.parametrize("written", ["a%2Fb%3F", "a+b=", "a@b", "a#b", "[a]", "a:b,c;d", "pä℀ß", "12345"])
def test_other_secrets_arrive_whole(load, written):
    hub, operations = load(**{name: url.format(written) for name, url in URLS.items()})
    read = [hub.mail["OPTIONS"]["password"], hub.database["PASSWORD"], operations.storage["OPTIONS"]["secret_key"]]
    assert {*read, unquote(urlsplit(hub.cache["LOCATION"]).password)} == {unquote(written)}


def test_a_database_option_may_hold_an_at_sign(load):
    assert load(DATABASE_URL="postgres://db/hub?user=hub@corp")[0].database["OPTIONS"]["user"] == "hub@corp"


def test_s3_keys_come_from_the_usual_variables(load):
    given = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "a/b", "AWS_REGION": "eu-west-1"}
    options = load(WORKBENCH_STORAGE_URL="s3://bucket", **given)[1].storage["OPTIONS"]
    assert [options[name] for name in ("access_key", "secret_key", "region_name")] == list(given.values())


@pytest.mark.parametrize(
    ("given", "port"),
    [
        ({"PORT": "5000"}, 5000),
        ({"PORT": "5000", "WORKBENCH_PORT": "6000"}, 6000),
        ({"PORT": "5000", "WORKBENCH_BASE_URL": "http://localhost:7000"}, 7000),
        ({"WORKBENCH_PORT": "tcp://10.0.0.1:80"}, 8000),
    ],
)
def test_the_port(load, given, port):
    assert load(**given)[0].port == port


@pytest.fixture
def no_hard_links(monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)


def test_hubs_that_start_together_agree_on_a_key_without_hard_links(transactional_db, load, no_hard_links):
    keys = []
    race(*[lambda: keys.append(load()[0].secret_key)] * 6)
    assert keys == [load()[0].secret_key] * 6


def test_a_backup_needs_no_hard_links(transactional_db, no_hard_links, tmp_path):
    write_backup(tmp_path / "hub.zip")
    assert [(path.name, path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("hub.zip", 0o600)]


def test_a_node_clears_the_metrics_of_ended_nodes_only(configure, tmp_path, monkeypatch):
    def start_node():
        metrics.share_between_workers(8000)
        return Path(os.environ["PROMETHEUS_MULTIPROC_DIR"])

    configure(data_dir=tmp_path)
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", "")
    running, ended = start_node(), start_node()
    metrics._held.pop().release()
    assert len({running, ended, start_node()}) == 3
    assert (running.exists(), ended.exists()) == (True, False)


def test_an_old_sqlite_is_refused(load, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(BadSetting, match=r"3\.35 or newer"):
        load()


def after(tmp_path, statement, **settings):
    """A hub whose commands run in a Python that the statement has changed."""
    program = (sys.executable, "-c", f"{statement}; from workbench.cli import main; main()")
    return Deployment(tmp_path, program, PYTHONPATH=f"{PROJECT}{os.pathsep}{tmp_path}", **settings)


def test_an_old_django_is_refused(tmp_path):
    hub = after(tmp_path, "import django; django.VERSION = (5, 2, 1, 'final', 0)")
    assert hub.attempt("serve").stderr == "Django 5.2.1 is too old. Install 5.2.2 or newer.\n"


@pytest.mark.postgres
def test_a_postgresql_that_is_too_old_for_django_is_refused(deployment, tmp_path):
    demand = "import django.db.backends.postgresql.features as f; f.DatabaseFeatures.minimum_database_version = (99,)"
    hub = after(tmp_path, demand, DATABASE_URL=deployment.settings["DATABASE_URL"])
    [line] = hub.attempt("serve").stderr.splitlines()
    assert line.startswith("PostgreSQL 99 or later is required")


def test_another_user_model_is_refused(tmp_path):
    (tmp_path / "theirs.py").write_text("from workbench.settings import *\nAUTH_USER_MODEL = 'auth.User'")
    [line] = after(tmp_path, "pass", DJANGO_SETTINGS_MODULE="theirs").attempt("check").stderr.splitlines()
    assert line.startswith("AUTH_USER_MODEL must be tenancy.User")


def test_the_version_is_the_hubs(tmp_path):
    assert Deployment(tmp_path).run("--version") == f"Workbench {__version__}"


def test_help_lists_the_hubs_commands_in_groups(tmp_path):
    text = Deployment(tmp_path).run("--help")
    assert "Run the hub\n  dev " in text
    assert not [word for word in ("flush", "startproject", "createsuperuser") if word in text]


@pytest.mark.parametrize("arguments", [[], ["help", "serve"], ["tenant", "create", "--help"]])
def test_help_writes_nothing_and_needs_no_good_settings(tmp_path, arguments):
    assert "Usage:" in Deployment(tmp_path, DATABASE_URL="nonsense").run(*arguments)
    assert list(tmp_path.iterdir()) == []
