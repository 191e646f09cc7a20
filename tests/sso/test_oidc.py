"""OpenID Connect against oidc-provider-mock, as it is and with its answers rewritten."""

import io
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress

import flask
import jwt
import pytest

from accesspolicy.sso.models import Connection
from accesspolicy.sso.protocols import fetching
from tenancy.models import AuditEvent, User
from tests.support.api import refusal
from tests.support.apps import query_of
from tests.support.identity_providers import serving, signer
from tests.support.oidc import provider
from tests.support.sso import NEW, Browser, connect, hold_domain, oidc

CONNECTIONS = "tenants/acme/sso-connections"
KEY = jwt.algorithms.RSAAlgorithm(jwt.algorithms.RSAAlgorithm.SHA256).prepare_key(signer().key)


@pytest.fixture(scope="module")
def rewriting():
    """A provider whose ID tokens are signed anew, with a key of ours, after `changes` have been made to them."""
    changes = {}

    def token(answer):
        claims = jwt.decode(answer["id_token"], options={"verify_signature": False}) | changes.get("claims", {})
        key, algorithm = changes.get("signing", (KEY, "RS256"))
        return answer | {"id_token": jwt.encode({k: v for k, v in claims.items() if v is not None}, key, algorithm)}

    with provider(
        issue_token=token,
        jwks=lambda _: {"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)]},
        userinfo=lambda answer: answer | changes.get("userinfo", {}),
        openid_config=lambda answer: answer | changes.get("discovery", {}),
    ) as url:
        yield url, changes


@pytest.fixture
def changes(cast, loopback, rewriting):
    hold_domain(cast)
    connect(cast, **oidc(rewriting[0]))
    rewriting[1].clear()
    return rewriting[1]


def test_rewriting_nothing_signs_in(changes, browser):
    browser.through(NEW)
    assert browser.address == NEW


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"claims": {"nonce": "another"}}, "nonce"),
        ({"claims": {"nonce": None}}, "nonce"),
        ({"claims": {"aud": "another"}}, "invalid audience"),
        ({"claims": {"aud": ["hub", "another"], "azp": "another"}}, "another client"),
        ({"claims": {"iss": "https://another.test"}}, "invalid issuer"),
        ({"claims": {"exp": 1}}, "expired"),
        ({"claims": {"exp": None}}, "missing required claim"),
        ({"signing": (None, "none")}, "invalid algorithm"),
        ({"signing": ("s3cret" * 6, "HS256")}, "invalid algorithm"),
        ({"signing": (signer("other").key, "RS256")}, "invalid signature"),
        ({"userinfo": {"sub": "another"}}, "someone other"),
    ],
)
def test_a_wrong_id_token_signs_nobody_in(changes, browser, change, said):
    changes.update(change)
    page = browser.through(NEW)
    assert (page.status_code, browser.address) == (403, None)
    assert said in page.text


def test_discovery_must_name_the_issuer(changes, browser):
    changes["discovery"] = {"issuer": "https://another.test"}
    assert "another issuer" in browser.get("/sso/acme/").text


def test_it_sends_a_nonce_and_pkce(okta, browser):
    sent = query_of(browser.get("/sso/acme/")["Location"])
    assert (bool(sent["nonce"]), len(sent["code_challenge"]), sent["code_challenge_method"]) == (True, 43, "S256")


def test_an_answer_works_once_and_only_in_the_browser_that_asked(okta, browser):
    back, other = browser.consent(browser.get("/sso/acme/"), NEW), Browser()
    assert (other.get(back).status_code, other.address) == (403, None)
    assert [browser.get(back).status_code for _ in range(2)] == [302, 403]


def test_an_answer_for_one_connection_is_refused_at_another(cast, okta, issuer, browser):
    other = connect(cast, "globex", **oidc(issuer))
    back = browser.consent(browser.get("/sso/acme/"), NEW)
    assert "This sign-in is over" in browser.get(back.replace(okta.id, other.id)).text


def test_two_tabs_can_each_finish(okta, browser):
    first, second = (browser.consent(browser.get("/sso/acme/"), NEW) for _ in range(2))
    assert [browser.get(back)["Location"] for back in (first, second)] == ["/t/acme/"] * 2


def start_test(cast, issuer):
    made, browser = cast.ada.api.post(CONNECTIONS, {"name": "Okta", **oidc(issuer)}, 201), Browser()
    browser.force_login(cast.ada.user)
    return browser, browser.post(f"/t/acme/sso/{made['id']}/test/")


def test_a_test_shows_the_claims_makes_it_active_and_signs_nobody_in(cast, issuer, loopback):
    hold_domain(cast)
    browser, leaving = start_test(cast, issuer)
    assert browser.get("/sso/acme/").status_code == 404
    page = browser.get(browser.consent(leaving, NEW, name="<b>New</b>"))
    assert "&lt;b&gt;New" in page.text
    assert (Connection.objects.get().state, browser.address) == ("active", cast.ada.email)
    assert not User.objects.filter(email=NEW).exists()


def test_a_test_that_fails_says_why(cast, issuer, loopback):
    browser, leaving = start_test(cast, issuer)
    assert "verified domains" in browser.get(browser.consent(leaving, NEW)).text
    assert Connection.objects.get().state == "pending"


def test_an_owner_cannot_skip_the_test(cast, issuer, loopback):
    made = cast.ada.api.post(CONNECTIONS, {"name": "Okta", **oidc(issuer)}, 201)
    assert refusal(cast.ada.api.patch(f"{CONNECTIONS}/{made['id']}", {"state": "active"})) == (403, "operator_required")


def test_the_secret_is_sealed_and_never_shown(cast, okta):
    shown = [cast.ada.api.rows(CONNECTIONS), cast.ada.browser.get(f"/t/acme/sso/{okta.id}/").text, okta.client_secret]
    assert "s3cret" not in str([*shown, *AuditEvent.objects.values("before", "after")])


def test_a_private_address_and_plain_http_are_refused(cast, issuer, configure):
    configure(webhook_private_hosts=("127.0.0.1/32",))
    for url, code in (issuer, "private_address"), ("http://idp.test", "https_required"), ("idp.test", "invalid_url"):
        assert refusal(cast.ada.api.post(CONNECTIONS, {"name": "Okta", **oidc(url)})) == (400, code)


@pytest.mark.parametrize("endpoint", ["token_endpoint", "jwks_uri", "userinfo_endpoint"])
def test_a_discovered_address_meets_the_same_guard(cast, rewriting, configure, browser, endpoint):
    url, changes = rewriting
    changes.clear()
    changes["discovery"] = {endpoint: f"{url}/private"}
    configure(sso_private_hosts=("localhost",))
    connect(cast, **oidc(url.replace("127.0.0.1", "localhost")))
    page = browser.get("/sso/acme/")
    assert (page.status_code, f"{endpoint} cannot be used" in page.text) == (502, True)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (("Inner secret", 500), "status 500"),
        (("Inner secret", 302, {"Location": "/elsewhere"}), "not followed"),
        (("Inner secret", 200), "JSON object"),
        (("Inner secret" * 50_000, 200), "over 512 KB"),
    ],
    ids=["error", "redirect", "not json", "huge"],
)
def test_a_wrong_answer_is_named_and_never_quoted(cast, loopback, browser, answer, said):
    app = flask.Flask("wrong")
    app.get("/.well-known/openid-configuration")(lambda: answer)
    with serving(app) as url:
        connect(cast, **oidc(url))
        page = browser.get("/sso/acme/")
    assert (page.status_code, said in page.text, "Inner secret" in page.text) == (502, True, False)


@contextmanager
def trickling():
    """Sends a byte of a header now and then, and never finishes."""
    done = threading.Event()

    def serve():
        with listener.accept()[0] as peer, suppress(ConnectionError):
            peer.sendall(b"HTTP/1.1 200 OK\r\nSlow: ")
            while not done.wait(0.02):
                peer.sendall(b"x")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        done.set()


def test_a_provider_that_trickles_meets_the_deadline(cast, loopback, browser, monkeypatch):
    monkeypatch.setattr(fetching, "DEADLINE_SECONDS", 0.3)
    with trickling() as url:
        connect(cast, **oidc(url))
        assert "did not answer within" in browser.get("/sso/acme/").text


def test_a_provider_that_is_down_is_named(cast, loopback, browser):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        connect(cast, **oidc(f"http://127.0.0.1:{not_listening.getsockname()[1]}"))
        assert "could not be reached" in browser.get("/sso/acme/").text


def test_one_customers_waiting_calls_hold_up_no_other(cast, okta, issuer, browser):
    connect(cast, "globex", **oidc(issuer))
    with ExitStack() as waiting:
        for _ in range(fetching.MAX_CALLS_OF_CUSTOMER):
            waiting.enter_context(fetching.calling(cast.globex.id))
        assert [browser.get(f"/sso/{bench}/").status_code for bench in ("globex", "acme")] == [502, 302]


def test_the_command(cast, issuer, loopback, command, monkeypatch, browser):
    hold_domain(cast)
    monkeypatch.setattr("sys.stdin", io.StringIO("s3cret\n"))
    options = ["--issuer", f"{issuer}/.well-known/openid-configuration", "--client-id", "hub", "--secret-from-stdin"]
    made = command("sso", "add", "acme", "oidc", "Okta", *options, "--json")
    command("sso", "update", "acme", made["id"], "--state", "active")
    browser.through(NEW)
    assert browser.address == NEW
    command("sso", "delete", "acme", made["id"])
    assert command("sso", "list", "acme", "--json") == []
