"""The protocol over HTTP, on a server that runs as a process of its own."""

import json
import shutil
import subprocess
from pathlib import Path

import jwt
import pytest
from authlib.integrations.httpx_client import OAuth2Client

from tests.support.apps import CALLBACK, SIGNED_OUT, Product
from tests.support.environment import PROJECT, skip_or_fail

NODE_MODULES = PROJECT / ".venv/node/node_modules"
REFUSALS = {
    "noVerifier": "invalid_grant",
    "anotherAppsCode": "invalid_grant",
    "notAMember": "access_denied",
    "anotherAppsToken": "invalid_grant",
    "reusedCode": "invalid_grant",
    "afterReuse": "invalid_grant",
    "afterRevocation": "invalid_grant",
}


@pytest.fixture
def openid_client(tmp_path):
    if not (shutil.which("node") and (NODE_MODULES / "openid-client").exists()):
        skip_or_fail("needs Node 20 and `npm install --prefix .venv/node --no-package-lock openid-client`")
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    script = shutil.copy(Path(__file__).with_name("openid_client.mjs"), tmp_path)
    return lambda **given: json.loads(subprocess.check_output(["node", script, json.dumps(given)], timeout=120))


def test_openid_client_signs_in_switches_and_signs_out(openid_client, committed_cast, twin):
    ada, confidential, public = committed_cast.ada, Product(), Product(public=True)
    ada.join(committed_cast.globex)
    seen = openid_client(
        issuer=twin.start().url,
        cookie=f"sessionid={ada.browser.session.session_key}",
        callback=CALLBACK,
        signedOut=SIGNED_OUT,
        confidential={"id": confidential.app.id, "secret": confidential.secret},
        open={"id": public.app.id},
    )
    assert {
        way: (journey["benches"], journey["email"], journey["refusals"]) for way, journey in seen["journeys"].items()
    } == dict.fromkeys(["none", "basic", "post"], (["acme", "acme", "globex"], ada.email, REFUSALS))
    assert seen["afterSignOut"] == [SIGNED_OUT, "login_required"]


def refresh_at(hub, product, tokens):
    with OAuth2Client(product.app.id, product.secret) as client:
        return client.refresh_token(f"{hub.url}/oauth/token", tokens["refresh_token"])


def key_id(tokens):
    return jwt.get_unverified_header(tokens["access_token"])["kid"]


def test_another_node_follows_a_rotation_at_once(committed_cast, twin, configure, command):
    configure(base_url=twin.url)
    product = Product()
    before = refresh_at(twin.start("dev"), product, product.sign_in(committed_cast.ada))
    keys_held_by_the_app = jwt.PyJWKSet.from_dict(twin.client().get("/oauth/jwks").json())

    current = command("app", "rotate-keys")
    after = refresh_at(twin, product, before)
    assert key_id(before) != key_id(after) == current
    for tokens in (before, after):
        key = keys_held_by_the_app[key_id(tokens)]
        assert jwt.decode(tokens["access_token"], key, audience=product.app.id, issuer=twin.url)["org_slug"] == "acme"
        assert twin.client(tokens["access_token"]).get("/api/tenants/acme").status_code == 200


def test_a_restored_hub_keeps_its_keys_apps_and_sign_ins(committed_cast, twin, deployment, configure, tmp_path):
    configure(base_url=deployment.url)
    product = Product()
    in_the_backup = product.sign_in(committed_cast.ada)
    twin.run("backup", tmp_path / "hub.zip")
    refreshed_since, begun_since = product.refresh(in_the_backup), product.sign_in(committed_cast.ben)

    deployment.run("restore", tmp_path / "hub.zip")
    restored = deployment.start("dev")
    assert restored.client(in_the_backup["access_token"]).get("/api/tenants/acme").status_code == 200
    tokens = refresh_at(restored, product, refreshed_since)
    assert (key_id(tokens), product.claims(tokens)["org_slug"]) == (key_id(in_the_backup), "acme")
    assert restored.client(begun_since["access_token"]).get("/api/tenants/acme").status_code == 401
