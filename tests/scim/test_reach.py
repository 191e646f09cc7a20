"""Attempts and refusals: a SCIM token reaches nothing outside its bench, and takes over no account."""

import re

import pytest
from allauth.mfa.models import Authenticator
from django.test import Client

from accesspolicy.actions.members import remove_member, update_member
from accesspolicy.scim.models import ScimToken, ScimUser
from accesspolicy.scim.tokens import MAX_TOKENS
from tenancy.models import Token, User
from tests.support.api import Api, refusal
from tests.support.apps import Product, api_with
from tests.support.cast import PASSWORD, Person
from tests.support.routes import api_operations
from tests.support.scim import Provider, verify_domain
from workbench.admission import callers
from workbench.admission.calls import Call


def scim_status(secret):
    return Client().get("/scim/v2/Users", headers={"Authorization": f"Bearer {secret}"}).status_code


def link_in(mail):
    return re.search(r"/new-address/\S+", mail.body)[0]


def address_of(user):
    return User.objects.get(id=user.id).email


def test_the_token_is_no_credential_on_any_other_route(okta):
    for operation in api_operations():
        method, pattern = operation.split()
        path = re.sub(r"<[^>]+>", "1", pattern.replace("<tenant>", "acme"))
        statuses = {Api(secret).call(method, path, {}).status_code for secret in (okta.secret, "wbu_unknown")}
        assert len(statuses) == 1, operation
    assert Api(okta.secret).get("tenants/acme").status_code == 401
    assert okta.client.get("/t/acme/scim/").url.startswith("/accounts/login/")
    assert okta.client.get("/oauth/userinfo").status_code == 401


def test_no_other_credential_opens_the_endpoint(cast, okta):
    for secret in (cast.ada.token, cast.partner_token.secret, cast.agent.token.secret, okta.secret[:-1], ""):
        assert scim_status(secret) == 401
    assert cast.olga.browser.get("/scim/v2/Users").status_code == 401


def test_another_benchs_users_and_groups_do_not_exist(cast, okta):
    user = okta.add_user(cast.cy.email, externalId="1", emails=[{"value": cast.cy.email}])
    group, other = okta.add_group("Sales", user), Provider(cast.globex)
    for path in (f"Users/{user}", f"Groups/{group}"):
        other.get(path, 404)
        other.call("PUT", path, {"userName": "x", "displayName": "x"}, 404)
        other.patch(path, {"op": "replace", "value": {"displayName": "x"}}, status=404)
        other.delete(path, 404)
    for wide in ("id pr or not (id pr)", f'emails eq "{cast.cy.email}"', f'members eq "{user}"'):
        assert other.call("POST", ".search", {"filter": wide})["totalResults"] == 0
    other.add_group("Sales", user, status=400)
    own = other.add_group("Sales")
    other.call("PUT", f"Groups/{own}", {"displayName": "Sales", "members": [{"value": user}]})
    assert other.members(own) == set()


def test_naming_a_stranger_does_nothing_to_them_and_tells_nothing(cast, mailoutbox):
    verify_domain(cast.globex, "globex.test")
    other, before = Provider(cast.globex), list(User.objects.values()) + list(cast.olga.user.memberships.values())
    for address in (cast.olga.email, "unknown@example.com"):
        id_ = other.add_user(address, displayName="Renamed")
        assert ScimUser.objects.get(id=id_).problem == "domain_not_verified"
        other.set(id_, active=False, userName=f"taken-{address[0]}@globex.test")
        other.delete(f"Users/{id_}")
    assert list(User.objects.values()) + list(cast.olga.user.memberships.values()) == before
    assert not mailoutbox


def test_an_operator_who_is_provisioned_loses_nothing_else(cast, okta):
    id_ = okta.add_user(cast.olga.email, password="chosen by the provider", roles=[{"value": "owner"}])
    assert cast.olga.membership(cast.acme).role == "member"
    okta.set(id_, active=False, displayName="Renamed")
    okta.delete(f"Users/{id_}")
    olga = User.objects.get(id=cast.olga.id)
    assert (olga.name, olga.check_password(PASSWORD), cast.olga.actor.operator) == ("Olga", True, True)


def test_it_moves_and_renames_an_account_that_is_the_benchs_own(okta):
    id_ = okta.add_user("kim@acme.test")
    okta.set(id_, userName="kim.ng@example.com", displayName="Kim Ng")
    kim = ScimUser.objects.get().member.user
    assert (kim.email, kim.email_verified, kim.name) == ("kim.ng@example.com", True, "Kim Ng")


@pytest.mark.parametrize("trait", ["password", "factor", "outside", "not made by it"])
def test_anyone_else_is_asked_at_their_old_address(cast, okta, mailoutbox, trait):
    if trait == "not made by it":
        User.objects.create(email="kim@acme.test", password="!", vouched_for=True)
    id_, kim = okta.add_user("kim@acme.test"), User.objects.get(email="kim@acme.test")
    if trait == "password":
        kim.set_password(PASSWORD)
        kim.save()
    elif trait == "factor":
        Authenticator.objects.create(user=kim, type="totp", data={})
    elif trait == "outside":
        Person(kim).join(cast.globex)
    for address in ("first@acme.test", "new@acme.test"):
        okta.set(id_, userName=address)
    [mail] = mailoutbox
    assert "new@acme.test" in Client().get(link_in(mail)).text
    assert (mail.to, address_of(kim)) == (["kim@acme.test"], "kim@acme.test")
    if trait == "factor":
        for stranger in (Client(), cast.ada.browser):
            assert stranger.post(link_in(mail), {"address": "new@acme.test"}).status_code == 403
    visitor = Person(kim).browser if trait == "factor" else Client()
    assert visitor.post(link_in(mail), {"address": "first@acme.test"}).status_code == 409
    assert visitor.post(link_in(mail), {"address": "new@acme.test"}).status_code == 200
    assert (address_of(kim), mailoutbox[-1].to) == ("kim@acme.test", ["new@acme.test"])
    assert Client().post(link_in(mailoutbox[-1]), {"address": "new@acme.test"}).status_code == 200
    assert (address_of(kim), visitor.get(link_in(mail)).status_code) == ("new@acme.test", 404)


def test_the_new_mailbox_confirms_only_its_own_address(cast, okta, mailoutbox):
    id_ = okta.add_user(cast.cy.email)
    okta.set(id_, userName="cy@acme.test")
    Client().post(link_in(mailoutbox[-1]), {"address": "cy@acme.test"})
    okta.set(id_, userName="chief@acme.test")
    assert Client().post(link_in(mailoutbox[-1]), {"address": "chief@acme.test"}).status_code == 404


def test_a_guest_from_another_domain_is_not_asked_to_move(cast, mailoutbox):
    verify_domain(cast.globex, "globex.test")
    cast.olga.join(cast.globex)
    other = Provider(cast.globex)
    other.set(other.add_user(cast.olga.email), userName="theirs@globex.test")
    assert (ScimUser.objects.get().problem, mailoutbox) == ("address_not_verified", [])


def test_a_move_ends_what_the_old_mailbox_opened(cast, okta):
    """Or any employee with the token would hold a whole account, verified at a colleague's address."""
    id_ = okta.add_user("kim@acme.test")
    kim, product = Person(User.objects.get(email="kim@acme.test")), Product()
    held = kim.session, kim.api, api_with(product.sign_in(kim, tenant="acme"))
    assert [api.get("me").status_code for api in held] == [200] * 3
    okta.set(id_, userName="chief@acme.test")
    assert [api.get("me").status_code for api in held] == [401] * 3


@pytest.mark.parametrize(
    ("address", "problem"), [("kim@elsewhere.test", "address_not_verified"), ("gus@example.com", "email_taken")]
)
def test_an_account_never_moves_to_a_foreign_or_taken_address(okta, mailoutbox, address, problem):
    okta.set(okta.add_user("kim@acme.test"), userName=address)
    user = ScimUser.objects.get()
    assert (user.member.email, user.problem, mailoutbox) == ("kim@acme.test", problem, [])


def test_an_unverified_signup_does_not_inherit_the_place(okta):
    squatter = User.objects.create(email="kim@acme.test", password="known to the squatter")
    okta.add_user("kim@acme.test")
    assert ScimUser.objects.get().member.user_id != squatter.id


@pytest.mark.parametrize("change", [{"role": "admin"}, {"status": "suspended"}, {"status": "removed"}])
def test_a_token_ends_for_good_when_its_maker_stops_owning(cast, mailoutbox, change):
    heir = cast.nia.join(cast.acme, "owner")
    provider, ada = Provider(cast.acme, cast.ada), cast.ada.membership(cast.acme)
    assert "SCIM token" in cast.nia.browser.get(f"/t/acme/members/{ada.id}/remove/").text
    update_member(cast.nia.access(cast.acme), ada.id, **change)
    provider.get("Users", 401)
    assert not ScimToken.objects.exists()
    assert [mail.to for mail in mailoutbox] == [[heir.email]]


def test_an_operators_token_ends_with_their_power(cast):
    provider = Provider(cast.acme, cast.olga)
    cast.nia.join(cast.root, "owner")
    provider.get("Users")
    remove_member(cast.nia.access(cast.root), cast.olga.membership(cast.root).id)
    provider.get("Users", 401)


def test_a_partners_token_ends_with_the_partner_token(cast):
    secret = cast.partner.post("tenants/acme/scim-tokens", {}, 201)["token"]
    assert scim_status(secret) == 200
    Token.objects.filter(kind="partner").update(expires_at="2020-01-01T00:00Z")
    assert scim_status(secret) == 401


def test_a_deleted_benchs_token_ends(cast):
    provider = Provider(cast.globex)
    cast.partner.delete("tenants/globex", 204)
    provider.get("Users", 401)


def test_the_root_has_none_and_a_bench_only_a_few(cast):
    assert refusal(cast.partner.post(f"tenants/{cast.root.id}/scim-tokens")) == (400, "not_for_root")
    for _ in range(MAX_TOKENS):
        cast.ada.session.post("tenants/acme/scim-tokens", status=201)
    assert refusal(cast.ada.session.post("tenants/acme/scim-tokens")) == (409, "too_many_tokens")


def test_all_of_a_benchs_tokens_wait_in_its_one_share(cast):
    def caller(provider):
        return callers.identify(Call(method="GET", address="127.0.0.1", authorization=f"Bearer {provider.secret}"))

    first, second, other = map(caller, map(Provider, (cast.acme, cast.acme, cast.globex)))
    assert first.key == second.key != other.key
    assert (first.bench_id, other.bench_id) == (cast.acme.id, cast.globex.id)
