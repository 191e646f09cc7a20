"""How each contender is installed, loaded with the data set, started and asked."""

import base64
import hmac
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import quote

import httpx

from benchmarks import sign_ins, ways_in
from benchmarks.dataset import HERE, create_database, load, loaded_hub, names_in, slugs_of
from benchmarks.load import Operation
from benchmarks.ways_in import CHECK, MEMBERS, TENANTS
from tests.support.environment import free_port
from tests.support.server import Deployment

WORKERS = "2"
# The peers' packages are installed here, once.
INSTALLS = HERE.parent / ".venv" / "peers"
INVITE, BATCH = "create an invite", "batch"


@dataclass
class Contender:
    name: str
    server: Deployment
    arguments: list[str]
    credential: Callable
    operations: dict[str, Operation]
    invites_table: str


class Peer(Deployment):
    def answers(self):
        assert self.process.poll() is None, self.log
        try:
            return bool(httpx.get(self.url))
        except httpx.TransportError:
            return False


def _fifty_of(caller, names):
    return len(set(names)) == 50 and set(names) <= names_in(caller.tenant)


def workbench(cluster, directory):
    def at(route):
        return lambda caller: f"/api/tenants/tenant-{caller.tenant}/{route}"

    question = {"resource": "invites", "action": "manage"}
    batch = {"checks": [{"resource": f"invoice:{n}", "action": ("read", "write")[n % 2]} for n in range(1000)]}
    operations = {
        CHECK: Operation("POST", at("check"), lambda _: question, lambda c, a: a["allowed"] is c.is_admin, "allowed"),
        MEMBERS: Operation(
            "GET", at("members"), None, lambda c, a: _fifty_of(c, [m["name"] for m in a["data"]]), "email"
        ),
        TENANTS: Operation(
            "GET",
            lambda _: "/api/tenants",
            None,
            lambda c, a: {t["slug"] for t in a["data"]} == slugs_of(c.person),
            "slug",
        ),
        INVITE: Operation(
            "POST",
            at("invites"),
            lambda _: {"email": "{unique}@example.com"},
            lambda _, a: a["token"] in a["url"],
            "pending",
            True,
        ),
        BATCH: Operation(
            "POST",
            at("check/batch"),
            lambda _: batch,
            lambda c, a: [result["allowed"] for result in a["results"]] == [True, c.is_admin] * 500,
            "results",
        ),
    }
    hub = loaded_hub(create_database(cluster, "workbench"), directory, HERE / "grants.sql")
    operations |= sign_ins.of_workbench(hub)
    return Contender(
        "Workbench",
        hub,
        ["serve", "--workers", WORKERS],
        lambda caller: ("Authorization", f"Bearer {caller.token}"),
        operations | ways_in.of_workbench(hub, operations),
        "accesspolicy_invite",
    )


def with_access_log(hub, name):
    """A second server on the hub's data, which logs each request in JSON, as a public hub does by default."""
    settings = {key: value for key, value in hub.server.settings.items() if key != "WORKBENCH_PORT"}
    server = Deployment(hub.server.directory, **settings, WORKBENCH_ACCESS_LOG="true", WORKBENCH_LOG_FORMAT="json")
    operations = {name: hub.operations[name] for name in (CHECK, MEMBERS, TENANTS, INVITE)}
    return replace(hub, name=name, server=server, operations=operations)


def installed_by_npm(name):
    source, home = HERE / "peers" / name, INSTALLS / name
    shutil.copytree(source, home, dirs_exist_ok=True)
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--no-fund"], cwd=home, check=True)
    return source, home


def cerbos(cluster, directory):
    """It is handed the role, reads no database and authenticates nobody."""
    source, home = installed_by_npm("cerbos")
    server = Peer(directory, list(home.glob("node_modules/@cerbos/*/cerbos-*")), CERBOS_NO_TELEMETRY="1")
    settings = {
        "telemetry.disabled": "true",
        "server.httpListenAddr": f"127.0.0.1:{server.port}",
        "server.grpcListenAddr": f"127.0.0.1:{free_port()}",
        "storage.driver": "disk",
        "storage.disk.directory": source / "policies",
    }

    def question(caller):
        principal = {"id": f"u{caller.person}", "roles": ["admin" if caller.is_admin else "member"]}
        resource = {"kind": "invites", "id": f"t{caller.tenant}"}
        return {"principal": principal, "resources": [{"actions": ["manage"], "resource": resource}]}

    def is_right(caller, answer):
        return (answer["results"][0]["actions"]["manage"] == "EFFECT_ALLOW") is caller.is_admin

    check = Operation("POST", lambda _: "/api/check/resources", question, is_right, "EFFECT", authenticated=False)
    arguments = ["server", "--log-level=error", *(f"--set={name}={value}" for name, value in settings.items())]
    return Contender("Cerbos", server, arguments, lambda _: ("X-Caller", "race"), {CHECK: check}, "")


def better_auth(cluster, directory):
    (source, home), secret = installed_by_npm("better_auth"), "only-for-the-benchmark-" + "5e1f" * 8
    url = create_database(cluster, "better_auth")
    server = Peer(directory, ["node"], DATABASE_URL=url, SECRET=secret, WORKERS=WORKERS, NODE_ENV="production")
    server.settings["PORT"] = str(server.port)
    server.run(home / "server.mjs", "migrate")
    load(url, source / "seed.sql")

    def cookie(caller):
        signature = base64.b64encode(hmac.digest(secret.encode(), caller.token.encode(), "sha256")).decode()
        return "Cookie", f"better-auth.session_token={quote(f'{caller.token}.{signature}', safe='')}"

    def at(route):
        return lambda caller: f"/api/auth/organization/{route.format(caller.tenant)}"

    def about(**body):
        return lambda caller: {"organizationId": f"t{caller.tenant}", **body}

    operations = {
        CHECK: Operation(
            "POST",
            at("has-permission"),
            about(permissions={"invitation": ["create"]}),
            lambda c, a: a["success"] is c.is_admin,
            "success",
        ),
        MEMBERS: Operation(
            "GET",
            at("list-members?organizationId=t{}&limit=50"),
            None,
            lambda c, a: _fifty_of(c, [m["user"]["name"] for m in a["members"]]),
            "email",
        ),
        TENANTS: Operation("GET", at("list"), None, lambda c, a: {t["slug"] for t in a} == slugs_of(c.person), "slug"),
        INVITE: Operation(
            "POST",
            at("invite-member"),
            about(email="{unique}@example.com", role="member"),
            lambda c, a: a["organizationId"] == f"t{c.tenant}",
            "pending",
            True,
        ),
        **sign_ins.of_better_auth(),
    }
    return Contender("better-auth", server, [str(home / "server.mjs")], cookie, operations, "invitation")


def django_organizations(cluster, directory):
    source, home = HERE / "peers/django_orgs", INSTALLS / "django_orgs"
    python = home / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", source / "requirements.txt"], check=True)
    url = create_database(cluster, "django_orgs")
    server = Peer(
        directory, [python, "-m"], DATABASE_URL=url, PYTHONPATH=str(source), DJANGO_SETTINGS_MODULE="settings"
    )
    server.run("django", "migrate")
    load(url, source / "seed.sql")

    def at(route):
        return lambda caller: f"/orgs/{caller.tenant}/{route}"

    operations = {
        CHECK: Operation(
            "POST",
            at("check"),
            lambda _: {"permission": "invitation.create"},
            lambda c, a: a["allowed"] is c.is_admin,
            "allowed",
        ),
        MEMBERS: Operation(
            "GET",
            at("members"),
            None,
            lambda c, a: _fifty_of(c, [m["user"]["username"] for m in a["results"]]),
            "email",
        ),
        TENANTS: Operation(
            "GET", lambda _: "/orgs", None, lambda c, a: {t["slug"] for t in a} == slugs_of(c.person), "slug"
        ),
        INVITE: Operation(
            "POST",
            at("invitations"),
            lambda _: {"invitee_identifier": "{unique}@example.com"},
            lambda c, a: a["organization"] == c.tenant,
            "guid",
            True,
        ),
    }
    application = "django.core.wsgi:get_wsgi_application()"
    return Contender(
        "django-organizations",
        server,
        ["gunicorn", "--no-control-socket", "--workers", WORKERS, "--bind", f"127.0.0.1:{server.port}", application],
        lambda caller: ("Authorization", f"Token {caller.token}"),
        operations,
        "organizations_organizationinvitation",
    )


ALL = [workbench, better_auth, django_organizations, cerbos]
