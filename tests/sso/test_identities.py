"""Whom a provider can sign in, and what the first link to an account takes."""

import pytest
from allauth.account.models import EmailAddress

from accesspolicy.sso import jobs
from accesspolicy.sso.models import Domain, Identity
from tenancy.actions.accounts import create_account
from tenancy.actions.groups import create_group
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import Group, User
from tests.support.cast import Person
from tests.support.mfa import give_factor
from tests.support.scim import Provider
from tests.support.sso import NEW, Browser, confined, connect, hold_domain, oidc, page_of

LINK = "/accounts/sso/link/"


def test_a_new_person_becomes_a_plain_member_there_and_nowhere_else(cast, okta, browser):
    assert page_of(browser.through(NEW, name="New Person", role="owner", groups=["owner"])) == "/t/acme/"
    user = User.objects.get(email=NEW)
    assert (user.name, user.has_usable_password(), browser.address) == ("New Person", False, NEW)
    assert [(each.tenant, each.role) for each in user.memberships.all()] == [(cast.acme, "member")]


@pytest.mark.parametrize(
    ("address", "claims", "said"),
    [
        ("new@example.org", {}, "verified domains"),
        ("new@sub.example.com", {}, "verified domains"),
        (NEW, {"email_verified": False}, "has not verified"),
        ("sue@example.com", {}, "suspended"),
        ("rex@example.com", {}, "removed"),
    ],
)
def test_who_is_refused(cast, okta, browser, address, claims, said):
    page = browser.through(address, **claims)
    assert (page.status_code, browser.address, Identity.objects.count()) == (403, None, 0)
    assert said in page.text


def test_another_benchs_provider_cannot_assert_our_address(cast, okta, issuer, browser):
    Browser().through(NEW)
    hold_domain(cast, "globex", "example.org")
    connect(cast, "globex", **oidc(issuer))
    assert browser.through(NEW, start="/sso/globex/").status_code == 403


def test_an_identity_is_the_subject_and_not_the_address(cast, okta, browser):
    Browser().through(NEW, "subject-1")
    browser.through(cast.ada.email, "subject-1")
    assert browser.address == NEW


def test_another_subject_with_the_same_address_needs_proof(cast, okta, browser):
    Browser().through(NEW, "subject-1")
    assert (page_of(browser.through(NEW, "subject-2")), browser.address) == (LINK, None)


def test_an_account_in_use_is_linked_by_a_mailed_code(cast, okta, browser):
    assert (page_of(browser.through(cast.cy.email)), browser.address) == (LINK, None)
    browser.send(LINK, code="1")
    assert not Identity.objects.exists()
    browser.enter_code()
    assert (Identity.objects.get().user, browser.address) == (cast.cy.user, cast.cy.email)


def test_or_by_its_own_password(cast, okta, browser):
    browser.through(cast.cy.email)
    login = browser.send(LINK)
    assert "Continue with Okta" not in login.text
    browser.by_password(cast.cy)
    browser.go(LINK)
    assert Identity.objects.get().user == cast.cy.user


def test_a_code_does_not_skip_the_second_factor(cast, okta, browser):
    give_factor(cast.cy)
    browser.through(cast.cy.email)
    browser.send(LINK, code="1")
    browser.enter_code()
    assert (browser.address, Identity.objects.count()) == (None, 0)
    browser.enter_factor()
    assert (browser.address, Identity.objects.count()) == (cast.cy.email, 1)


def test_being_signed_in_links_nothing_until_a_button_is_pressed(cast, okta, browser):
    browser.force_login(cast.cy.user)
    assert page_of(browser.through(cast.cy.email, "someone else")) == LINK
    assert not Identity.objects.exists()


def test_someone_elses_sign_in_is_no_proof(cast, okta, browser):
    browser.force_login(cast.ada.user)
    assert "Switch accounts?" in browser.through(cast.cy.email).text
    assert browser.address == cast.ada.email
    assert (page_of(browser.send(LINK)), browser.address, Identity.objects.count()) == (LINK, None, 0)


@pytest.mark.parametrize(("bench", "linked"), [("acme", True), ("globex", False), ("root", False)])
def test_an_unused_account_needs_no_proof_unless_it_belongs_elsewhere(cast, okta, browser, bench, linked):
    Person(create_account(COMMAND_LINE, email=NEW)).join(getattr(cast, bench))
    browser.through(NEW)
    assert (browser.address == NEW) is linked


def test_an_unverified_signup_is_evicted(cast, okta, browser):
    squatter = User.objects.create(email=NEW, password="md5$x$y")
    EmailAddress.objects.create(user=squatter, email=NEW, primary=True)
    browser.through(NEW)
    assert browser.api.get("me", 200)["id"] != squatter.id


def test_a_linked_accounts_second_factor_is_asked_for_and_opens_no_more(cast, okta, browser):
    Browser().linked(cast.cy)
    give_factor(cast.cy)
    assert (page_of(browser.through(cast.cy.email)), browser.address) == ("/accounts/2fa/authenticate/", None)
    browser.enter_factor()
    assert browser.address == cast.cy.email
    assert page_of(browser.go("/account/")) == "/accounts/login/"


def test_a_lapsed_domain_signs_in_its_members_and_nobody_new(cast, okta, browser):
    Browser().through(NEW)
    Domain.objects.update(lapsed=True)
    assert Browser().through("newer@example.com").status_code == 403
    browser.through(NEW)
    assert browser.address == NEW


def test_a_later_holder_of_the_domain_inherits_no_identity(cast, okta, issuer, browser):
    Browser().through(NEW)
    Domain.objects.all().delete()
    hold_domain(cast, "globex")
    connect(cast, "globex", **oidc(issuer))
    assert (page_of(browser.through(NEW, start="/sso/globex/")), browser.address) == (LINK, None)


def test_the_former_holder_of_a_domain_loses_its_identities_there(cast, okta, browser):
    Browser().through(NEW, "subject-1")
    Domain.objects.all().delete()
    hold_domain(cast, "acme", "example.org")
    hold_domain(cast, "globex")
    browser.through("new@example.org", "subject-1")
    assert browser.address == "new@example.org"


def test_a_member_who_moves_to_another_benchs_domain_keeps_their_identity(cast, okta, browser):
    Browser().through(NEW, "subject-1")
    hold_domain(cast, "globex", "example.org")
    user = User.objects.get(email=NEW)
    user.email = "moved@example.org"
    user.save()
    browser.through(NEW, "subject-1")
    assert browser.address == "moved@example.org"


def test_the_groups_claim_takes_away_only_what_it_gave(cast, okta, browser):
    ids = {name: create_group(cast.ada.access(cast.acme), name=name).id for name in ("Sales", "Ops", "By hand")}
    create_group(cast.gus.access(cast.globex), name="Theirs")
    cast.ada.api.patch(f"tenants/acme/sso-connections/{okta.id}", {"groupsClaim": "groups"}, 200)
    browser.through(NEW, groups=["sales", "Ops", "Theirs", 7])
    member = User.objects.get(email=NEW).memberships.get()
    cast.ada.api.put(f"tenants/acme/groups/{ids['By hand']}/members/{member.id}")
    browser.through(NEW, groups=["Sales"])
    assert sorted(member.group_memberships.values_list("group__name", flat=True)) == ["By hand", "Sales"]


def test_the_groups_claim_leaves_a_group_that_scim_manages_alone(cast, okta, browser):
    pushed = create_group(cast.ada.access(cast.acme), name="Pushed")
    Group.objects.filter(id=pushed.id).update(managed_by="scim")
    cast.ada.api.patch(f"tenants/acme/sso-connections/{okta.id}", {"groupsClaim": "groups"}, 200)
    browser.through(NEW, groups=["Pushed"])
    assert (browser.address, pushed.members.count()) == (NEW, 0)


@pytest.mark.parametrize("change", ["issuer", "delete", "disable"])
def test_dropping_a_connection_ends_its_sessions_and_tokens(cast, okta, change):
    browser, path = confined(cast.cy), f"tenants/acme/sso-connections/{okta.id}"
    token = browser.api.post("me/tokens", {"name": "Script"}, 201)["token"]
    body = {"issuer": {"issuer": f"{okta.issuer}/other"}, "disable": {"state": "disabled"}}.get(change)
    assert cast.ada.api.call("PATCH" if body else "DELETE", path, body).status_code < 300
    assert browser.get("/api/me", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    assert (browser.address, page_of(browser.go("/t/acme/"))) == (None, "/accounts/login/")
    jobs.prune()
    assert Identity.objects.exists() is (change == "disable")


def test_the_sign_in_page_asks_for_the_address_and_names_no_customer(cast, okta, browser):
    first = browser.get("/accounts/login/").text
    assert not any(word in first for word in ("Acme", "Okta", 'type="password"'))
    ours, other = (browser.get("/accounts/login/", {"email": email}).text for email in (NEW, "a@example.org"))
    assert ("Continue with Okta" in ours, "Continue with Okta" in other) == (True, False)
    assert all('type="password"' in page for page in (ours, other))


def test_next_never_leaves_the_hub(cast, okta, browser):
    back = browser.consent(browser.get("/sso/acme/?next=//elsewhere.test/"), NEW)
    assert browser.get(back)["Location"] == "/t/acme/"


def test_a_code_sent_to_the_old_address_opens_nothing_after_a_move(cast, okta, browser):
    directory = Provider(cast.acme)
    id_ = directory.add_user(NEW)
    browser.through(NEW)
    browser.send("/accounts/sso/code/")
    directory.set(id_, userName="chief@example.com")
    browser.enter_code()
    assert (browser.address, page_of(browser.go("/account/"))) == ("chief@example.com", "/accounts/login/")
