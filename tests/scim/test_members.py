"""What the provider's users do to the bench's members, and what an owner sees of it."""

import pytest
from bs4 import BeautifulSoup

from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.members import remove_member, update_member
from accesspolicy.oidc.models import App, AppSignIn
from accesspolicy.scim import calls
from accesspolicy.scim.models import ScimCall, ScimEmail, ScimUser
from accesspolicy.scim.provisioning.waiting import admit_those_waiting
from accesspolicy.sso.models import Domain
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import AuditEvent, Tenant, User
from tests.support.cast import Person
from tests.support.usage import entitle


def listed(cast, query=""):
    return {
        row["userName"]: (row["state"], row["problem"]) for row in cast.ada.api.rows(f"tenants/acme/scim-users{query}")
    }


def test_a_user_at_a_verified_domain_is_a_member_of_that_bench_alone(cast, okta):
    okta.add_user("k-17", emails=[{"value": "Kim@acme.test"}], name={"givenName": "Kim", "familyName": "Ng"})
    kim = User.objects.get(email="kim@acme.test")
    assert (kim.name, [(each.tenant, each.role) for each in kim.memberships.all()]) == (
        "Kim Ng",
        [(cast.acme, "member")],
    )
    event = AuditEvent.objects.get(action="member.joined", target_label=kim.email)
    assert (event.actor_kind, event.actor_label, event.as_operator) == ("scim", "Okta", False)


def test_the_others_wait_with_the_reason(cast, okta):
    Domain.objects.filter(name="acme.test").update(vouched_for=False)
    entitle(cast.acme.id, seats=3)
    reasons = {
        "nobody": "no_address",
        "kim@elsewhere.test": "domain_not_verified",
        "kim@acme.test": "signup_closed",
        "kim@example.com": "quota_exceeded",
        cast.sue.email: "member_suspended",
        cast.rex.email: "member_removed",
    }
    for name in [*reasons, cast.cy.email]:
        okta.add_user(name)
    okta.add_user("twin", emails=[{"value": cast.cy.email}])
    reasons["twin"] = "duplicate_address"
    assert listed(cast, "?waiting=true") == {name: ("waiting", reason) for name, reason in reasons.items()}
    assert not User.objects.filter(email__startswith="kim@").exists()
    assert "There is no free seat." in cast.ada.browser.get("/t/acme/scim/?waiting=1").text


def test_a_freed_seat_goes_to_whoever_waited_longest(cast, okta):
    entitle(cast.acme.id, seats=3)
    okta.add_user("a@acme.test")
    okta.add_user("b@acme.test")
    remove_member(cast.ada.access(cast.acme), cast.cy.membership(cast.acme).id)
    admit_those_waiting()
    assert listed(cast) == {"a@acme.test": ("member", None), "b@acme.test": ("waiting", "quota_exceeded")}


def test_a_guest_who_is_invited_from_the_page_is_the_providers_to_deactivate(cast, okta, mailoutbox):
    guest = Person.create("guest", "elsewhere.test")
    id_ = okta.add_user(guest.email)
    assert cast.ada.browser.post(f"/t/acme/scim/users/{id_}/invite/").status_code == 302
    guest.browser.post(next(word for word in mailoutbox[-1].body.split() if "/invite/" in word))
    assert listed(cast) == {guest.email: ("member", None)}
    okta.set(id_, active=False)
    guest.api.get("tenants/acme", 404)


def test_deactivating_locks_out_at_once_and_ends_app_sign_ins_for_good(cast, okta):
    id_, app = okta.add_user(cast.cy.email), App.objects.create(name="Product")
    for member in cast.cy.membership(cast.acme), cast.cy.join(cast.globex):
        AppSignIn.objects.create(app=app, principal=member, auth_time=0, expires_at="2100-01-01T00:00Z")
    okta.set(id_, active=False)
    cast.cy.api.get("tenants/acme", 404)
    cast.cy.api.get("tenants/globex", 200)
    okta.set(id_, active=True)
    cast.cy.api.get("tenants/acme", 200)
    assert [each.principal.tenant for each in AppSignIn.objects.all()] == [cast.globex]


def test_deactivating_reaches_the_benches_below_but_spares_a_last_owner(cast, okta):
    team, own = (create_bench(COMMAND_LINE, name=name, parent="acme") for name in ("Team", "Own"))
    cast.cy.join(team)
    cast.cy.join(own, "owner")
    id_ = okta.add_user(cast.cy.email)
    okta.set(id_, active=False)
    assert [cast.cy.membership(bench).status for bench in (team, own)] == ["suspended", "active"]
    assert listed(cast) == {cast.cy.email: ("inactive", "last_owner_below")}
    okta.set(id_, active=True)
    assert cast.cy.membership(team).status == "active"
    okta.delete(f"Users/{id_}")
    assert [cast.cy.membership(bench).status for bench in (team, own)] == ["removed", "active"]


def test_a_user_made_inactive_gets_no_account_until_activated(okta):
    id_ = okta.add_user("kim@acme.test", active=False)
    assert okta.call("PUT", f"Users/{id_}", {"userName": "kim@acme.test"})["active"] is False
    assert not User.objects.filter(email="kim@acme.test").exists()
    okta.set(id_, active=True)
    assert User.objects.get(email="kim@acme.test").memberships.active().exists()


def test_it_restores_only_what_it_suspended(cast, okta):
    id_, cy = okta.add_user(cast.cy.email), cast.cy.membership(cast.acme)
    okta.set(id_, active=False)
    for status in ("active", "suspended"):
        update_member(cast.ada.access(cast.acme), cy.id, status=status)
    for active in (False, True):
        okta.set(id_, active=active)
    okta.delete(f"Users/{id_}")
    okta.add_user(cast.cy.email)
    assert listed(cast) == {cast.cy.email: ("waiting", "member_removed")}


@pytest.mark.parametrize("active", [True, False])
def test_a_deleted_user_can_be_provisioned_again_as_a_plain_member(cast, okta, active):
    id_ = okta.add_user(cast.ben.email, active=active)
    okta.delete(f"Users/{id_}")
    okta.get(f"Users/{id_}", 404)
    cast.ben.api.get("tenants/acme", 404)
    okta.add_user(cast.ben.email)
    ben = cast.ben.membership(cast.acme)
    assert (ben.status, ben.role) == ("active", "member")


def test_the_last_owner_stays(cast, okta):
    id_ = okta.add_user(cast.ada.email)
    okta.set(id_, active=False, status=409)
    okta.delete(f"Users/{id_}", 409)
    assert (cast.ada.membership(cast.acme).status, okta.get(f"Users/{id_}").get("active")) == ("active", None)
    assert "would have no owner" in cast.ada.browser.get("/t/acme/scim/requests/?errors=1").text


def test_an_expired_bench_takes_nobody_new_but_still_deactivates(cast, okta):
    id_ = okta.add_user(cast.cy.email)
    Tenant.objects.filter(id=cast.acme.id).update(expires_at="2020-01-01T00:00Z")
    okta.add_user("kim@acme.test", status=403)
    okta.set(id_, active=False)
    okta.set(id_, active=True)
    assert listed(cast) == {cast.cy.email: ("waiting", "tenant_expired")}


def test_deleting_an_account_erases_its_user(cast, okta):
    okta.add_user("cy", emails=[{"value": cast.cy.email}])
    cast.cy.user.delete()
    assert not ScimUser.objects.exists()
    assert not ScimEmail.objects.exists()


def test_users_are_capped(cast, okta):
    entitle(cast.acme.id, directoryUsers=1)
    okta.add_user("a")
    okta.add_user("b", status=409)


def test_recent_requests_are_bounded_and_successes_push_out_no_error(cast, okta):
    okta.get("Users/none", 404)
    for _ in range(2 * calls.KEPT):
        calls.note_call(cast.acme.id, "GET", "/Users", 200)
    assert calls.KEPT < ScimCall.objects.count() <= calls.KEPT + calls.TRIM_EVERY
    assert [row["path"] for row in cast.ada.api.rows("tenants/acme/scim-requests?errors=true")] == ["/Users/none"]


def test_an_owner_turns_it_on_from_the_page(cast, client):
    page = BeautifulSoup(cast.ada.browser.post("/t/acme/scim/tokens/new/", {"name": "Entra"}).text, "html.parser")
    token, url = (field["value"] for field in page.select(".wb-copy input"))
    assert client.get(f"{url}/Users", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert token not in cast.ada.browser.get("/t/acme/scim/").text


def test_the_command(cast, okta, command):
    id_ = okta.add_user("kim@elsewhere.test")
    assert command("scim", "create-token", "acme").startswith("wbs_")
    assert [row["id"] for row in command("scim", "users", "acme", "--waiting", "--json")] == [id_]
    assert "/invite/" in command("scim", "invite", "acme", id_)
    assert "201" in command("scim", "requests", "acme")
    command("scim", "revoke-token", "acme", okta.token.id)
    assert [row["name"] for row in command("scim", "tokens", "acme", "--json")] == ["SCIM"]
    okta.get("Users", 401)
