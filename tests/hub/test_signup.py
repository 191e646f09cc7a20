from datetime import timedelta
from urllib.parse import unquote

import pytest
from allauth.account.models import EmailAddress
from django.core import mail
from django.core.cache import cache
from django.test import Client
from django.utils import timezone

from accesspolicy.signin.signup import Arrival, provision, setup_link
from tenancy.models import Membership, Tenant, User
from tests.support.api import Api, refusal
from tests.support.cast import PASSWORD, Person
from tests.support.racing import race
from tests.support.signup import mailed_path, roles, sign_in, sign_up, sign_up_and_verify

pytestmark = pytest.mark.django_db
PUBLIC = {"base_url": "https://hub.example.com"}


def headless_signup(address, **headers):
    return Api(headers=headers).post("auth/app/v1/auth/signup", {"email": address, "password": PASSWORD})


def test_the_first_person_owns_a_closed_hub_and_shuts_the_form():
    assert Api().get("auth-config", 200) == {"signupMode": "closed", "emptyHub": True}
    assert Client().get("/")["Location"] == "/accounts/signup/"
    ada = sign_up_and_verify("ada@example.com")
    assert roles(ada) == {"workbench": "owner"}
    assert ada.get("me", 200)["operator"] is True
    assert Client().get("/")["Location"] == "/accounts/login/"
    assert headless_signup("late@example.com").status_code == 403
    assert b"Signup is closed" in sign_up(Client(), "late@example.com").content
    assert User.objects.count() == 1


def test_an_abandoned_signup_does_not_lock_the_hub():
    sign_up(Client(), "typo@example.com")
    assert not Tenant.objects.exists()
    assert roles(sign_up_and_verify("ada@example.com")) == {"workbench": "owner"}


def test_an_unverified_person_cannot_sign_in():
    client = Client()
    sign_up(client, "ada@example.com")
    assert b"Check your email" in sign_in(client, "ada@example.com").content
    assert refusal(Api(client=client).get("me")) == (401, "unauthenticated")


@pytest.mark.django_db(transaction=True)
def test_racing_first_sign_ins_give_one_root_and_one_owner(configure):
    configure(signup_open=True)
    people = [Person.create(f"racer{number}") for number in range(8)]
    race(*(lambda person=person: provision(person.user, Arrival()) for person in people))
    assert Tenant.objects.count() == 1
    assert sorted(Membership.objects.values_list("role", flat=True)) == ["member"] * 7 + ["owner"]


@pytest.mark.django_db(transaction=True)
def test_a_double_click_on_signup_makes_one_account():
    answers = race(*[lambda: sign_up(Client(), "ada@example.com").status_code] * 4)
    assert answers == [302] * 4
    assert User.objects.count() == 1


def test_a_mail_scanner_does_not_spend_the_verification_link():
    client = Client()
    sign_up(client, "ada@example.com")
    link = mailed_path("ada@example.com")
    assert Client().get(link).status_code == 200
    assert not User.objects.get().email_verified
    assert client.post(link, follow=True).request["PATH_INFO"] == "/t/workbench/"


def test_an_app_signs_up_and_uses_its_session_token():
    assert headless_signup(" Ada@Bücher.example ").status_code == 401
    key = mailed_path("ada@xn--bcher-kva.example").split("/")[-2]
    Api().post("auth/app/v1/auth/email/verify", {"key": unquote(key)})
    login = Api().post("auth/app/v1/auth/login", {"email": "ADA@bücher.example", "password": PASSWORD}, 200)
    app = Api(headers={"X-Session-Token": login["meta"]["session_token"]})
    assert roles(app) == {"workbench": "owner"}
    app.delete("auth/app/v1/auth/session")
    assert app.get("me").status_code == 401


def test_a_public_hub_opens_only_by_its_setup_link(configure):
    configure(**PUBLIC, signup_open=True)
    assert headless_signup("stranger@example.com").status_code == 403
    assert Client().get("/setup/guess/").status_code == 404
    early = Person.create("early")
    sign_in(Client(), early.email)
    assert refusal(early.api.post("tenants", {"name": "Mine"})) == (403, "signup_not_allowed")
    assert not Tenant.objects.exists()

    first_browser, second_browser = Client(), Client()
    first_browser.get(setup_link().removeprefix(PUBLIC["base_url"]))
    sign_up(first_browser, "ada@example.com")
    assert "https://hub.example.com/accounts/confirm-email/" in mail.outbox[-1].body
    second_browser.post(mailed_path("ada@example.com"))
    sign_in(second_browser, "ada@example.com")
    assert roles(Api(client=second_browser)) == {"workbench": "owner"}


def test_a_partner_cannot_write_before_there_is_a_root(command):
    partner = Api(command("token", "create", "--partner", "--name", "Backend"))
    assert refusal(partner.post("users", {"email": "a@example.com"})) == (409, "no_root")
    assert refusal(partner.post("tenants", {"name": "Acme"})) == (409, "no_root")


def test_later_people_join_the_root_and_a_changed_slug_makes_no_second_one(cast, configure, command):
    configure(signup_open=True, default_tenant="other")
    assert roles(sign_up_and_verify("new@example.com")) == {"workbench": "member"}
    assert "WORKBENCH_DEFAULT_TENANT is “other”" in command("doctor")


def test_the_open_form_turns_away_other_domains_but_reset_is_never_gated(cast, configure):
    configure(signup_open=True, allowed_email_domains=("corp.example",))
    assert b"cannot join by themselves" in sign_up(Client(), "x@example.org").content
    assert headless_signup("x@example.org").json()["errors"][0]["code"] == "domain_not_allowed"
    assert roles(sign_up_and_verify("x@corp.example")) == {"workbench": "member"}

    client = Client()
    client.post("/accounts/password/reset/", {"email": cast.cy.email})
    form = client.get(mailed_path(cast.cy.email))["Location"]
    client.post(form, {"password1": "another passphrase", "password2": "another passphrase"})
    assert roles(Api(client=client)) == {"acme": "member"}


def test_a_refused_person_is_signed_in_and_told_why(cast):
    client = Client()
    assert b"Joining is by invite only" in sign_in(client, cast.nia.email).content
    assert Api(client=client).get("me", 200)["notAdmitted"] == "signup_closed"
    assert cast.cy.api.get("me", 200)["notAdmitted"] is None


def test_a_policy_never_opens_the_form_and_says_so_everywhere(cast, command):
    policy = cast.olga.api.patch("tenants/workbench/access-policy", {"selfSignup": "open"}, 200)
    assert (policy["source"], policy["notice"]["code"]) == ("policy", "signup_env_closed")
    assert headless_signup("new@example.com").status_code == 403
    for text in (command("doctor"), cast.olga.browser.get("/admin/").content.decode()):
        assert "WORKBENCH_SIGNUP=open" in text
    sign_in(Client(), cast.nia.email)
    assert roles(cast.nia.api) == {"workbench": "member"}


def test_a_removal_sticks_past_sign_in_and_past_deleting_the_account(cast, configure):
    configure(signup_open=True)
    api = sign_up_and_verify("new@example.com")
    principal = api.rows("me/principals")[0]["principalId"]
    cast.olga.api.delete(f"tenants/workbench/members/{principal}", 204)
    assert api.get("tenants/workbench").status_code == 404
    assert api.client.get("/t/workbench/").status_code == 404

    again = Api(client=Client())
    sign_in(again.client, "new@example.com")
    assert roles(again) == {}
    again.delete("me", 204)

    cache.clear()  # allauth sends one address a verification mail only every few minutes.
    reborn = sign_up_and_verify("new@example.com")
    assert roles(reborn) == {}
    assert refusal(reborn.post("tenants/workbench/join")) == (403, "member_removed")
    assert refusal(reborn.post("tenants", {"name": "Mine"})) == (403, "signup_not_allowed")


def test_a_changed_address_counts_only_once_it_is_verified(cast):
    invite = cast.gus.api.post("tenants/globex/invites", {"email": "boss@example.com"}, 201)
    api = Api(client=Client())
    sign_in(api.client, cast.cy.email)
    api.client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    api.client.post("/accounts/email/", {"email": "boss@example.com", "action_add": ""})
    assert not EmailAddress.objects.get(email="boss@example.com").verified
    assert api.get("me", 200)["email"] == cast.cy.email
    assert refusal(api.post("invites/accept", {"token": invite["token"]})) == (403, "invite_email_mismatch")
    api.client.post(mailed_path("boss@example.com"))
    assert api.get("me", 200)["email"] == "boss@example.com"
    api.post("invites/accept", {"token": invite["token"]}, 200)


def test_verification_belongs_to_the_address(cast):
    User.objects.filter(id=cast.cy.id).update(email="other@example.com")
    assert cast.cy.api.get("me", 200)["emailVerified"] is False


def test_an_unverified_signup_is_taken_over(cast, configure):
    configure(signup_open=True)
    squatter = Client()
    sign_up(squatter, "victim@example.com")
    link = mailed_path("victim@example.com")
    assert cast.partner.rows("users?email=victim@example.com") == []
    made = cast.partner.post("users", {"email": "Victim@example.com", "emailVerified": True}, 201)
    assert [user["id"] for user in cast.partner.rows("users?email=victim@example.com")] == [made["id"]]
    squatter.post(link)
    sign_in(squatter, "victim@example.com")
    assert Api(client=squatter).get("me").status_code == 401
    assert refusal(cast.partner.post("users", {"email": "victim@example.com"})) == (409, "email_taken")


def test_a_partners_account_sets_a_password_by_reset_and_does_not_join_the_root(cast, configure):
    configure(signup_open=True)
    cast.partner.post("users", {"email": "new@example.com", "emailVerified": True}, 201)
    client = Client()
    client.post("/accounts/password/reset/", {"email": "new@example.com"})
    client.post(client.get(mailed_path("new@example.com"))["Location"], {"password1": PASSWORD, "password2": PASSWORD})
    assert roles(Api(client=client)) == {}


def test_unverified_addresses_can_be_allowed_for_development(configure, settings):
    configure(allow_unverified_emails=True)
    settings.ACCOUNT_EMAIL_VERIFICATION = "none"
    client = Client()
    sign_up(client, "ada@example.com")
    assert roles(Api(client=client)) == {"workbench": "owner"}


def test_deleting_an_account_needs_a_recent_sign_in_and_another_owner(cast, time_machine):
    assert refusal(cast.cy.api.delete("me")) == (403, "session_required")
    ada, cy = Api(client=Client()), Api(client=Client())
    sign_in(ada.client, cast.ada.email)
    sign_in(cy.client, cast.cy.email)
    assert refusal(ada.delete("me")) == (409, "last_owner")
    time_machine.move_to(timezone.now() + timedelta(minutes=6))
    assert refusal(cy.delete("me")) == (403, "reauthentication_required")
    cy.client.post(cy.client.get("/account/profile/delete/")["Location"], {"password": PASSWORD})
    cy.client.post("/account/profile/delete/")
    assert not User.objects.filter(id=cast.cy.id).exists()


def test_a_pending_change_of_address_gets_no_resets_and_blocks_no_signup(cast, configure):
    configure(signup_open=True)
    EmailAddress.objects.create(user=cast.cy.user, email="victim@example.com")
    Client().post("/accounts/password/reset/", {"email": "victim@example.com"})
    assert mail.outbox == []
    assert sign_up_and_verify("victim@example.com").get("me", 200)["id"] != cast.cy.id


def test_a_strangers_password_does_not_survive_the_owners_signup(cast, configure):
    configure(signup_open=True)
    stranger, owner = Client(), Client()
    sign_up(stranger, "victim@example.com")
    link = mailed_path("victim@example.com")
    owner.post("/accounts/signup/", {"email": "victim@example.com", "password1": "the owner's own passphrase"})
    owner.post(link)
    assert User.objects.get(email="victim@example.com").email_verified
    sign_in(stranger, "victim@example.com")
    assert Api(client=stranger).get("me").status_code == 401


def test_odd_requests_to_allauth_are_no_server_error(cast):
    assert Client().get("/accounts/login/?next=//[").status_code == 200
    assert cast.cy.session.post("auth/browser/v1/account/phone", {"phone": "+15555550100"}).status_code == 404
