"""Sign-ins to an app through a customer's provider, caught by a fault at each of their steps."""

import itertools
from contextlib import contextmanager

import httpx
import pytest

from tests.support.app_visitor import AppVisitor, connect_provider, register_app
from tests.support.oidc import provider


class SignIns:
    def __init__(self, fleet):
        self.fleet, self.numbers, self.signed_in = fleet, itertools.count(), {}
        partner = fleet.client(fleet.partner_token)
        connect_provider(partner, fleet.enter_context(provider()))
        self.app = register_app(partner)

    def _start(self):
        email, visitor = f"person{next(self.numbers)}@example.com", AppVisitor(self.fleet.client(), self.app)
        return email, visitor, visitor.leave_for_provider(email)

    @contextmanager
    def interrupted(self):
        """During the block one person is at the provider, one has a code, and the others hold refresh tokens."""
        at_provider, with_code, done = self._start(), self._start(), self._start()
        with_code = (*with_code[:2], with_code[1].go(with_code[2]))
        self._finish(*done)
        yield
        self._finish(*at_provider)
        self._finish(*with_code)
        for email, visitor in self.signed_in.items():
            assert visitor.refresh()["email"] == email
            me = self.fleet.client(visitor.tokens["access_token"]).get("/api/me")
            assert me.json()["email"] == email

    def assert_refresh_is_put_off(self):
        """Not `invalid_grant`, on which an app would sign the person out."""
        with pytest.raises(httpx.HTTPStatusError, match="503"):
            next(iter(self.signed_in.values())).refresh()

    def _finish(self, email, visitor, address):
        claims = visitor.exchange(visitor.go(address))
        assert (claims["email"], claims["org_slug"], claims["amr"]) == (email, "acme", ["fed"])
        self.signed_in[email] = visitor
