"""Two nodes behind nginx, on PostgreSQL and Redis, all on loopback."""

import os
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress

import boto3
import httpx
import psycopg
from moto.server import ThreadedMotoServer

from tests.support.environment import PROJECT, free_port, skip_or_fail
from tests.support.postgres import find_programs, throwaway_cluster
from tests.support.server import Deployment, eventually

HOST = "hub.example.com"


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or skip_or_fail(f"needs {name}")


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


class Fleet(ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.port = free_port()
        # Nothing listens here until a test starts its own mail server.
        self.mail_port = free_port()
        self.redis_port = free_port()

    def spawn(self, command, port, **options):
        with (self.directory / "services.log").open("a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        self.callback(process.wait)
        self.callback(process.terminate)
        eventually(lambda: listening(port))
        return process

    def postgres(self):
        if find_programs() is None:
            skip_or_fail("needs PostgreSQL")
        return self.enter_context(throwaway_cluster())

    def synchronous_standby(self, primary):
        standby = self.enter_context(throwaway_cluster(copy_of=primary))
        with psycopg.connect(primary.url(), autocommit=True) as admin:
            admin.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
            admin.execute("SELECT pg_reload_conf()")
            eventually(lambda: admin.execute("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'").fetchone())
        return standby

    def pgbouncer(self, cluster, mode="transaction"):
        """Returns the URL of a pool with fewer connections than the nodes open."""
        port, config = free_port(), cluster.directory / "pgbouncer.ini"
        config.write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={cluster.port} user=hub\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\ndefault_pool_size = 5\n"
        )
        self.spawn([program("pgbouncer"), config], port, user=cluster.user)
        return f"postgres://hub@127.0.0.1:{port}/postgres"

    def bucket(self):
        """Returns an S3 bucket, and its URL for the hub."""
        port = free_port()
        server, endpoint = ThreadedMotoServer("127.0.0.1", port, verbose=False), f"http://127.0.0.1:{port}"
        server.start()
        self.callback(server.stop)
        s3 = boto3.resource("s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="k", aws_secret_access_key="s")
        # Moto's servers in one process share their buckets.
        name = f"hub-{port}"
        return s3.create_bucket(Bucket=name), f"s3://k:s@{name}/files?endpoint={endpoint}&region=us-east-1"

    def start_redis(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", ""]
        self.redis = self.spawn(command, self.redis_port)

    def start(self, database_url, **settings):
        """Starts both nodes at once, on a database that has no tables yet."""
        self.start_redis()
        settings |= {
            "DATABASE_URL": database_url,
            "CACHE_URL": f"redis://127.0.0.1:{self.redis_port}/0",
            "EMAIL_URL": f"smtp://127.0.0.1:{self.mail_port}",
            "WORKBENCH_BASE_URL": f"https://{HOST}",
            "WORKBENCH_TRUSTED_PROXIES": "1",
            "SECRET_KEY": "0123456789abcdef" * 4,
            "CREDENTIAL_ENCRYPTION_KEY": "fedcba9876543210" * 4,
        }
        self.nodes = [Deployment(self.directory, **settings, WORKBENCH_GRPC_PORT=str(free_port())) for _ in range(2)]
        for node in self.nodes:
            self.callback(node.stop)
            node.spawn("serve", "--workers", "1")
        for node in self.nodes:
            eventually(node.answers, 120)
        self._start_nginx()
        return self

    def _start_nginx(self):
        here = self.directory
        subject = ["-subj", f"/CN={HOST}", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", here / "privkey.pem", "-out", here / "fullchain.pem"]
        subprocess.run(
            [program("openssl"), "req", "-x509", "-nodes", *subject, *files], check=True, capture_output=True
        )
        site = (PROJECT / "deploy/nginx.conf").read_text()
        for theirs, ours in {
            "resolver 127.0.0.11 valid=2s;": "",
            "node1:8000 resolve": f"127.0.0.1:{self.nodes[0].port}",
            "node2:8000 resolve": f"127.0.0.1:{self.nodes[1].port}",
            "node1:9090 resolve": f"127.0.0.1:{self.nodes[0].settings['WORKBENCH_GRPC_PORT']}",
            "node2:9090 resolve": f"127.0.0.1:{self.nodes[1].settings['WORKBENCH_GRPC_PORT']}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/nginx/tls": str(here),
            "/var/log/nginx": str(here),
        }.items():
            assert theirs in site
            site = site.replace(theirs, ours)
        scratch = "".join(
            f"{kind}_temp_path {here}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        user = "user root;" if os.geteuid() == 0 else ""
        (here / "nginx.conf").write_text(
            f"{user} daemon off; pid {here}/nginx.pid; events {{}} http {{ access_log off; {scratch}\n{site} }}"
        )
        self.spawn([program("nginx"), "-e", "stderr", "-c", here / "nginx.conf"], self.port)

    def client(self, token=None, node=None):
        """Through nginx, or straight to one node in the way that nginx would ask."""
        headers = {
            "Host": HOST,
            "X-Forwarded-Proto": "https",
            **({"Authorization": f"Bearer {token}"} if token else {}),
        }
        return self.enter_context(
            httpx.Client(
                base_url=f"https://127.0.0.1:{self.port}" if node is None else self.nodes[node].url,
                headers=headers,
                verify=ssl.create_default_context(cafile=self.directory / "fullchain.pem"),
                timeout=30,
            )
        )

    def populate(self, instances):
        """Acme, limited to so many instances, with Ada and Cy in one workbench."""
        self.nodes[0].run("setup", "--email", "operator@example.com")
        self.partner_token = self.nodes[0].run("token", "create", "--partner", "--name", "Drill")
        partner = self.client(self.partner_token)

        def post(path, client=partner, **body):
            return client.post(f"/api/{path}", json=body).raise_for_status().json()

        post("tenants", name="Acme")
        self.tokens, self.principals = {}, {}
        for name, role in {"ada": "owner", "cy": "member"}.items():
            user_id = post("users", email=f"{name}@example.com", emailVerified=True)["id"]
            self.principals[name] = post("tenants/acme/members", userId=user_id, role=role)["id"]
            self.tokens[name] = post(f"users/{user_id}/tokens", name="Drill", conversations=True)["token"]
        limits = {"concurrencyLimits": {"maxInstanceCount": instances}}
        partner.patch("/api/tenants/acme/policies/usage", json=limits).raise_for_status()
        room = post("tenants/acme/workbenches", self.client(self.tokens["ada"]), name="Drill")
        self.room = f"tenants/acme/workbenches/{room['id']}"
        return self
