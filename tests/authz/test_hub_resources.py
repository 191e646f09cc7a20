"""A check on one of the hub's own resources says what its route does."""

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone

from tenancy.authz.resources import HUB_RESOURCES
from tenancy.models import Tenant
from tests.support.grants import allowed, grant

LISTS = {
    "audit": "audit-events",
    "tokens": "tokens",
    "invites": "invites",
    "grants": "grants",
    "federation": "federation",
}


@pytest.mark.parametrize(("resource", "route"), LISTS.items())
def test_a_sensitive_resource_is_closed_to_a_member_until_a_grant_names_it(cast, resource, route):
    def answers():
        return allowed(cast.cy.api, "read", resource), cast.cy.api.get(f"tenants/acme/{route}").status_code

    for action, pattern in [("read", "*"), ("read", f"{resource}*"), ("r*", resource)]:
        grant(cast, "allow", action, pattern)
    assert answers() == (False, 403)
    grant(cast, "allow", "read", resource)
    assert answers() == (True, 200)


def test_reading_connections_by_grant_changes_none(cast, launch):
    grant(cast, "allow", "read", "federation", cast.dee)
    assert cast.dee.api.delete(f"tenants/acme/federation/{cast.globex.id}").status_code == 403
    assert b"Withdraw" not in cast.dee.browser.get("/t/acme/connections/").content


def test_a_private_workbench_is_closed_to_those_outside_it(cast, launch):
    room, people = f"workbench:{launch.id}", [cast.dee, cast.cy, cast.ben]
    assert [allowed(person.api, "read", room) for person in people] == [True, False, False]
    assert [allowed(cast.partner, "read", room, userId=person.id) for person in people] == [True, False, False]


def test_an_owner_may_not_read_other_peoples_dm(cast):
    dm = cast.cy.api.post("tenants/acme/dms", {"principalId": cast.ben.membership(cast.acme).id}, 201)
    question = {"action": "read", "resource": f"workbench:{dm['id']}", "explain": True}
    answer = cast.ada.api.post("tenants/acme/check", question, 200)
    assert (answer["allowed"], answer["reason"]) == (False, "workbench")


def test_viewing_listing_and_exporting_go_on_in_an_expired_bench(cast):
    grant(cast, "allow", "*", "invoice:*")
    Tenant.objects.filter(id=cast.acme.id).update(expires_at=timezone.now())
    actions = ["read", "view", "list", "export", "write", "approve"]
    assert [allowed(cast.cy.api, action, "invoice:1") for action in actions] == [True] * 4 + [False] * 2


def test_the_page_offers_the_hubs_resources_and_actions(cast):
    page = BeautifulSoup(cast.ada.browser.get("/t/acme/grants/new/").content, "html.parser")

    def offered(name):
        return {option["value"] for option in page.find(id=page.find("input", {"name": name})["list"])("option")}

    assert offered("resource") == {*HUB_RESOURCES, "workbench:*", "invoice:*", "customer:*"}
    assert offered("action") == {"read", "manage", "write", "create"}
