"""A stored secret goes to another provider's address only once that is confirmed."""

import re

import pytest
from django.core.management import CommandError

from tests.catalog.test_destinations import GOOD, OTHER, destination
from tests.support.api import refusal

MOVE = {"parentId": "globex"}


@pytest.fixture
def api(family):
    """Ada's. `squad` has a secret for Acme's provider, and Globex, which she owns too, has one of that name."""
    api = family.ada.api
    family.ada.join(family.globex, "owner")
    api.post("tenants/acme/providers", {"name": "llm", "baseUrl": GOOD}, 201)
    api.post("tenants/globex/providers", {"name": "llm", "baseUrl": OTHER}, 201)
    api.post("tenants/squad/credentials", {"name": "key", "provider": "llm", "secret": "s"}, 201)
    return api


@pytest.mark.parametrize("bench", ["squad", "team"])
def test_a_move_is_refused_naming_the_credentials(family, api, bench):
    answer = api.patch(f"tenants/{bench}", {**MOVE, "name": "Renamed"}, 409)
    assert answer["code"] == "confirmation_required"
    assert answer["credentials"] == [{"tenantId": family.squad.id, "name": "key", "provider": "llm", "baseUrl": OTHER}]
    assert (destination(family), api.get(f"tenants/{bench}", 200)["name"]) == ((GOOD, {}), bench)


def test_a_confirmed_move_goes_ahead(family, api):
    api.patch("tenants/team?confirm=true", MOVE, 200)
    assert destination(family) == (OTHER, {})


def test_a_partner_is_asked_too(family, api):
    assert family.partner.patch("tenants/team", MOVE, 409)["credentials"][0]["name"] == "key"


def test_losing_the_provider_counts(family, api):
    api.delete("tenants/globex/providers/llm", 204)
    assert api.patch("tenants/team", MOVE, 409)["credentials"][0]["baseUrl"] is None


@pytest.mark.parametrize(
    "change",
    [
        ("POST", "tenants/team/providers", {"name": "llm", "baseUrl": GOOD}),
        ("POST", "tenants/squad/providers", {"name": "llm", "baseUrl": GOOD, "inherit": False}),
        ("PATCH", "tenants/globex/providers/llm", {"baseUrl": GOOD}),
        ("PATCH", "tenants/squad/credentials/key", {"provider": None}),
    ],
    ids=str,
)
def test_a_move_that_redirects_nothing_asks_nothing(family, api, change):
    assert api.call(*change).status_code < 300
    api.patch("tenants/team", MOVE, 200)


def test_a_provider_that_is_not_passed_on_shields_nobody_below(family, api):
    api.post("tenants/team/providers", {"name": "llm", "baseUrl": GOOD, "inherit": False}, 201)
    assert api.patch("tenants/team", MOVE, 409)["count"] == 1


def test_credentials_that_the_mover_may_not_see_are_counted_but_not_named(family, api):
    family.gus.join(family.squad, "owner")
    api.delete(f"tenants/squad/members/{family.ada.membership(family.squad).id}", 204)
    answer = api.patch("tenants/team", MOVE, 409)
    assert answer["credentials"][0]["name"] is None
    assert f"a credential in squad would go to {OTHER}" in answer["detail"]


def test_the_page_asks_for_a_tick_that_holds_for_that_parent_only(family, api):
    browser, page = family.ada.browser, "/t/team/settings/move/"
    warned = browser.post(page, {"parent_id": "globex"}).text
    assert f"“key” in squad would go to {OTHER}" in warned
    tick = re.search(r'name="confirm" value="(\w+)"', warned)[1]
    assert browser.post(page, {"parent_id": family.globex.id, "confirm": tick}).status_code == 200
    browser.post(page, {"parent_id": "globex", "confirm": tick})
    assert destination(family) == (OTHER, {})


def test_the_command_asks_for_yes(family, api, command):
    with pytest.raises(CommandError, match="“key” in squad"):
        command("tenant", "move", "team", "globex")
    command("tenant", "move", "team", "globex", "--yes")
    assert destination(family) == (OTHER, {})


@pytest.mark.parametrize("write", [("DELETE", None), ("PATCH", {"inherit": False})], ids=str)
def test_uncovering_an_inherited_provider_is_confirmed_too(family, api, write):
    (method, body), path = write, "tenants/team/providers/llm"
    api.post("tenants/team/providers", {"name": "llm", "baseUrl": OTHER}, 201)
    assert refusal(api.call(method, path, body)) == (409, "confirmation_required")
    assert destination(family) == (OTHER, {})
    api.call(method, f"{path}?confirm=true", body)
    assert destination(family) == (GOOD, {})
