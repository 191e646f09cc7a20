"""The data set of `dataset.sql` as Python sees it, to check answers against, and the means to load it."""

import hashlib
import random
import subprocess
from pathlib import Path
from typing import NamedTuple

import psycopg

from tests.support.postgres import find_programs
from tests.support.server import Deployment

HERE = Path(__file__).parent
PEOPLE, LARGE_TENANTS, LARGE, SMALL, SEATS = 20_000, 500, 55, 15, 50_000


class Caller(NamedTuple):
    person: int
    tenant: int
    is_admin: bool
    token: str


def _tenant_of(seat):
    in_large = LARGE_TENANTS * LARGE
    return seat // LARGE + 1 if seat < in_large else (seat - in_large) // SMALL + LARGE_TENANTS + 1


def slugs_of(person):
    return {f"tenant-{_tenant_of(seat)}" for seat in range(person - 1, SEATS, PEOPLE)}


def names_in(tenant):
    return {f"user{seat % PEOPLE + 1}" for seat in range((tenant - 1) * LARGE, tenant * LARGE)}


def token_of(person):
    return hashlib.md5(f"tok{person}".encode()).hexdigest()


def _shuffled_callers(seats):
    random.Random(1).shuffle(seats)
    return [Caller(s % PEOPLE + 1, _tenant_of(s), s % LARGE == 0, token_of(s % PEOPLE + 1)) for s in seats]


def callers():
    """The admin and one plain member of each large tenant, in a fixed random order."""
    return _shuffled_callers([tenant * LARGE + place for tenant in range(LARGE_TENANTS) for place in (0, 1)])


def everyone():
    """Each person once, in their first seat."""
    return _shuffled_callers(list(range(PEOPLE)))


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def create_database(cluster, name):
    execute(cluster.url(), f"CREATE DATABASE {name}")
    return cluster.url(name)


def load(url, *scripts, scale=1):
    files = [f"--file={path}" for path in (HERE / "dataset.sql", *scripts)]
    options = ["--quiet", "--set=ON_ERROR_STOP=1", f"--set=scale={scale}", *files, "--command=VACUUM ANALYZE"]
    subprocess.run([find_programs() / "psql", *options, url], check=True)


def loaded_hub(url, directory, *scripts, scale=1):
    hub = Deployment(directory, DATABASE_URL=url)
    hub.run("setup", "--email", "operator@example.com")
    load(url, HERE / "hub.sql", *scripts, scale=scale)
    return hub
