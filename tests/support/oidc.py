"""OpenID Connect providers on loopback, and a visitor who signs in through them."""

import contextlib
import re
import threading

import flask
import httpx
import oidc_provider_mock
from bs4 import BeautifulSoup
from werkzeug.serving import make_server

from tests.support.server import eventually


@contextlib.contextmanager
def provider(**changes):
    """Yields the issuer. Each keyword names an endpoint of the mock, with a function that rewrites its JSON answer."""
    app = oidc_provider_mock.app()

    @app.after_request
    def rewrite(response):
        if change := changes.get((flask.request.endpoint or "").rpartition(".")[2]):
            return flask.make_response(change(response.json))
        return response

    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.05])
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


class Visitor:
    """A browser. `hub.issuers` maps each provider's name to its issuer."""

    def __init__(self, hub):
        self.hub, self.client = hub, hub.client()
        self.client.follow_redirects = True
        self.log_start = len(hub.log)

    def submit(self, page, button, **fields):
        form = BeautifulSoup(page.text, "html.parser").find("button", string=button).find_parent("form")
        hidden = {field["name"]: field.get("value", "") for field in form.select("[type=hidden]")}
        return self.client.post(page.url.join(form.get("action") or page.url.path), data=hidden | fields)

    def consent(self, page, subject, via, claims):
        httpx.put(f"{self.hub.issuers[via]}/users/{subject}", json=claims).raise_for_status()
        assert page.url.params["code_challenge"]
        return self.client.post(page.url, data={"sub": subject})

    def continue_as(self, subject, *, via="Corp Id", page="/accounts/login/", verb="Continue with", **claims):
        return self.consent(self.submit(self.client.get(page), f"{verb} {via}"), subject, via, claims)

    def verified_as(self, address, *, subject=None, **options):
        return self.continue_as(subject or address.partition("@")[0], email=address, email_verified=True, **options)

    def mailed(self, address, pattern):
        """From the latest mail to the address since this visitor came."""
        pattern = rf"To: {re.escape(address)}\n.*?\n({pattern})\n"
        return eventually(lambda: re.findall(pattern, self.hub.log[self.log_start :], re.DOTALL))[-1]

    def mailed_code(self, address):
        return self.mailed(address, "[A-Z0-9-]{6,}")

    def verify(self, address):
        return self.submit(self.client.get(self.mailed(address, r"http\S+")), "Confirm")

    @property
    def me(self):
        response = self.client.get("/api/me")
        return response.json() if response.is_success else None

    @property
    def benches(self):
        return [row["tenantSlug"] for row in self.client.get("/api/me/principals").json()["data"]]
