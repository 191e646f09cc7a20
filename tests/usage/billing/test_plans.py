"""Which plan a bench is on, its overrides, and its external id."""

import json
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accesspolicy.usage.actions.policies import policies_of
from accesspolicy.usage.document import Document
from accesspolicy.usage.merging import patch_between
from tests.support.api import refusal
from tests.support.cleanups import finish_cleanups
from tests.support.usage import at, entitle, usage_entry

TEAM = {"name": "team", "entitlements": {"seats": 50, "meters": {"api_calls": 100}}, "trialDays": 14}
EIGHTY = {"entitlements": {"seats": 80}}
TRIAL_END = "2031-03-24T12:00:00Z"


@pytest.fixture
def apply(cast, clock):
    cast.partner.post("plans", TEAM, 201)
    cast.partner.post("plans", {"name": "solo", "entitlements": {"seats": 9}}, 201)
    return lambda name="team", bench="acme", status=200, **more: cast.partner.post(
        f"tenants/{bench}/plan", {"name": name, **more}, status
    )


def limits(bench="acme"):
    return policies_of(at(bench)).document.flat()


def plan(cast):
    return cast.cy.api.get("tenants/acme/plan", 200)


def test_a_repeat_changes_nothing(cast, clock, apply):
    assert plan(cast) == {"name": None, "appliedAt": None, "overrides": {}}
    first = apply(overrides=EIGHTY)
    clock.shift(timedelta(days=2))
    assert apply(overrides=EIGHTY) == apply() == first
    assert plan(cast) == {"name": "team", "appliedAt": "2031-03-10T12:00:00Z", "overrides": EIGHTY}
    (event,) = cast.partner.rows("tenants/acme/audit-events?action=plan.applied")
    assert event["after"] == {"plan": "team", "overrides": EIGHTY}


def test_the_same_plan_keeps_the_trial_and_what_was_set_since(cast, clock, apply):
    apply()
    entitle("acme", seats=80, meters={"api_calls": None})
    other = {"policy": "example.v1.Other", "value": "x"}
    cast.partner.put("tenants/acme/policies", {"policies": [*policies_of(at("acme")).document.entries, other]}, 200)
    clock.shift(timedelta(days=2))
    apply(overrides={"usage": {"usage_limits": {"builds": "7"}}})
    assert limits() == {
        "seats": 80,
        "usageLimits.builds": 7,
        "expiresAt": TRIAL_END,
        "policies.example.v1.Other": ["x"],
    }
    assert plan(cast)["overrides"] == {
        "usage": {"usageLimits": {"builds": 7}},
        "entitlements": {"seats": 80, "meters": {"api_calls": None}},
    }


def test_overrides_can_be_dropped(cast, apply):
    apply(overrides=EIGHTY)
    apply(keepOverrides=False)
    assert (limits()["seats"], limits()["expiresAt"], plan(cast)["overrides"]) == (50, TRIAL_END, {})


def test_another_plan_starts_afresh_and_a_rollback_brings_the_first_back(cast, apply):
    apply(overrides=EIGHTY)
    before = plan(cast)
    apply("solo")
    assert (limits(), plan(cast)["name"]) == ({"seats": 9}, "solo")
    cast.partner.post("tenants/acme/policies/rollback", {"toRevision": 2}, 200)
    assert plan(cast) == before


def test_a_bad_override_is_named_and_saves_nothing(cast, apply):
    assert apply(overrides={"entitlements": {"seat": 1}}, status=400)["field"] == "overrides.entitlements.seat"
    assert apply(overrides={"seats": 1}, status=400)["field"] == "overrides.seats"
    assert plan(cast)["name"] is None


def test_an_edit_is_rolled_out_around_the_overrides(cast, apply):
    # Fifty seats that were bought stay fifty, though the plan had as many.
    apply(overrides={"entitlements": {"seats": 50}})
    apply(bench="globex")
    cast.partner.patch("plans/team", {"entitlements": {"seats": 40, "rooms": 3}}, 200)
    assert limits("globex")["seats"] == 50
    assert cast.partner.post("plans/team/apply", status=202) == {"benches": 2}
    finish_cleanups()
    assert limits() == {"seats": 50, "rooms": 3, "expiresAt": TRIAL_END}
    assert limits("globex") == {"seats": 40, "rooms": 3, "expiresAt": TRIAL_END}


def test_a_rollout_leaves_a_bench_that_has_changed_plans_since(cast, apply):
    apply()
    cast.partner.post("plans/team/apply", status=202)
    apply("solo")
    finish_cleanups()
    assert limits() == {"seats": 9}


def test_a_plan_can_be_sent_back_with_either_form_edited(cast, apply):
    read = cast.partner.get("plans/solo", 200)
    assert cast.partner.patch("plans/solo", read | EIGHTY, 200)["entitlements"] == {"seats": 80}
    read = cast.partner.get("plans/solo", 200)
    builds = [usage_entry({"usageLimits": {"builds": 3}})]
    clashing = read | {"policies": builds, "usage": {"usageLimits": {"builds": 4}}}
    assert cast.partner.patch("plans/solo", clashing, 400)["field"] == "usage"
    edited = cast.partner.patch("plans/solo", read | {"policies": builds}, 200)
    assert (edited["usage"], edited["entitlements"]) == ({"usageLimits": {"builds": 3}}, {})


def test_lists_show_the_plan_and_filter_by_it(cast, apply, command):
    apply()
    apply("solo", "globex")
    cast.partner.patch("plans/team", {"name": "crew"}, 200)
    assert [(row["slug"], row["plan"]) for row in cast.partner.rows("tenants?plan=crew")] == [("acme", "crew")]
    assert cast.partner.rows("tenants?plan=") == cast.ada.api.rows("tenants?plan=solo") == []
    assert [row["slug"] for row in command("tenant", "list", "--plan", "solo", "--json")] == ["globex"]
    cast.partner.delete("plans/crew", 204)
    assert (plan(cast)["name"], limits()["seats"]) == (None, 50)


def test_the_commands(cast, command, tmp_path):
    file = tmp_path / "team.json"
    file.write_text(json.dumps({"entitlements": {"seats": 50}}))
    command("plan", "create", "team", str(file))
    command("plan", "apply", "team", "acme", "--overrides", json.dumps(EIGHTY))
    assert command("plan", "of", "acme", "--json")["overrides"] == EIGHTY
    assert command("plan", "roll-out", "team", "--json") == {"benches": 1}
    assert command("tenant", "update", "acme", "--external-account-id", "c", "--json")["externalAccountId"] == "c"


def test_an_external_id_is_set_changed_and_removed(cast):
    made = {"name": "Initech", "externalAccountId": "cus_1"}
    assert cast.partner.post("tenants", made, 201)["externalAccountId"] == "cus_1"
    assert refusal(cast.partner.post("tenants", made)) == (409, "external_id_taken")
    assert refusal(cast.partner.patch("tenants/acme", made)) == (409, "external_id_taken")
    assert refusal(cast.partner.patch("tenants/acme", {"externalAccountId": " "})) == (400, "invalid")
    assert cast.partner.patch("tenants/initech", {"name": "New"}, 200)["externalAccountId"] == "cus_1"
    assert cast.partner.patch("tenants/initech", {"externalAccountId": None}, 200)["externalAccountId"] is None
    cast.partner.patch("tenants/acme", {"externalAccountId": "cus_1"}, 200)
    assert cast.partner.get("tenants/acme", 200)["externalAccountId"] == "cus_1"


def test_an_owner_cannot_take_an_external_id(cast):
    claim = {"name": "Mine", "externalAccountId": "cus_1"}
    assert refusal(cast.ada.api.patch("tenants/acme", claim)) == (403, "operator_required")
    assert refusal(cast.ada.api.post("tenants", claim | {"parentId": "acme"})) == (403, "operator_required")
    assert "externalAccountId" not in cast.ada.api.get("tenants/acme", 200)


SOME = st.none() | st.integers(1, 2)
DOCUMENTS = st.builds(
    lambda seats, calls, builds, cpu: Document().patched(
        usage={"usageLimits": {"builds": builds}, "perPlatformLimits": {"linux/arm64": cpu}},
        entitlements={"seats": seats, "meters": {"api_calls": calls}},
    ),
    SOME,
    SOME,
    SOME,
    SOME.map(lambda most: most and {"concurrencyLimits": {"maxCpu": most}}),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(DOCUMENTS, DOCUMENTS, DOCUMENTS)
def test_overrides_lead_from_the_plan_to_the_bench(base, own, pinned):
    assert base.patched(**patch_between(base.settings, own.settings, pinned.settings)).flat() == own.flat()
