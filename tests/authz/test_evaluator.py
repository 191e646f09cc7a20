"""The index changes no answer, and bounds what grants can cost."""

import tracemalloc
from fnmatch import fnmatchcase

from hypothesis import given
from hypothesis import strategies as st

from tenancy.authz.evaluator import Permissions
from tenancy.authz.rules import MAX_CACHED_BYTES, Pattern, Rule, RuleSet, parse_rules, precedence
from tenancy.authz.statements import MAX_GRANTS_READ
from tests.support.api import refusal
from tests.support.grants import store_grants

BATCH = "tenants/acme/check/batch"
patterns, texts = st.text("ab:*", min_size=1, max_size=6), st.text("ab:", max_size=8)
rules = st.lists(
    st.tuples(st.sampled_from(["allow", "deny"]), st.sampled_from(["read", "r*", "x"]), patterns), max_size=12
)


def member(*tiers):
    return Permissions("member", tuple((rule_set(terms),) for terms in tiers))


def rule_set(terms):
    return RuleSet(Rule(f"grt_{number}", *each) for number, each in enumerate(terms))


@given(rules, texts, st.integers(1, 4))
def test_the_index_finds_what_reading_every_rule_would(terms, resource, count):
    indexed = rule_set(terms)
    matching = [
        r for r in indexed.rules if fnmatchcase("read", r.action.text) and fnmatchcase(resource, r.resource.text)
    ]
    assert indexed.best("read", resource, count) == sorted(matching, key=precedence, reverse=True)[:count]


@given(rules, rules, rules, texts)
def test_keeping_a_members_grants_apart_allows_nothing_more(own, groups, of_role, resource):
    apart = member(own, groups, of_role).decide("read", resource)
    assert apart.allowed <= member(own + groups + of_role).decide("read", resource).allowed


@given(rules, rules, rules, st.text("ab:", max_size=3), st.lists(st.text("ab:", max_size=4), min_size=8))
def test_a_filter_agrees_with_single_checks(own, groups, of_role, prefix, ids):
    permissions = member(own, groups, of_role)
    verdict = permissions.filter("read", prefix)
    for resource in [prefix + id_ for id_ in ids] if verdict else ():
        assert permissions.decide("read", resource).allowed == (verdict.allowed != (resource in verdict.exceptions))


named_rules = st.lists(
    st.tuples(
        st.sampled_from(["allow", "deny"]),
        st.sampled_from(["read", "r*", "*", "manage"]),
        st.sampled_from(["a", "ab", "audit", "a*", "*"]),
    ),
    max_size=6,
)


@given(named_rules, named_rules, named_rules)
def test_a_filter_agrees_where_several_grants_name_one_resource(own, groups, of_role):
    permissions = member(own, groups, of_role)
    verdict = permissions.filter("read", "a")
    for resource in ("a", "ab", "audit", "another"):
        assert permissions.decide("read", resource).allowed == (verdict.allowed != (resource in verdict.exceptions))


def test_a_check_reads_few_of_many_patterns_that_start_with_a_star(monkeypatch):
    many, tried, matches = rule_set(("deny", "read", f"*:project-{n}:*") for n in range(2000)), [], Pattern.matches
    monkeypatch.setattr(Pattern, "matches", lambda pattern, text: tried.append(pattern) or matches(pattern, text))
    assert [rule.resource.text for rule in many.best("read", "org:project-77:doc", 5)] == ["*:project-77:*"]
    assert len(tried) == 2


def test_the_cache_of_parsed_grants_is_bounded_in_bytes():
    lines = "\n".join(f"grt_{n}\tallow\tread\t{'x' * 200}*{n}" for n in range(2000))
    tracemalloc.start()
    try:
        for version in range(20):
            parse_rules(f"{lines}{version}")
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < MAX_CACHED_BYTES


def test_a_batch_against_patterns_that_no_index_helps_is_refused(cast):
    store_grants(cast.acme, [("deny", "read", "*a" * 120 + f"*{n % 10}*") for n in range(2000)], role="member")
    question = {"action": "read", "resource": "a" * 255}
    assert refusal(cast.cy.api.post(BATCH, {"checks": [question] * 1000})) == (400, "too_costly")
    assert cast.cy.api.post(BATCH, {"checks": [question]}, 200) == {"results": [{"allowed": True}]}


def test_a_batch_about_people_with_too_many_grants_is_refused(cast):
    for person in (cast.ben, cast.cy):
        terms = [("deny", "read", f"doc:{n}") for n in range(MAX_GRANTS_READ // 2 + 1)]
        store_grants(cast.acme, terms, principal=person.membership(cast.acme))
    checks = [{"action": "read", "resource": "doc:1", "userId": person.id} for person in (cast.ben, cast.cy)]
    assert refusal(cast.partner.post(BATCH, {"checks": checks})) == (400, "too_costly")


def test_a_new_pattern_has_at_most_eight_stars(cast):
    body = {"role": "member", "effect": "allow", "action": "read", "resource": "*a" * 8}
    cast.ada.api.post("tenants/acme/grants", body, 201)
    assert refusal(cast.ada.api.post("tenants/acme/grants", body | {"resource": "*a" * 9})) == (400, "invalid_resource")
