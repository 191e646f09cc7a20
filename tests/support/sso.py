"""Acme with example.com and a provider of its own, and a browser that goes between that and the hub in this process."""

import re
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.core import mail
from django.test import Client

from accesspolicy.sso.models import Connection
from tests.support.api import Api
from tests.support.apps import walk
from tests.support.cast import PASSWORD
from tests.support.mfa import code

NEW = "new@example.com"
# Making a client for each call would load the system's certificates each time.
web = httpx.Client()


def hold_domain(cast, bench="acme", name="example.com"):
    domain = cast.partner.post(f"tenants/{bench}/domains", {"domain": name}, 201)
    return cast.partner.patch(f"tenants/{bench}/domains/{domain['id']}", {"verified": True}, 200)


def connect(cast, bench="acme", **details):
    made = cast.partner.post(f"tenants/{bench}/sso-connections", {"name": "Okta", **details}, 201)
    cast.partner.patch(f"tenants/{bench}/sso-connections/{made['id']}", {"state": "active"}, 200)
    return Connection.objects.get(id=made["id"])


def oidc(issuer):
    return {"protocol": "oidc", "issuer": issuer, "clientId": "hub", "clientSecret": "s3cret"}


def local(url):
    return url.removeprefix(settings.HUB.base_url)


class Browser(Client):
    @property
    def api(self):
        return Api(client=self)

    @property
    def address(self):
        """Of whoever is signed in."""
        return self.api.get("me").json().get("email")

    def go(self, path):
        return walk(self, self.get(path))

    def send(self, path, **form):
        return walk(self, self.post(path, form))

    def consent(self, response, email, subject=None, **claims):
        """At the provider, to which the response leads. Returns the path at which the browser comes back."""
        url, subject = urlsplit(response["Location"]), subject or email.partition("@")[0]
        web.put(f"{url.scheme}://{url.netloc}/users/{subject}", json={"email": email, **claims}).raise_for_status()
        return local(web.post(url.geturl(), data={"sub": subject}).headers["Location"])

    def through(self, email, subject=None, *, start="/sso/acme/", **claims):
        return self.go(self.consent(self.go(start), email, subject, **claims))

    def linked(self, person, **options):
        """The first link to an account that is in use, by its own sign-in, which this browser then keeps."""
        self.force_login(person.user)
        self.through(person.email, **options)
        self.send("/accounts/sso/link/")
        return self

    def enter_code(self):
        [sent] = re.findall(r"^[A-Z0-9-]{6,}$", mail.outbox[-1].body, re.MULTILINE)
        return self.send("/accounts/login/code/confirm/", code=sent)

    def enter_factor(self, step=0):
        return self.send("/accounts/2fa/authenticate/", code=code(step=step))

    def by_password(self, person):
        return self.send("/accounts/login/", login=person.email, password=PASSWORD)


def confined(person, **options):
    """A browser in which only the provider has signed this person in."""
    Browser().linked(person, **options)
    browser = Browser()
    browser.through(person.email, **options)
    return browser


def page_of(response):
    return response.request["PATH_INFO"]
