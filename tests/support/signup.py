import re
from urllib.parse import urlsplit

from django.core import mail
from django.test import Client

from tests.support.api import Api
from tests.support.cast import PASSWORD


def mailed_path(address):
    """The path of the link in the latest mail to the address."""
    body = next(message.body for message in reversed(mail.outbox) if message.to == [address])
    return urlsplit(re.search(r"https?://\S+", body)[0]).path


def sign_up(client, address):
    return client.post("/accounts/signup/", {"email": address, "password1": PASSWORD})


def sign_in(client, address):
    return client.post("/accounts/login/", {"login": address, "password": PASSWORD}, follow=True)


def sign_up_and_verify(address, client=None):
    """A new person's whole way in, in one browser. Returns an API client on their session."""
    client = client or Client()
    assert sign_up(client, address).status_code == 302
    client.post(mailed_path(address), follow=True)
    return Api(client=client)


def ask_for_address(client, address):
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    client.post("/accounts/email/", {"email": address, "action_add": ""}, follow=True)


def roles(api):
    return {row["tenantSlug"]: row["role"] for row in api.rows("me/principals")}
