"""The real server and commands, as processes on a fresh data directory."""

import json
import os
import socket
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.environment import PROJECT, free_port, skip_or_fail
from tests.support.server import Deployment, eventually

PUBLIC = {
    "WORKBENCH_BASE_URL": "https://hub.example.com",
    "EMAIL_URL": "consolemail://",
    "SECRET_KEY": "s" * 50,
    "CREDENTIAL_ENCRYPTION_KEY": "k" * 50,
}


def one_line_refusal(result):
    assert (result.returncode != 0, result.stdout, len(result.stderr.splitlines())) == (True, "", 1), result.stderr
    return result.stderr


def test_commands_that_start_together_on_a_fresh_directory_all_work(deployment):
    with ThreadPoolExecutor() as pool:
        tokens = list(pool.map(lambda name: deployment.run("token", "create", "--partner", "--name", name), "abc"))
    assert all(token.startswith("wbp_") and "\n" not in token for token in tokens)
    assert deployment.run("tenant", "list", "--json") == "[]"
    assert {finding["level"] for finding in json.loads(deployment.run("doctor", "--json"))} == {"ok"}


def test_refusals_are_one_line(deployment):
    assert "WORKBENCH_SIGNUP" in one_line_refusal(deployment.attempt("serve", WORKBENCH_SIGNUP="maybe"))
    assert "WORKBENCH_BASE_URL" in one_line_refusal(deployment.attempt("serve", "--host", "0.0.0.0"))
    assert "nope" in one_line_refusal(deployment.attempt("member", "list", "nope"))
    assert "bench" in one_line_refusal(deployment.attempt("member", "list"))
    assert "UTF-8" in one_line_refusal(deployment.attempt("member", "list", b"\xff"))
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        assert "--port" in one_line_refusal(deployment.attempt("dev", "--port", str(taken.getsockname()[1])))
    nobody_home = f"postgres://hub@127.0.0.1:{free_port()}/hub"
    assert "DATABASE_URL" in one_line_refusal(deployment.attempt("tenant", "tree", DATABASE_URL=nobody_home))


def test_a_public_hub_prints_its_setup_link_and_sets_secure_cookies(deployment):
    hub = deployment.start(**PUBLIC)
    link = next(line for line in hub.log.splitlines() if line.startswith("https://hub.example.com/setup/"))
    response = hub.client().get(link.removeprefix("https://hub.example.com"), headers={"Host": "hub.example.com"})
    assert response.headers["Location"] == "/accounts/signup/"
    assert "Secure" in response.headers["Set-Cookie"]


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) not in (2, 3, 4), reason="Needs few cores")
def test_each_worker_keeps_to_a_core_and_so_does_its_replacement(deployment):
    expected = [[core] for core in sorted(os.sched_getaffinity(0))]
    main = psutil.Process(deployment.start("serve", "--workers", str(len(expected))).process.pid)

    def cores():
        return {worker: worker.cpu_affinity() for worker in main.children()}

    eventually(lambda: sorted(cores().values()) == expected)
    dead = main.children()[0]
    dead.kill()
    eventually(lambda: dead not in main.children() and sorted(cores().values()) == expected)


def test_bodies_slow_senders_and_revocation_on_two_workers(committed_cast, twin):
    hub, cast = twin.start(), committed_cast
    client, as_json = hub.client(cast.ada.token), {"Content-Type": "application/json"}
    chunked = client.patch("/api/tenants/acme", content=iter([b'{"name":', b'"Chunked"}']), headers=as_json)
    assert chunked.json()["name"] == "Chunked"
    for body in (b" " * 2**21, iter([b" " * 2**16] * 32)):
        assert client.patch("/api/tenants/acme", content=body, headers=as_json).json()["code"] == "too_large"

    for odd in ("application/json; charset=rot13", "application/json; a*=bogus''%ff"):
        assert client.get("/api/tenants?q=a", headers={"Content-Type": odd}).status_code == 400
    assert client.get("/", headers={"Cookie": 'sessionid="aaaaaaaaa\\000a"'}).status_code == 400
    assert client.post("/api/auth/app/v1/auth/login", content=b"9" * 5000).status_code == 400

    stalled = [socket.create_connection(("127.0.0.1", hub.port)) for _ in range(40)]
    for connection in stalled:
        connection.sendall(b"POST /api/tenants HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 100\r\n\r\n{")
    assert {hub.client(cast.cy.token).get("/api/tenants/acme").status_code for _ in range(10)} == {200}
    for connection in stalled:
        connection.close()

    cast.cy.user.tokens.all().delete()
    assert {hub.client(cast.cy.token).get("/api/tenants/acme").status_code for _ in range(10)} == {401}
    assert "Traceback" not in hub.log


@pytest.mark.packaging
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_serves_outside_the_checkout(tmp_path, source):
    if source == "git" and not (PROJECT / ".git").exists():
        skip_or_fail("needs a git checkout")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    package = f"git+file://{PROJECT}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, PROJECT], check=True)
        package = next(tmp_path.glob("*.whl"))
    venv.create(tmp_path / "venv")
    # Only the git install fetches its own dependencies, which proves that they are all declared.
    borrowed = ["--no-deps"] if source == "wheel" else []
    subprocess.run(
        [*pip, "--python", tmp_path / "venv/bin/python", "install", "--no-compile", *borrowed, package], check=True
    )
    if borrowed:
        (next(tmp_path.glob("venv/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    hub = Deployment(
        tmp_path,
        [tmp_path / "venv/bin/workbench"],
        WORKBENCH_DATA_DIR="",
        XDG_DATA_HOME=str(tmp_path),
        HOME=str(tmp_path),
    )
    try:
        client = hub.start().client()
        assert "Set up your hub" in client.get("/", follow_redirects=True).text
        for path in ("/static/workbench/theme.css", "/static/unfold/css/styles.css", "/api/docs", "/readyz"):
            assert client.get(path).status_code == 200
        assert list(tmp_path.rglob("workbench-hub/workbench.sqlite3"))
    finally:
        hub.stop()
