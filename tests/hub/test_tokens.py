from datetime import timedelta

from django.core import serializers
from django.test import Client
from django.utils import timezone

from tenancy.models import AuditEvent, Token
from tests.support.api import Api, refusal


def test_a_token_is_shown_once_and_stops_at_revocation(cast):
    made = cast.cy.session.post("me/tokens", {"name": "Laptop"}, 201)
    assert made["token"].startswith("wbu_")
    assert made["token"] not in serializers.serialize("json", [*Token.objects.all(), *AuditEvent.objects.all()])
    assert Api(made["token"]).get("me", 200)["id"] == cast.cy.id
    cast.cy.browser.post(f"/account/tokens/{made['id']}/revoke/")
    assert refusal(Api(made["token"]).get("me")) == (401, "unauthenticated")


def test_a_token_expires(cast, time_machine):
    soon = timezone.now() + timedelta(hours=1)
    api = Api(cast.cy.session.post("me/tokens", {"name": "Brief", "expiresAt": soon.isoformat()}, 201)["token"])
    api.get("me", 200)
    time_machine.move_to(soon)
    assert api.get("me").status_code == 401


def test_a_user_token_makes_no_tokens_and_does_not_change_the_account(cast):
    for response in (
        cast.olga.api.post("me/tokens", {"name": "More"}),
        cast.olga.api.post("partner-tokens", {"name": "More"}),
        cast.olga.api.post("tenants/acme/agents", {"name": "More"}),
        cast.olga.api.patch("me", {"name": "Other"}),
    ):
        assert refusal(response) == (403, "session_required")
    assert cast.acme.memberships.filter(user=None).count() == 1


def test_a_delegated_token_has_no_operators_power_and_dies_with_the_partner_token(cast):
    made = cast.partner.post(f"users/{cast.olga.id}/tokens", {"name": "Backend"}, 201)
    api = Api(made["token"])
    assert api.get("me", 200)["operator"] is False
    assert api.get("tenants/acme").status_code == 404
    crown = api.patch(f"tenants/workbench/members/{cast.nia.join(cast.root).id}", {"role": "owner"})
    assert refusal(crown) == (403, "role_above_own")
    assert Token.objects.get(id=made["id"]).expires_at <= timezone.now() + timedelta(days=1)
    assert [row["issuedByPartner"] for row in cast.olga.session.rows("me/tokens")] == [True]
    cast.olga.api.delete(f"partner-tokens/{cast.partner_token.token.id}", 204)
    assert api.get("me").status_code == 401


def test_an_agent_works_in_its_own_bench_until_it_is_removed(cast):
    assert [row["slug"] for row in cast.bot.rows("tenants")] == ["acme"]
    assert cast.bot.get("tenants/globex").status_code == 404
    assert refusal(cast.ada.session.post("tenants/acme/agents", {"name": "A", "role": "owner"})) == (
        400,
        "agent_cannot_own",
    )
    cast.ada.api.delete(f"tenants/acme/members/{cast.agent.member.id}", 204)
    assert cast.bot.get("tenants/acme").status_code == 401


def test_a_bad_token_does_not_fall_back_to_the_cookie(cast):
    assert Api("wbu_wrong", client=cast.ada.browser).get("me").status_code == 401


def test_a_cookie_needs_csrf(cast):
    client = Client(enforce_csrf_checks=True)
    client.force_login(cast.ada.user)
    assert refusal(Api(client=client).patch("tenants/acme", {"name": "Taken"})) == (403, "csrf_failed")
    assert client.post("/t/acme/invites/new/").status_code == 403
    client.get("/t/acme/")
    Api(client=client, headers={"X-CSRFToken": client.cookies["csrftoken"].value}).patch(
        "tenants/acme", {"name": "Ok"}, 200
    )
