"""A suspension pauses what a member made. A removal or a demotion ends it."""

import pytest

from tests.support.api import Api, refusal
from tests.support.rooms import Launch


def change_ben(cast, **change):
    cast.ada.api.patch(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}", change, 200)


def accept(cast, invite):
    return cast.nia.api.post("invites/accept", {"token": invite["token"]})


@pytest.fixture
def agent(cast):
    return Api(cast.ben.session.post("tenants/acme/agents", {"name": "Deploy", "role": "admin"}, 201)["token"])


@pytest.fixture(params=["ben", "agent", "room"])
def invite(request, cast, agent):
    place = Launch(cast).own if request.param == "room" else "tenants/acme"
    return (agent if request.param == "agent" else cast.ben.api).post(f"{place}/invites", {}, 201)


def test_restoring_brings_an_invite_back(cast, invite):
    change_ben(cast, status="suspended")
    assert refusal(accept(cast, invite)) == (409, "invite_paused")
    change_ben(cast, status="active")
    assert accept(cast, invite).status_code == 200


def test_restoring_brings_a_token_back(cast, agent):
    change_ben(cast, status="suspended")
    agent.get("tenants/acme", 401)
    change_ben(cast, status="active")
    agent.get("tenants/acme", 200)


def test_a_demotion_during_a_suspension_is_final(cast, agent, invite):
    for change in ({"status": "suspended"}, {"role": "member"}, {"role": "admin"}, {"status": "active"}):
        change_ben(cast, **change)
    assert refusal(accept(cast, invite)) == (409, "invite_revoked")
    agent.get("tenants/acme", 401)


def test_a_removal_during_a_suspension_is_final(cast, agent, invite):
    change_ben(cast, status="suspended")
    change_ben(cast, status="removed")
    cast.ben.join(cast.acme, "admin")
    assert refusal(accept(cast, invite)) == (409, "invite_revoked")
    agent.get("tenants/acme", 401)


def test_a_suspended_operators_partner_token_pauses_with_those_it_issued(cast):
    member = f"tenants/workbench/members/{cast.gus.join(cast.root, 'owner').id}"
    partner = Api(cast.gus.session.post("partner-tokens", {"name": "Mine"}, 201)["token"])
    delegated = Api(partner.post(f"users/{cast.cy.id}/tokens", {"name": "For Cy"}, 201)["token"])
    for status, answer in (("suspended", 401), ("active", 200)):
        cast.olga.api.patch(member, {"status": status}, 200)
        partner.get("tenants/acme", answer)
        delegated.get("tenants/acme", answer)


def test_an_invite_made_through_a_paused_partner_token_is_paused(cast):
    member = f"tenants/workbench/members/{cast.gus.join(cast.root, 'owner').id}"
    partner = Api(cast.gus.session.post("partner-tokens", {"name": "Mine"}, 201)["token"])
    as_ada = Api(partner.post(f"users/{cast.ada.id}/tokens", {"name": "For Ada"}, 201)["token"])
    invites = [api.post("tenants/acme/invites", {}, 201) for api in (partner, as_ada)]
    cast.olga.api.patch(member, {"status": "suspended"}, 200)
    assert [refusal(accept(cast, invite)) for invite in invites] == [(409, "invite_paused")] * 2
