"""Pages say where things stand, in words that fit."""

import re
from datetime import timedelta

import pytest
from allauth.usersessions.models import UserSession
from django.test import Client
from django.utils import timezone
from django.utils.html import strip_tags

from accesspolicy.actions.creation import create_bench
from accesspolicy.oidc.sessions_page import MAX_SESSIONS
from accesspolicy.usage.actions.policies import patch_policies, policies_of, set_expiry
from tenancy.actions.grants import create_grant
from tenancy.catalog.actions import create_row, disable_row
from tenancy.catalog.inheritance import in_force
from tenancy.catalog.models import Provider
from tenancy.models import Tenant, User
from tenancy.sites.tags import when
from tests.billing.models import Customer, Invoice
from tests.support.cast import PASSWORD
from tests.support.mfa import give_factor
from tests.support.telling import text_of

FIREFOX = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:128.0) Gecko/20100101 Firefox/128.0"


@pytest.mark.parametrize(
    ("ahead", "words"),
    [
        (timedelta(days=90), "90 days from now"),
        (timedelta(days=7), "7 days from now"),
        (timedelta(days=1), "1 day from now"),
        (timedelta(days=365), "1 year from now"),
        (timedelta(days=-180), "6 months ago"),
        (timedelta(minutes=-60), "1 hour ago"),
        (timedelta(0), "just now"),
    ],
)
def test_a_span_is_rounded_to_the_nearest(ahead, words):
    assert strip_tags(when(timezone.now() + ahead)) == words


def test_benches_with_one_name_show_their_parents(cast):
    cast.cy.join(cast.globex)
    for parent in ("acme", "globex"):
        cast.cy.join(create_bench(cast.olga.actor, name="Sales", parent=parent))
    for path in ("/account/", "/account/switcher/?q=sales"):
        text = text_of(cast.cy.browser.get(path))
        assert "under Acme" in text
        assert "under Globex" in text


def test_a_parent_is_not_named_to_a_member_who_may_not_know_it(cast):
    for parent in ("acme", "globex"):
        cast.cy.join(create_bench(cast.olga.actor, name="Sales", slug=f"sales-{parent[0]}", parent=parent))
    text = text_of(cast.cy.browser.get("/account/"))
    assert "sales-g" in text
    assert "Globex" not in text


def test_a_child_that_you_cannot_open_says_why(cast):
    create_bench(cast.ada.actor, name="Team", parent="acme")
    assert "Only its members can open it" in text_of(cast.ben.browser.get("/t/acme/tenants/"))
    assert "Only its members can open it" not in text_of(cast.ada.browser.get("/t/acme/tenants/"))


def test_lists_mark_a_bench_whose_ancestor_has_expired(cast):
    create_bench(cast.ada.actor, name="Team", parent="acme")
    cast.nia.join(create_bench(cast.ada.actor, name="Squad", parent="team"))
    lists = [
        (cast.nia, "/account/"),
        (cast.olga, "/admin/tenants/?q=squad"),
        (cast.olga, f"/admin/accounts/{cast.nia.id}/"),
    ]
    assert not any("Expired" in text_of(person.browser.get(path)) for person, path in lists)
    Tenant.objects.filter(id=cast.acme.id).update(expires_at=timezone.now())
    assert all("Expired" in text_of(person.browser.get(path)) for person, path in lists)


@pytest.fixture
def team(cast):
    create_row(cast.ada.access(cast.acme), Provider, name="mail", base_url="https://mail.example.com")
    return cast.ada.access(create_bench(cast.ada.actor, name="Team", parent="acme"))


def test_show_again_undoes_a_hide(cast, team):
    disable_row(team, Provider, "mail")
    link = re.search(r'href="([^"]+)">Show again', cast.ada.browser.get("/t/team/providers/").content.decode())[1]
    assert "mail is shown again." in text_of(cast.ada.browser.post(link, follow=True))
    assert in_force(Provider, team.tenant_id, "mail").tenant == cast.acme


def test_an_override_is_marked_as_one(cast, team):
    create_row(team, Provider, name="mail", base_url="https://other.example.com")
    assert "Override This bench" in text_of(cast.ada.browser.get("/t/team/providers/"))
    assert "Override" not in text_of(cast.ada.browser.get("/t/acme/providers/"))


def test_a_grant_names_a_nameless_member_by_address(cast):
    User.objects.filter(id=cast.cy.id).update(name="")
    create_grant(
        cast.ada.access(cast.acme),
        principal_id=cast.cy.membership(cast.acme).id,
        resource="a",
        action="read",
        effect="allow",
    )
    assert "cy@example.com" in text_of(cast.ada.browser.get("/t/acme/grants/"))


def test_a_teams_own_pages_name_a_nameless_member_only_to_those_who_see_addresses(cast):
    User.objects.filter(id=cast.ben.id).update(name="")
    customer, approver = Customer.objects.create(tenant=cast.acme, name="Plain"), cast.ben.membership(cast.acme)
    invoice = Invoice.objects.create(tenant=cast.acme, number="1", customer=customer, amount=5, approver=approver)
    path = f"/t/acme/invoices/{invoice.id}/change/"
    assert "ben@example.com" in text_of(cast.ada.browser.get(path))
    text = text_of(cast.cy.browser.get(path))
    assert ("Unnamed member" in text, "ben@example.com" in text) == (True, False)


def test_a_suspended_person_is_told_so(cast):
    assert "You are suspended" in text_of(cast.sue.browser.get("/t/acme/"))
    assert re.search("Acme.*You are suspended", text_of(cast.sue.browser.get("/account/")))
    assert "suspended" not in text_of(cast.sue.browser.get("/t/globex/"))


def test_a_removed_members_page_says_so(cast):
    text = text_of(cast.ada.browser.get(f"/t/acme/members/{cast.rex.membership(cast.acme).id}/"))
    assert "No longer a member" in text
    assert "Save" not in text


def test_first_limits_can_be_rolled_back(cast):
    acme = cast.olga.access(cast.acme)
    patch_policies(acme, entitlements={"seats": 9})
    assert 'href="1/"' in cast.olga.browser.get("/t/acme/usage/history/").content.decode()
    cast.olga.browser.post("/t/acme/usage/history/1/", {"revision": 2})
    assert not policies_of(acme).document.flat()


def test_a_trial_says_so_from_its_first_day(cast):
    set_expiry(cast.olga.access(cast.acme), timezone.now() + timedelta(days=30))
    assert "The trial ends in 30 days" in text_of(cast.cy.browser.get("/t/acme/"))


def test_an_owner_who_opens_limits_is_sent_to_the_operator(cast):
    assert "Only the hub's operator can change" in text_of(cast.ada.browser.get("/t/acme/usage/limits/"))


def sign_in(person, **headers):
    client = Client(headers=headers)
    client.post("/accounts/login/", {"login": person.email, "password": PASSWORD})
    return client


def test_sessions_name_the_browser(cast):
    assert "Firefox on Windows" in text_of(sign_in(cast.cy, user_agent=FIREFOX).get("/accounts/sessions/"))


def test_sessions_lists_this_one_and_only_the_latest_others(cast):
    first = sign_in(cast.cy)
    for _ in range(MAX_SESSIONS + 3):
        (other := Client()).force_login(cast.cy.user)
        UserSession.objects.get_or_create(
            session_key=other.session.session_key, defaults={"user": cast.cy.user, "ip": "::1"}
        )
    text = text_of(first.get("/accounts/sessions/"))
    assert text.count("Signed in ") == MAX_SESSIONS + 1
    assert "This one" in text
    first.post("/accounts/sessions/")
    assert UserSession.objects.filter(user=cast.cy.user).count() == 1


def test_two_step_set_up_keeps_its_key_across_a_reload(cast):
    client = sign_in(cast.cy)
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    first, second = (client.get("/accounts/2fa/totp/activate/").context["form"].secret for _ in range(2))
    assert first == second


def test_two_step_set_up_returns_to_where_the_person_was_stopped(cast):
    Tenant.objects.filter(id=cast.acme.id).update(requires_mfa=True)
    assert cast.cy.browser.get("/t/acme/members/?q=ada").status_code == 403
    give_factor(cast.cy)
    assert cast.cy.browser.get("/").url == "/t/acme/members/?q=ada"
    assert cast.cy.browser.get("/").url == "/t/acme/"
