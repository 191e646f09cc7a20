"""Claiming, proving and rechecking a domain, and joining by it."""

from datetime import timedelta

import pytest
import time_machine
from allauth.account.models import EmailAddress
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from accesspolicy.sso import jobs
from accesspolicy.sso.domains.claims import clean_domain
from accesspolicy.sso.models import Domain
from tenancy.errors import Invalid
from tests.support.api import refusal
from tests.support.apps import Product
from tests.support.sso import hold_domain
from tests.support.usage import entitle

ACME = "tenants/acme"


def claim(person, bench="acme"):
    return person.api.post(f"tenants/{bench}/domains", {"domain": "example.com"}, 201)


def verify(person, domain, bench="acme"):
    return person.api.post(f"tenants/{bench}/domains/{domain['id']}/verify")


@pytest.fixture
def proven(cast, dns):
    domain = claim(cast.ada)
    dns.publish(domain["record"])
    assert verify(cast.ada, domain).json()["verified"]
    return domain


def check_on_days(*days):
    now = timezone.now()
    for day in days:
        with time_machine.travel(now + timedelta(days=day, minutes=day)):
            jobs.check_domains()


def test_a_record_proves_only_the_claim_that_it_was_made_for(cast, dns):
    ours, theirs = claim(cast.ada), claim(cast.gus, "globex")
    assert refusal(verify(cast.ada, ours)) == (409, "record_not_found")
    dns.publish(ours["record"])
    assert refusal(verify(cast.gus, theirs, "globex")) == (409, "record_not_found")
    assert verify(cast.ada, ours).json()["verified"]


def test_one_bench_holds_a_domain(cast, dns, proven):
    theirs = claim(cast.gus, "globex")
    dns.publish(theirs["record"])
    assert refusal(verify(cast.gus, theirs, "globex")) == (409, "domain_taken")


def test_a_deleted_bench_holds_none(cast, dns, proven):
    cast.partner.delete(ACME, 204)
    assert hold_domain(cast, "globex")["verified"]


def test_a_broken_name_server_is_told_from_a_missing_record(cast, dns):
    dns.is_broken = True
    assert refusal(verify(cast.ada, claim(cast.ada))) == (409, "dns_unavailable")


def test_an_owner_cannot_mark_a_domain_verified(cast):
    marked = cast.ada.api.patch(f"{ACME}/domains/{claim(cast.ada)['id']}", {"verified": True})
    assert refusal(marked) == (403, "operator_required")


def test_the_root_has_none(cast):
    assert refusal(cast.partner.post(f"tenants/{cast.root.id}/domains", {"domain": "a.test"})) == (400, "not_for_root")


@pytest.mark.parametrize("typed", [" Example.COM ", "@example.com", "https://example.com/", "example.com."])
def test_a_domain_is_taken_as_people_paste_it(typed):
    assert clean_domain(typed) == "example.com"


@pytest.mark.parametrize("typed", ["gmail.com", "Outlook.com", "*.example.com", "ada@example.com", "localhost", ""])
def test_free_mail_and_what_is_not_one_exact_domain_are_refused(typed):
    with pytest.raises(Invalid):
        clean_domain(typed)


@given(st.text("aß.-@/:[]1 é\0", max_size=12))
def test_a_clean_domain_is_ascii_and_stays_as_it_is(typed):
    try:
        name = clean_domain(f"{typed}.test")
    except Invalid:
        return
    assert name.isascii()
    assert clean_domain(name) == name


def test_after_a_week_without_the_record_the_owners_are_told_once(cast, dns, proven, mailoutbox):
    dns.records.clear()
    check_on_days(1, 7)
    assert not Domain.objects.get().lapsed
    check_on_days(8, 9)
    assert Domain.objects.get().lapsed
    assert [each.to for each in mailoutbox] == [[cast.ada.email]]


def test_a_record_that_comes_back_ends_the_lapse(cast, dns, proven):
    dns.records.clear()
    check_on_days(1, 8)
    dns.publish(proven["record"])
    check_on_days(9)
    assert not Domain.objects.get().lapsed


def test_another_bench_can_prove_a_lapsed_domain(cast, dns, proven):
    dns.records.clear()
    check_on_days(1, 8)
    theirs = claim(cast.gus, "globex")
    dns.publish(theirs["record"])
    assert verify(cast.gus, theirs, "globex").json()["verified"]
    assert not cast.ada.api.rows(f"{ACME}/domains")[0]["verified"]


def test_a_domain_that_an_operator_vouches_for_needs_no_record(cast, dns):
    hold_domain(cast)
    check_on_days(1, 8)
    assert not Domain.objects.get().lapsed


def open_to(cast, joining):
    cast.ada.api.patch(f"{ACME}/domains/{hold_domain(cast)['id']}", {"joining": joining}, 200)


def test_with_joining_off_the_bench_is_hidden(cast):
    hold_domain(cast)
    assert b"Acme" not in cast.nia.browser.get("/account/").content
    cast.nia.api.post(f"{ACME}/join-requests", status=404)


def test_a_request_mails_the_admins_once_and_lets_in_when_approved(cast, mailoutbox):
    open_to(cast, "request")
    assert b"Ask to join" in cast.nia.browser.get("/account/").content
    asked = cast.nia.api.post(f"{ACME}/join-requests", status=201)
    assert cast.nia.api.post(f"{ACME}/join-requests", status=201) == asked
    assert [each.to for each in mailoutbox] == [[cast.ada.email], [cast.ben.email]]
    cast.nia.api.get(ACME, 404)
    cast.ben.browser.post("/t/acme/join-requests/", {"approve": asked["id"]})
    cast.nia.api.get(ACME, 200)


def test_someone_who_was_declined_must_wait(cast):
    open_to(cast, "request")
    asked = cast.nia.api.post(f"{ACME}/join-requests", status=201)
    cast.ben.api.post(f"{ACME}/join-requests/{asked['id']}/decline", status=200)
    assert refusal(cast.nia.api.post(f"{ACME}/join-requests")) == (409, "request_declined")
    assert refusal(cast.ben.api.post(f"{ACME}/join-requests/{asked['id']}/approve")) == (409, "already_answered")


def test_without_a_seat_a_request_goes_on_waiting(cast):
    open_to(cast, "request")
    entitle("acme", seats=3)
    asked = cast.nia.api.post(f"{ACME}/join-requests", status=201)
    assert refusal(cast.ben.api.post(f"{ACME}/join-requests/{asked['id']}/approve"))[1] == "quota_exceeded"
    assert cast.ben.api.rows(f"{ACME}/join-requests") == [asked]


def test_automatic_joining_is_offered_in_an_apps_chooser(cast):
    open_to(cast, "automatic")
    product = Product()
    back = product.visit(cast.nia.browser).context["here"]
    cast.nia.browser.post(f"/accounts/join/{cast.acme.id}/", {"next": back})
    assert product.claims(product.finish(cast.nia.browser.get(back)))["org_slug"] == "acme"


def test_a_removal_holds(cast):
    open_to(cast, "automatic")
    assert refusal(cast.rex.api.post(f"{ACME}/join-requests")) == (403, "member_removed")


def test_an_unverified_address_counts_for_nothing_even_where_none_is_verified(cast, configure):
    open_to(cast, "automatic")
    configure(allow_unverified_emails=True)
    EmailAddress.objects.filter(user=cast.nia.user).update(verified=False)
    cast.nia.api.post(f"{ACME}/join-requests", status=404)


def test_the_command(cast, dns, command):
    dns.publish(command("domain", "add", "acme", "example.com", "--json")["record"])
    assert command("domain", "verify", "acme", "example.com", "--json")["verified"]
    command("domain", "update", "acme", "example.com", "--joining", "request")
    cast.nia.api.post(f"{ACME}/join-requests", status=201)
    assert cast.nia.email in command("domain", "requests", "acme")
    assert command("domain", "approve", "acme", cast.nia.email, "--json")["state"] == "approved"
    command("domain", "remove", "acme", "example.com")
    assert command("domain", "list", "acme", "--json") == []
