"""Only an owner changes where an existing secret is sent."""

import pytest

from tenancy.catalog.actions import create_row, update_row
from tenancy.catalog.models import Credential, Provider
from tests.support.racing import race

GOOD, OTHER = "https://good.example.com", "https://other.example.com"


@pytest.fixture
def api(family):
    """The owner's, after she gave Acme two providers and `squad` a credential that uses one."""
    api = family.ada.api
    api.post("tenants/acme/providers", {"name": "llm", "baseUrl": GOOD}, 201)
    api.post("tenants/acme/providers", {"name": "other", "baseUrl": OTHER}, 201)
    api.post("tenants/squad/credentials", {"name": "key", "provider": "llm", "secret": "s"}, 201)
    return api


def destination(cast, bench="squad"):
    provider = cast.partner.post(f"tenants/{bench}/credentials/key/resolve", status=200)["provider"]
    return provider and (provider["baseUrl"], provider["config"])


@pytest.mark.parametrize(
    "write",
    [
        ("PATCH", "tenants/acme/providers/llm", {"baseUrl": OTHER}),
        ("PATCH", "tenants/acme/providers/llm", {"config": {"proxy": OTHER}}),
        ("PATCH", "tenants/acme/providers/llm", {"disabled": True}),
        ("PATCH", "tenants/acme/providers/llm", {"inherit": False}),
        ("DELETE", "tenants/acme/providers/llm"),
        ("POST", "tenants/team/providers", {"name": "llm", "baseUrl": OTHER}),
        ("POST", "tenants/team/providers", {"name": "llm", "disabled": True}),
        ("POST", "tenants/squad/providers", {"name": "llm", "baseUrl": OTHER, "inherit": False}),
        ("PATCH", "tenants/squad/credentials/key", {"provider": "other"}),
        ("PATCH", "tenants/squad/credentials/key", {"provider": None}),
    ],
    ids=str,
)
def test_every_way_of_redirecting_needs_an_owner(family, api, write):
    assert family.ben.api.call(*write).json()["code"] == "owner_required"
    assert destination(family) == (GOOD, {})
    assert api.call(*write).status_code < 300
    assert destination(family) != (GOOD, {})


def test_an_admin_cannot_do_it_in_steps(family, api):
    ben = family.ben.api
    ben.patch("tenants/squad/credentials/key", {"disabled": True}, 200)
    ben.patch("tenants/acme/providers/llm", {"baseUrl": OTHER}, 403)
    ben.patch("tenants/squad/credentials/key", {"provider": "other"}, 403)
    ben.post("tenants/team/providers", {"name": "llm", "baseUrl": OTHER, "inherit": False}, 201)
    ben.patch("tenants/team/providers/llm", {"inherit": True}, 403)
    api.delete("tenants/acme/providers/llm", 204)
    ben.post("tenants/acme/providers", {"name": "llm", "baseUrl": OTHER}, 403)


def test_an_admin_changes_what_moves_no_stored_secret(family, api):
    ben = family.ben.api
    ben.patch("tenants/acme/providers/other", {"baseUrl": GOOD}, 200)
    ben.post("tenants/team/providers", {"name": "llm", "baseUrl": GOOD}, 201)
    ben.patch("tenants/acme/providers/llm", {"baseUrl": OTHER}, 200)
    assert destination(family) == (GOOD, {})
    ben.patch("tenants/squad/credentials/key", {"provider": "other", "secret": "his own"}, 200)


def test_a_child_cannot_redirect_its_parents_secret(family, api):
    api.post("tenants/acme/credentials", {"name": "key", "provider": "llm", "secret": "s"}, 201)
    api.post("tenants/team/providers", {"name": "llm", "baseUrl": OTHER}, 201)
    assert destination(family, "team") == (GOOD, {})


def test_the_admins_pages_follow_the_rule(family, api):
    for path, data in [
        ("acme/providers/llm/show", {"base_url": OTHER, "inherit": "on"}),
        ("acme/providers/llm/delete", {}),
        ("team/providers/llm/disable", {}),
        ("team/providers/llm/override", {"base_url": OTHER, "inherit": "on"}),
        ("squad/credentials/key/show", {"provider": "other", "inherit": "on"}),
    ]:
        assert b"Only an owner can change where" in family.ben.browser.post(f"/t/{path}/", data).content, path
    assert destination(family) == (GOOD, {})


def test_racing_writers_of_one_name_get_a_clear_answer(committed_cast):
    ada, ben = (person.access(committed_cast.acme) for person in (committed_cast.ada, committed_cast.ben))
    results = race(*[lambda: create_row(ben, Provider, name="llm", base_url=GOOD).name] * 4)
    assert sorted(results) == ["llm", *["name_taken"] * 3]
    _, outcome = race(
        lambda: create_row(ada, Credential, name="key", provider="llm", secret="s"),
        lambda: update_row(ben, Provider, "llm", base_url=OTHER).base_url,
    )
    assert (outcome, Provider.objects.get().base_url) in [("owner_required", GOOD), (OTHER, OTHER)]
