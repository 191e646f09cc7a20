"""Plans, expiry and suspension."""

import json
from datetime import timedelta

from tests.support.api import refusal
from tests.support.usage import MACHINE, child, expiry_entry, lease, limit, usage_entry

FIVE = usage_entry({"concurrency_limits": {"max_instance_count": "5"}})
STARTER = {"name": "starter", "policies": [FIVE], "trialDays": 30, "default": False}
READ_BACK = STARTER | {"usage": {"concurrencyLimits": {"maxInstanceCount": 5}}, "entitlements": {}}
EXPIRED = (403, "tenant_expired")


def policies(cast, bench="acme"):
    return cast.partner.get(f"tenants/{bench}/policies", 200)["policies"]


def test_applying_a_plan_sets_or_clears_the_expiry(cast, clock):
    assert cast.partner.post("plans", STARTER, 201) == READ_BACK
    assert refusal(cast.partner.post("plans", STARTER)) == (409, "name_taken")
    assert cast.partner.post("tenants/acme/plan", {"name": "starter"}, 200)["revision"] == "2"
    on_trial = [FIVE, expiry_entry("2031-04-09T12:00:00Z")]
    assert policies(cast) == on_trial
    cast.partner.patch("plans/starter", {"trialDays": None}, 200)
    assert policies(cast) == on_trial
    cast.partner.post("plans", {"name": "paid", "policies": [FIVE]}, 201)
    assert cast.partner.post("tenants/acme/plan", {"name": "paid"}, 200)["policies"] == [FIVE]
    cast.partner.delete("plans/paid", 204)
    cast.partner.delete("plans/starter", 204)
    assert (policies(cast), cast.partner.rows("plans")) == ([FIVE], [])
    assert refusal(cast.partner.post("tenants/acme/plan", {"name": "starter"})) == (400, "unknown_plan")


def test_the_default_plan_goes_to_benches_that_people_make_in_the_landing_zone(cast, configure, clock):
    configure(signup_open=True)
    cast.partner.post("plans", {"name": "old", "policies": [], "default": True}, 201)
    cast.partner.post("plans", STARTER | {"default": True}, 201)
    assert {plan["name"]: plan["default"] for plan in cast.partner.rows("plans")} == {"old": False, "starter": True}
    cast.nia.api.post("tenants", {"name": "Hers"}, 201)
    cast.nia.api.post("tenants", {"name": "Below", "parentId": "hers"}, 201)
    cast.partner.post("tenants", {"name": "Theirs"}, 201)
    assert policies(cast, "hers") == [FIVE, expiry_entry("2031-04-09T12:00:00Z")]
    assert policies(cast, "below") == policies(cast, "theirs") == [usage_entry({})]


def test_the_plan_command(cast, command, tmp_path):
    file = tmp_path / "starter.json"
    file.write_text(json.dumps({"policies": [FIVE]}))
    assert command("plan", "create", "starter", str(file), "--trial-days", "30", "--json") == READ_BACK
    command("plan", "update", "starter", "--no-trial", "--default")
    assert command("plan", "list", "--json") == [READ_BACK | {"trialDays": None, "default": True}]
    assert command("plan", "apply", "starter", "acme", "--json") == {"policies": [FIVE], "revision": "2"}
    command("plan", "delete", "starter")
    assert command("plan", "list", "--json") == []


def test_expiry_covers_the_subtree_from_its_instant(cast, clock, command):
    cast.ada.join(child("team", "acme"), "owner")
    command("policy", "expire", "acme", "--days", "1")
    clock.shift(timedelta(days=1, seconds=-1))
    held = lease(cast, "team")["id"]
    clock.shift(1)
    assert refusal(cast.ada.api.patch("tenants/team", {"name": "New"})) == EXPIRED
    assert refusal(cast.partner.post("tenants/team/leases", MACHINE)) == EXPIRED
    assert refusal(cast.partner.post(f"tenants/team/leases/{held}/renew")) == EXPIRED
    assert refusal(cast.partner.post("tenants/team/meters/calls", {"amount": 1})) == EXPIRED
    cast.partner.delete(f"tenants/team/leases/{held}", 204)
    assert cast.ada.api.get("tenants/team/usage", 200)["expiresAt"] == "2031-03-11T12:00:00Z"
    limit("team", usageLimits={"builds": 1})
    command("policy", "expire", "acme", "--never")
    cast.ada.api.patch("tenants/team", {"name": "New"}, 200)


def test_suspension_stops_use_in_the_subtree(cast):
    child("team", "acme")
    held = lease(cast, "team")["id"]
    cast.partner.post("tenants/acme/suspend", status=200)
    assert lease(cast, "team", 409)["tenantId"] == cast.acme.id
    assert refusal(cast.partner.post("tenants/team/meters/calls", {"amount": 1})) == (409, "tenant_suspended")
    assert refusal(cast.partner.post(f"tenants/team/leases/{held}/renew")) == (409, "tenant_suspended")
    assert b"This bench is suspended" in cast.cy.browser.get("/t/acme/").content
    assert cast.cy.api.get("tenants/acme/policies", 200) == {"policies": [usage_entry({})], "revision": "1"}
    cast.ada.api.patch("tenants/acme", {"name": "New"}, 200)
    cast.partner.delete(f"tenants/team/leases/{held}", 204)
    cast.partner.post("tenants/acme/resume", status=200)
    lease(cast, "team")


def test_the_root_cannot_expire_or_be_suspended(cast):
    expiring = {"policies": [expiry_entry("2090-01-01T00:00:00Z")]}
    assert refusal(cast.partner.put("tenants/workbench/policies", expiring)) == (409, "root_cannot_expire")
    assert refusal(cast.partner.post("tenants/workbench/suspend")) == (409, "root_cannot_be_suspended")
