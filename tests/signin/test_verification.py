"""From the signup form to a verified address, with the slips that people make on the way."""

from datetime import timedelta
from urllib.parse import unquote

import pytest
from django.core import mail
from django.db import transaction
from django.test import Client
from django.utils import timezone

from tenancy.db.locks import lock_addresses, lock_hub
from tenancy.models import User
from tests.support.api import Api
from tests.support.cast import PASSWORD
from tests.support.racing import race
from tests.support.signup import mailed_path, roles, sign_in, sign_up

CHECK_YOUR_EMAIL = "/accounts/confirm-email/"
OTHER_PASSWORD = "quite another passphrase"


@pytest.fixture
def open_hub(cast, configure):
    configure(signup_open=True)


def invite(cast, **fields):
    return cast.ada.api.post("tenants/acme/invites", fields, 201)["token"]


def invited(token):
    client = Client()
    client.get(f"/invite/{token}/")
    return client


def verify(client, address):
    return client.post(mailed_path(address), follow=True)


def choose_password(client, page):
    return client.post(page.request["PATH_INFO"], {"password1": OTHER_PASSWORD, "password2": OTHER_PASSWORD})


def mailed_key(address):
    return unquote(mailed_path(address).split("/")[-2])


def test_a_mistyped_address_is_corrected_and_keeps_its_invite_and_password(cast):
    client = invited(invite(cast))
    sign_up(client, "new@exmaple.com")
    assert "new@example.com" in client.post(CHECK_YOUR_EMAIL, {"email": "New@example.com"}, follow=True).text
    verify(client, "new@example.com")
    assert roles(Api(client=client)) == {"acme": "member"}
    assert User.objects.get(email="new@example.com").check_password(PASSWORD)


def test_the_link_to_the_mistyped_address_stops_working(open_hub):
    client = Client()
    sign_up(client, "new@exmaple.com")
    client.post(CHECK_YOUR_EMAIL, {"email": "new@example.com"})
    assert Client().post(mailed_path("new@exmaple.com")).status_code == 404
    assert not User.objects.filter(email="new@exmaple.com").exists()


def test_a_correction_passes_the_gate(cast, configure):
    configure(signup_open=True, allowed_email_domains=("example.com",))
    client = Client()
    sign_up(client, "new@example.com")
    assert "cannot join by themselves" in client.post(CHECK_YOUR_EMAIL, {"email": "new@example.org"}).text
    assert [message.to for message in mail.outbox] == [["new@example.com"]]


def test_a_correction_to_someones_address_leaves_their_account_alone(cast, open_hub):
    client = Client()
    sign_up(client, "new@example.com")
    assert client.post(CHECK_YOUR_EMAIL, {"email": cast.cy.email})["Location"] == CHECK_YOUR_EMAIL
    assert Api(client=client).get("me").status_code == 401
    assert User.objects.get(id=cast.cy.id).password == cast.cy.user.password


@pytest.mark.parametrize("verified", [True, False])
def test_typing_anothers_address_first_gives_no_hold_on_their_account(cast, open_hub, verified):
    address = cast.cy.email if verified else "waiting@example.com"
    sign_up(Client(), "waiting@example.com")
    before, client = User.objects.get(email=address), Client()
    sign_up(client, address)
    client.post(CHECK_YOUR_EMAIL, {"email": "mine@example.com"})
    assert User.objects.get(id=before.id).email == address
    assert not User.objects.get(email="mine@example.com").has_usable_password()


@pytest.mark.parametrize("signup_open", [False, True])
def test_an_unverified_signup_does_not_hold_the_invite(cast, configure, signup_open):
    configure(signup_open=signup_open)
    token = invite(cast)
    sign_up(invited(token), "new@exmaple.com")
    sign_up(invited(token), "new@example.com")
    elsewhere = Client()
    verify(elsewhere, "new@example.com")
    sign_in(elsewhere, "new@example.com")
    assert roles(Api(client=elsewhere)) == {"acme": "member"}


def test_a_link_verifies_no_more_accounts_than_it_has_uses(cast):
    token = invite(cast)
    for address in ("first@example.com", "second@example.com"):
        sign_up(invited(token), address)
    verify(Client(), "second@example.com")
    refused = verify(Client(), "first@example.com")
    assert (refused.status_code, "used up" in refused.text) == (409, True)
    assert not User.objects.get(email="first@example.com").email_verified


def test_racing_verifications_take_one_place(committed_cast):
    token, addresses = invite(committed_cast), [f"p{n}@example.com" for n in range(4)]
    for address in addresses:
        sign_up(invited(token), address)
    answers = race(*(lambda path=path: Client().post(path).status_code for path in map(mailed_path, addresses)))
    assert sorted(answers) == [302, 409, 409, 409]


@pytest.mark.parametrize("way", ["signup", "correction", "taken addresses"])
def test_a_one_use_link_mails_ten_addresses_at_most(cast, way):
    client, addresses = invited(invite(cast)), [f"p{n}@example.com" for n in range(14)]
    if way == "taken addresses":
        for address in addresses:
            cast.partner.post("users", {"email": address}, 201)
    for address in addresses:
        if way == "correction" and mail.outbox:
            client.post(CHECK_YOUR_EMAIL, {"email": address})
        else:
            sign_up(client, address)
    assert len(mail.outbox) == 10


@pytest.mark.postgres
def test_accounts_are_made_and_verified_while_the_hub_and_another_address_are_locked(committed_cast):
    token = invite(committed_cast)

    def come_in():
        client = invited(token)
        sign_up(client, "new@example.com")
        verify(client, "new@example.com")
        made = committed_cast.partner.post("users", {"email": "made@example.com"})
        return roles(Api(client=client)), made.status_code

    with transaction.atomic():
        lock_hub()
        lock_addresses("other@example.com")
        assert race(come_in) == [({"acme": "member"}, 201)]


def test_the_form_is_filled_with_the_invited_address(cast):
    page = invited(invite(cast, email="new@example.com")).get("/accounts/signup/")
    assert page.context["form"]["email"].value() == "new@example.com"


def test_the_form_can_be_used_without_the_invite(cast, open_hub):
    client = invited(invite(cast, email="new@example.com"))
    assert "without the invite" in sign_up(client, "other@example.com").text
    client.post("/accounts/signup/without-invite/")
    sign_up(client, "other@example.com")
    verify(client, "other@example.com")
    assert roles(Api(client=client)) == {"workbench": "member"}


def test_a_closed_hub_says_what_another_address_needs(cast):
    page = sign_up(invited(invite(cast, email="new@example.com")), "other@example.com")
    assert "ask for an invite to that one" in page.text


def test_after_two_passwords_verifying_leads_to_choosing_one(open_hub):
    client = Client()
    sign_up(client, "new@example.com")
    client.post("/accounts/signup/", {"email": "new@example.com", "password1": OTHER_PASSWORD})
    page = verify(client, "new@example.com")
    assert "Choose a password" in page.text
    choose_password(client, page)
    assert roles(Api(client=client)) == {"workbench": "member"}


def test_after_two_passwords_an_app_gets_the_key_to_choose_one(open_hub):
    for password in (PASSWORD, OTHER_PASSWORD):
        Api().post("auth/app/v1/auth/signup", {"email": "new@example.com", "password": password}, 401)
    [flow] = Api().post("auth/app/v1/auth/email/verify", {"key": mailed_key("new@example.com")}, 401)["data"]["flows"]
    done = Api().post("auth/app/v1/auth/password/reset", {"key": flow["key"], "password": PASSWORD}, 200)
    assert done["data"]["user"]["email"] == "new@example.com"


def test_a_second_signup_gets_a_link_and_keeps_its_invite(cast, open_hub, time_machine):
    sign_up(Client(), "new@example.com")
    time_machine.move_to(timezone.now() + timedelta(minutes=4))
    sign_up(invited(invite(cast)), "new@example.com")
    assert ["Verify your address" in message.subject for message in mail.outbox] == [True, True]
    elsewhere = Client()
    verify(elsewhere, "new@example.com")
    sign_in(elsewhere, "new@example.com")
    assert roles(Api(client=elsewhere)) == {"acme": "member"}


def test_a_strangers_signup_ties_no_invite_to_an_account_made_for_someone(cast):
    made = cast.partner.post("users", {"email": "new@example.com"}, 201)
    sign_up(invited(invite(cast)), "new@example.com")
    client = Client()
    client.post("/accounts/password/reset/", {"email": "new@example.com"})
    choose_password(client, client.get(mailed_path("new@example.com"), follow=True))
    assert (Api(client=client).get("me", 200)["id"], roles(Api(client=client))) == (made["id"], {})


@pytest.mark.parametrize("way", ["button", "sign-in", "signup"])
def test_asking_again_too_soon_says_how_long_to_wait(open_hub, time_machine, way):
    time_machine.move_to(timezone.now(), tick=False)
    client = Client()
    client.get(sign_up(client, "new@example.com")["Location"])
    time_machine.shift(150)
    page = {
        "button": lambda: client.post(CHECK_YOUR_EMAIL, follow=True),
        "sign-in": lambda: sign_in(client, "new@example.com"),
        "signup": lambda: client.get(sign_up(client, "new@example.com")["Location"]),
    }[way]()
    [note] = map(str, page.context["messages"])
    assert ("wait 30 seconds" in note, len(mail.outbox)) == (True, 1)


def test_a_new_link_is_sent_after_the_wait(open_hub, time_machine):
    client = Client()
    sign_up(client, "new@example.com")
    time_machine.move_to(timezone.now() + timedelta(seconds=182))
    client.post(CHECK_YOUR_EMAIL)
    assert len(mail.outbox) == 2


@pytest.fixture
def moving(cast, time_machine):
    """The browser of someone who has just asked to change their address."""
    time_machine.move_to(timezone.now(), tick=False)
    client = Client()
    sign_in(client, cast.cy.email)
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    client.post("/accounts/email/", {"email": "next@example.com", "action_add": ""}, follow=True)
    return client


def test_a_change_of_address_says_how_long_to_wait(moving):
    page = moving.post("/accounts/email/", {"email": "next@example.com", "action_send": ""}, follow=True)
    assert ("wait 3 minutes" in page.text, len(mail.outbox)) == (True, 1)


def test_an_app_is_told_how_long_to_wait(moving):
    answer = moving.put("/api/auth/browser/v1/account/email", {"email": "next@example.com"}, "application/json")
    assert (answer.status_code, answer["Retry-After"]) == (403, "180")


@pytest.mark.parametrize(
    ("settings_", "can_sign_up"),
    [
        ({"signup_open": True}, True),
        ({"signup_open": True, "allowed_email_domains": ("example.org",)}, False),
        ({"signup_open": False}, False),
    ],
)
def test_trying_an_address_says_whether_it_can_make_an_account(cast, configure, settings_, can_sign_up):
    configure(**settings_)
    cast.ada.api.patch("tenants/acme/access-policy", {"selfSignup": "open"}, 200)
    answer = cast.ada.api.get("tenants/acme/access-policy/verdict?email=new@example.com", 200)
    page = cast.ada.browser.get("/t/acme/who-can-join/?address=new@example.com").text
    assert answer["canSignUp"] == ("Can join." in page) == ("cannot make an account" not in page) == can_sign_up
