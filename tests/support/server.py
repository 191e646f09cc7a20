"""The real server and the real commands, as processes."""

import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg
from django.conf import settings as django_settings
from django.db import connection

from tests.support.environment import PROJECT, free_port, without_hub_settings


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Deployment:
    """A data directory and settings, in which to run commands and a server."""

    def __init__(self, directory, program=(sys.executable, PROJECT / "manage.py"), **settings):
        self.directory = Path(directory)
        self.program = list(program)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"WORKBENCH_DATA_DIR": f"{directory}/data", "WORKBENCH_PORT": str(self.port), **settings}
        self.log_path = self.directory / f"server-{self.port}.log"
        self.process = None

    def environment(self, **settings):
        # With bytecode cached, as in an installed hub.
        return {**without_hub_settings(os.environ), "PYTHONDONTWRITEBYTECODE": "", **self.settings, **settings}

    def attempt(self, *arguments, timeout=120, **settings):
        return subprocess.run(
            [*self.program, *arguments],
            env=self.environment(**settings),
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def run(self, *arguments, **settings):
        result = self.attempt(*arguments, **settings)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def spawn(self, *arguments, **settings):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                [*self.program, *(arguments or ["serve", "--workers", "2"])],
                env=self.environment(**settings),
                cwd=self.directory,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def start(self, *arguments, **settings):
        self.spawn(*arguments, **settings)
        eventually(self.answers, 90)
        return self

    def answers(self):
        assert self.process.poll() is None, self.log
        try:
            return httpx.get(f"{self.url}/healthz").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.kill()
                raise

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    @property
    def log(self):
        return self.log_path.read_text()

    def mailed_link(self, address):
        pattern = rf"To: {re.escape(address)}\n.*?(http\S+)"
        return eventually(lambda: re.findall(pattern, self.log, re.DOTALL))[-1]

    def client(self, token=None):
        return httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=30
        )


def postgres_url(database):
    return urlsplit(django_settings.ENVIRONMENT.text("DATABASE_URL"))._replace(path=f"/{database}").geturl()


def _administer(statement):
    with psycopg.connect(postgres_url("postgres"), autocommit=True) as admin:
        admin.execute(statement)


@contextmanager
def own_hub(directory, **settings):
    """An empty hub, not yet started, on the kind of database that this run tests."""
    hub, name = Deployment(directory, **settings), f"hub_{uuid.uuid4().hex}"
    with ExitStack() as at_the_end:
        if connection.vendor == "postgresql":
            _administer(f"CREATE DATABASE {name}")
            at_the_end.callback(_administer, f"DROP DATABASE {name} WITH (FORCE)")
            hub.settings["DATABASE_URL"] = postgres_url(name)
        at_the_end.callback(hub.stop)
        yield hub
