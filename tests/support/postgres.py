"""A throwaway PostgreSQL cluster on loopback.

`python -m tests.support.postgres COMMAND…` runs a command with TEST_DATABASE_URL pointing at one, unless it is set.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.environment import free_port, skips_are_failures


def find_programs():
    on_path = shutil.which("initdb")
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return Path(on_path).resolve().parent if on_path else installed[-1].parent if installed else None


class Cluster:
    def __init__(self, directory, **settings):
        self.directory = Path(directory)
        self.data = self.directory / "data"
        self.port = free_port()
        self.settings = settings
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(directory, self.user)

    def url(self, database="postgres"):
        return f"postgres://hub@127.0.0.1:{self.port}/{database}"

    def run(self, program, *arguments):
        command = [find_programs() / program, *map(str, arguments)]
        subprocess.run(command, check=True, user=self.user, cwd=self.directory, stdout=subprocess.DEVNULL)

    def create(self):
        self.run("initdb", "-D", self.data, "-A", "trust", "-U", "hub", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")

    def start(self):
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "''"}
        options = " ".join(f"-c {name}={value}" for name, value in (settings | self.settings).items())
        self.run("pg_ctl", "-D", self.data, "-l", self.directory / "log", "-o", options, "-w", "start")

    def stop(self, mode="immediate"):
        if (self.data / "postmaster.pid").exists():
            self.run("pg_ctl", "-D", self.data, "-m", mode, "-w", "stop")


@contextmanager
def throwaway_cluster(copy_of=None, **settings):
    with tempfile.TemporaryDirectory(prefix="workbench-postgres-") as directory:
        cluster = Cluster(directory, **settings)
        if copy_of:
            cluster.run("pg_basebackup", "-d", copy_of.url(), "-D", cluster.data, "-R", "--checkpoint=fast")
        else:
            cluster.create()
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


def main(command):
    if os.environ.get("TEST_DATABASE_URL"):
        return subprocess.call(command)
    if find_programs() is None:
        print("PostgreSQL tests did not run: install PostgreSQL, or set TEST_DATABASE_URL.", file=sys.stderr)
        return int(skips_are_failures())
    with throwaway_cluster(fsync="off", max_connections=200) as cluster:
        return subprocess.call(command, env={**os.environ, "TEST_DATABASE_URL": cluster.url()})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
