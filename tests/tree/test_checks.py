import re
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from accesspolicy.actions.creation import create_bench
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.rules import Pattern
from tenancy.models import Grant, Tenant
from tests.support.api import refusal

CHECK = "tenants/acme/check"


def grant(cast, effect, action, resource, **subject):
    body = {"effect": effect, "action": action, "resource": resource, **(subject or {"role": "member"})}
    return cast.ada.api.post("tenants/acme/grants", body, 201)


def allowed(api, action, resource, **more):
    return api.post(CHECK, {"action": action, "resource": resource, **more}, 200)["allowed"]


@given(st.text("ab*.", max_size=7), st.text("ab*.", max_size=8))
def test_patterns_agree_with_regular_expressions(pattern, text):
    assert Pattern(pattern).matches(text) == bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text))


def test_a_pattern_that_would_make_a_regular_expression_backtrack_for_ever():
    assert not Pattern("a*" * 126 + "b*a").matches("a" * 255)


def test_built_in_rules(cast):
    questions = [("read", "x"), ("write", "workbench:1"), ("write", "x"), ("manage", "x"), ("approve", "x")]
    answers = {name: [allowed(getattr(cast, name).api, *q) for q in questions] for name in ("ada", "ben", "cy")}
    assert answers == {"ada": [True] * 5, "ben": [True] * 4 + [False], "cy": [True] * 2 + [False] * 3}


def test_the_best_resource_then_the_best_action_then_deny_wins(cast):
    cy = cast.cy.api
    grant(cast, "deny", "approve", "*")
    grant(cast, "allow", "*", "invoice:*")
    assert allowed(cy, "approve", "invoice:1")
    grant(cast, "deny", "app*", "invoice:*")
    assert not allowed(cy, "approve", "invoice:1")
    exact = grant(cast, "allow", "*", "invoice:1")
    explanation = cast.ada.api.post(
        CHECK, {"action": "approve", "resource": "invoice:1", "userId": cast.cy.id, "explain": True}, 200
    )
    assert (explanation["reason"], explanation["grant"]["id"], len(explanation["beaten"])) == ("grant", exact["id"], 3)
    grant(cast, "deny", "*", "invoice:1", principalId=cast.cy.membership(cast.acme).id)
    assert not allowed(cy, "approve", "invoice:1")
    assert allowed(cast.bot, "approve", "invoice:1")
    own = cy.post(CHECK, {"action": "approve", "resource": "invoice:1", "explain": True}, 200)
    assert own == {"allowed": False, "reason": "grant", "grant": None, "beaten": []}


def test_no_grant_limits_an_owner_and_an_expired_one_does_not_count(cast, time_machine):
    soon = timezone.now() + timedelta(hours=1)
    grant(cast, "deny", "*", "*", role="owner")
    grant(cast, "deny", "*", "*", role="member", expiresAt=soon.isoformat())
    assert (allowed(cast.ada.api, "read", "x"), allowed(cast.cy.api, "read", "x")) == (True, False)
    time_machine.move_to(soon)
    assert allowed(cast.cy.api, "read", "x")


def test_the_hubs_own_routes_ask_the_same_evaluator_but_no_grant_makes_an_owner(cast):
    grant(cast, "deny", "read", "members", role="admin")
    assert (
        cast.ben.api.get("tenants/acme/members").status_code
        == cast.ben.browser.get("/t/acme/members/").status_code
        == 403
    )
    grant(cast, "allow", "*", "*")
    cy = cast.cy.api
    cy.post("tenants/acme/invites", {}, 201)
    assert refusal(cy.post("tenants/acme/invites", {"role": "admin"})) == (403, "role_above_own")
    assert refusal(cy.delete(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}")) == (403, "role_above_own")
    own_grant = {"role": "member", "effect": "allow", "action": "a", "resource": "r"}
    assert (
        refusal(cy.post("tenants/acme/grants", own_grant))
        == refusal(cy.delete("tenants/acme"))
        == (403, "owner_required")
    )


def test_a_batch_answers_in_order_about_anyone(cast):
    people = [cast.ada, cast.cy, cast.sue, cast.rex, cast.gus, cast.olga, cast.ben]
    checks = [
        {"action": "read", "resource": "x", "userId": user_id} for user_id in [*(p.id for p in people), "usr_0", ""]
    ]
    results = cast.partner.post(f"{CHECK}/batch", {"checks": checks}, 200)["results"]
    assert [result["allowed"] for result in results] == [True, True, False, False, False, False, True, False, False]


def test_limits_and_bad_grants(cast):
    question, api = {"action": "a", "resource": "r"}, cast.ada.api
    api.post(f"{CHECK}/batch", {"checks": [question] * 1000}, 200)
    api.post(f"{CHECK}/batch", {"checks": [question] * 1001}, 400)
    api.post(CHECK, question | {"resource": "r" * 256}, 400)
    body = question | {"effect": "allow"}
    assert refusal(api.post("tenants/acme/grants", body)) == (400, "invalid_subject")
    foreign = {"principalId": cast.gus.membership(cast.globex).id}
    assert refusal(api.post("tenants/acme/grants", body | foreign)) == (400, "unknown_principal")
    smuggled = {"role": "member", "resource": "r\ngrt_1\tallow\t*\t*"}
    assert refusal(api.post("tenants/acme/grants", body | smuggled)) == (400, "invalid_resource")


@pytest.mark.parametrize(("about_others", "statements"), [(False, 1), (True, 2)])
def test_round_trips_at_the_greatest_depth(cast, django_assert_num_queries, about_others, statements):
    bench = cast.acme
    for _ in range(31):
        bench = create_bench(COMMAND_LINE, name="Deep", parent=bench.id)
    cast.ben.join(bench, "admin")
    Tenant.objects.filter(id=cast.acme.id).update(expires_at=timezone.now())
    api, path = cast.ben.api, f"tenants/{bench.slug}/check"
    subjects = [cast.ben.id, *(f"usr_{n}" for n in range(999))] if about_others else [None] * 1000
    checks = [{"action": "write", "resource": "x", "userId": user_id, "explain": True} for user_id in subjects]
    with django_assert_num_queries(statements):
        assert api.post(path, checks[0], 200)["reason"] == "tenant_expired"
    with django_assert_num_queries(statements):
        assert len(api.post(f"{path}/batch", {"checks": checks}, 200)["results"]) == 1000


def test_the_pages_and_the_commands(cast, command):
    form = {
        "role": "one",
        "member": "Bot",
        "effect": "allow",
        "action": "deploy",
        "resource": "app:*",
        "expires_at": "never",
    }
    cast.ada.browser.post("/t/acme/grants/new/", form)
    question = {"member": "Bot", "action": "deploy", "resource": "app:web"}
    assert b"Yes." in cast.ben.browser.post("/t/acme/explain/", question).content
    assert b"No." in cast.ben.browser.post("/t/acme/explain/", question | {"member": cast.cy.email}).content
    denial = command("grant", "add", "acme", "deny", "deploy", "app:web", "--role", "member", "--json")
    assert command("explain", "acme", "Bot", "deploy", "app:web").splitlines() == [
        "Denied. A grant decides.",
        "  by: deny deploy on app:web (All members)",
        "  beats: allow deploy on app:* (Bot)",
    ]
    command("grant", "delete", "acme", denial["id"])
    assert [row["for"] for row in command("grant", "list", "acme", "--json")] == ["Bot"]


def test_an_explanation_names_the_best_twenty_that_were_beaten(cast):
    patterns = ["x" * length + "*" for length in range(30)]
    Grant.objects.bulk_create(
        Grant(tenant=cast.acme, role="admin", effect="allow", action=p, resource="*") for p in patterns
    )
    answer = cast.ada.api.post(
        CHECK, {"action": "x" * 30, "resource": "r", "userId": cast.ben.id, "explain": True}, 200
    )
    assert [rule["action"] for rule in [answer["grant"], *answer["beaten"]]] == patterns[:8:-1]
