import pytest
from allauth.mfa.models import Authenticator

from accesspolicy.actions.creation import create_bench
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.credentials import naming
from tenancy.authz.gate import look_up
from tests.support.api import Api, refusal
from tests.support.mfa import give_factor

ON, OFF = {"required": True}, {"required": False}
READ = {"action": "read", "resource": "r"}
REFUSED = (403, "mfa_required")


@pytest.fixture
def required(cast):
    give_factor(cast.ada)
    assert cast.ada.api.put("tenants/acme/mfa", ON, 200) == {**ON, "requiredFromAbove": False, "peopleWithout": 2}
    return cast


def test_it_holds_on_every_way_in_until_they_have_a_factor(required):
    cy = required.cy
    delegated = Api(required.partner.post(f"users/{cy.id}/tokens", {"name": "App"}, 201)["token"])
    Authenticator.objects.create(user=cy.user, type="recovery_codes", data={})
    for client in (cy.api, cy.session, delegated, required.olga.api):
        assert (
            refusal(client.get("tenants/acme/members")) == refusal(client.post("tenants/acme/check", READ)) == REFUSED
        )
    page = cy.browser.get("/t/acme/members/")
    assert (page.status_code, b"Acme requires it" in page.content, b"/accounts/2fa/" in page.content) == (
        403,
        True,
        True,
    )
    assert cy.browser.get("/account/").status_code == 200
    give_factor(cy)
    assert cy.api.post("tenants/acme/check", READ, 200)["allowed"]
    assert cy.browser.get("/t/acme/members/").status_code == 200


def test_programs_and_outsiders_notice_nothing(required):
    required.bot.get("tenants/acme", 200)
    required.partner.get("tenants/acme", 200)
    required.gus.api.get("tenants/globex", 200)
    assert refusal(required.gus.api.get("tenants/acme")) == (404, "not_found")


def test_a_check_about_them_is_denied(required):
    checks = [{**READ, "userId": person.id, "explain": True} for person in (required.cy, required.ada, required.gus)]
    answers = [required.partner.post("tenants/acme/check", check, 200) for check in checks]
    assert [(answer["allowed"], answer["reason"]) for answer in answers] == [
        (False, "mfa_required"),
        (True, "owner"),
        (False, "not_a_member"),
    ]


def test_it_reaches_down_the_tree_in_the_gates_one_statement(required, django_assert_num_queries):
    child = create_bench(COMMAND_LINE, name="Child", parent="acme")
    for person in (required.gus, required.ada):
        person.join(child, "owner")
    required.gus.join(required.root)
    assert refusal(required.gus.api.get("tenants/child")) == REFUSED
    required.gus.api.get("tenants/workbench", 200)
    assert required.ada.api.put("tenants/child/mfa", OFF, 200)["requiredFromAbove"]
    with django_assert_num_queries(1):
        assert look_up(naming(required.ada.id), "child")[1].requires_mfa


def test_an_invite_outlives_its_makers_lack_of_a_factor(cast):
    token = cast.ben.api.post("tenants/acme/invites", {}, 201)["token"]
    cast.partner.put("tenants/acme/mfa", ON, 200)
    arrived = cast.nia.browser.post(f"/invite/{token}/", follow=True)
    assert b"Set up two-step verification" in arrived.content
    assert cast.nia.membership(cast.acme).status == "active"


@pytest.mark.parametrize(
    ("name", "path", "page"),
    [("ada", "tenants/acme/mfa", "/t/acme/security/"), ("olga", "operator-mfa", "/admin/security/")],
)
def test_nobody_shuts_themselves_out(cast, name, path, page):
    person = getattr(cast, name)
    assert refusal(person.api.put(path, ON)) == (409, "mfa_not_set_up")
    assert b"would shut you out" in person.browser.post(page, {"required": "on"}).content
    give_factor(person)
    assert person.browser.post(page, {"required": "on"}, follow=True).status_code == 200
    assert person.api.get(path, 200)["required"]
    assert any("mfa_changed" in event["action"] for event in cast.partner.rows("audit-events"))


def test_an_operator_without_a_factor_has_no_powers_anywhere(cast, command):
    assert command("mfa", "operators", "--required", "--json") == {**ON, "peopleWithout": 1}
    olga = cast.olga
    for path in ("users", "tenants/acme", "tenants/workbench"):
        assert refusal(olga.api.get(path)) == REFUSED
    assert refusal(olga.api.put("operator-mfa", OFF)) == REFUSED
    assert [bench["slug"] for bench in olga.api.rows("tenants")] == ["workbench"]
    assert not cast.partner.post("tenants/workbench/check", {**READ, "userId": olga.id}, 200)["allowed"]
    assert b"requires it of its operators" in olga.browser.get("/admin/").content
    assert olga.browser.get("/accounts/2fa/").status_code == olga.browser.get("/account/").status_code == 200
    cast.ada.api.get("tenants/acme", 200)
    give_factor(olga)
    assert olga.browser.get("/admin/").status_code == 200


def test_the_command(cast, command):
    assert command("mfa", "bench", "acme", "--required", "--json")["required"]
    assert command("mfa", "bench", "acme", "--json")["required"]
    assert refusal(cast.cy.api.get("tenants/acme")) == REFUSED
    command("mfa", "bench", "acme", "--optional")
    cast.cy.api.get("tenants/acme", 200)


def test_a_root_that_requires_it_stops_an_operator_from_making_a_token_that_would_not(cast, command):
    command("mfa", "bench", "workbench", "--required")
    assert refusal(cast.olga.session.post("partner-tokens", {"name": "Way around"})) == (403, "mfa_required")
