"""A deny on one member holds, whatever their role allows and whomever they bring in."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.api import Api, refusal
from tests.support.grants import allowed, grant

T = "tenants/acme"


@pytest.fixture
def deny_on_ben(cast):
    return grant(cast, "deny", "read", "invoice:*", cast.ben)


def test_a_members_own_deny_beats_a_more_specific_allow_of_their_role(cast):
    grant(cast, "deny", "approve", "*", cast.cy)
    grant(cast, "allow", "approve", "invoice:*")
    assert (allowed(cast.cy.api, "approve", "invoice:1"), allowed(cast.bot, "approve", "invoice:1")) == (False, True)


def test_a_members_own_allow_does_not_beat_a_more_specific_deny_of_their_role(cast):
    grant(cast, "allow", "approve", "*", cast.cy)
    grant(cast, "deny", "approve", "invoice:*")
    assert not allowed(cast.cy.api, "approve", "invoice:1")


def test_an_agent_carries_its_makers_denies(cast, deny_on_ben):
    agent = Api(cast.ben.session.post(f"{T}/agents", {"name": "Mine", "role": "admin"}, 201)["token"])
    assert (allowed(agent, "read", "invoice:1"), allowed(agent, "read", "order:1")) == (False, True)


def test_the_copy_of_a_deny_ends_when_the_deny_does(cast, time_machine):
    soon = timezone.now() + timedelta(hours=1)
    grant(cast, "deny", "read", "invoice:*", cast.ben, expiresAt=soon.isoformat())
    agent = Api(cast.ben.session.post(f"{T}/agents", {"name": "Mine", "role": "member"}, 201)["token"])
    time_machine.move_to(soon)
    assert allowed(agent, "read", "invoice:1")


def test_they_get_no_token_for_an_agent_without_the_deny(cast, deny_on_ben):
    body = {"name": "Spare", "principalId": cast.agent.member.id}
    assert refusal(cast.ben.session.post(f"{T}/tokens", body)) == (403, "forbidden")


def test_they_invite_members_but_no_admin(cast, deny_on_ben):
    cast.ben.api.post(f"{T}/invites", {}, 201)
    assert refusal(cast.ben.api.post(f"{T}/invites", {"role": "admin"})) == (403, "role_above_own")


def test_they_promote_nobody(cast, deny_on_ben):
    cy = f"{T}/members/{cast.cy.membership(cast.acme).id}"
    assert refusal(cast.ben.api.patch(cy, {"role": "admin"})) == (403, "role_above_own")


def test_an_invite_for_an_admin_that_they_made_earlier_stops_working(cast):
    token = cast.ben.api.post(f"{T}/invites", {"role": "admin"}, 201)["token"]
    grant(cast, "deny", "read", "invoice:*", cast.ben)
    assert refusal(cast.nia.api.post("invites/accept", {"token": token})) == (409, "invite_revoked")


def test_an_admin_gets_no_token_of_an_agent_that_is_allowed_more_than_they_are(cast):
    agent_id = cast.agent.token.token.agent_id
    allow = {"effect": "allow", "action": "approve", "resource": "invoice:*"}
    body = {"name": "Mine", "principalId": agent_id}
    cast.ada.api.post("tenants/acme/grants", {**allow, "principalId": agent_id}, 201)
    assert cast.ben.session.post("tenants/acme/tokens", body, 403)["code"] == "owner_required"
    cast.ada.api.post("tenants/acme/grants", {**allow, "role": "admin"}, 201)
    cast.ben.session.post("tenants/acme/tokens", body, 201)
