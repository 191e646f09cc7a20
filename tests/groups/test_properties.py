"""Over random trees, groups and grants, and through moves, every kind of question agrees with single checks."""

from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import product

from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.restructuring import move_bench
from sharing.chat.stream import reauthorization
from sharing.gate import caller_of
from tenancy.actions.groups import update_group
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.credentials import bearer_credential
from tenancy.authz.gate import enter, look_up
from tenancy.errors import NotFound
from tenancy.models import Tenant
from tests.permissions.tables.billing import add_invoice
from tests.support.grants import store_grants
from tests.support.groups import make_group, put_in

T = "tenants/acme"
ACTIONS = ["read", "manage", "approve"]
BENCHES = ["workbench", "north", "south", "acme"]
BUILT_IN = {"admin": {"read", "manage"}, "member": {"read"}}


def expected(role, tiers, action, resource):
    """The documented precedence, written apart from the evaluator. `tiers` are own, groups' and role's rules."""

    def rank(effect, verb, on):
        return *(len(text.replace("*", "")) + 1000 * ("*" not in text) for text in (on, verb)), effect == "deny"

    matching = (
        [rank(*rule) for rule in rules if fnmatchcase(action, rule[1]) and fnmatchcase(resource, rule[2])]
        for rules in tiers
    )
    bests = [max(ranks) for ranks in matching if ranks]
    if not bests:
        return action in BUILT_IN[role]
    # No allow counts from beyond the nearest tier whose best is a deny.
    counted = [best for place, best in enumerate(bests) if best[2] or not any(near[2] for near in bests[:place])]
    return not max(counted)[2]


def ancestry(slug):
    bench = Tenant.objects.get(slug=slug)
    return [slug, *(ancestry(bench.parent.slug) if bench.parent else [])]


def move(slug, parent):
    # A bench cannot go under itself.
    if slug not in ancestry(parent):
        move_bench(enter(COMMAND_LINE, slug), parent=parent, confirmed=True)


def test_every_question_agrees_with_single_checks(cast):
    regions = {name: create_bench(COMMAND_LINE, name=name) for name in ("north", "south")}
    benches = {"workbench": cast.root, "acme": cast.acme, **regions}
    room = cast.ada.api.post(f"{T}/workbenches", {"name": "Open"}, 201)["id"]
    invoices = [f"invoice:{add_invoice(cast.acme, number).id}" for number in "AB"]
    resources = [*invoices, "invoice:other", f"workbench:{room}", "audit"]
    questions = list(product(ACTIONS, resources))
    members = [cast.ben.membership(cast.acme), cast.cy.membership(cast.acme), cast.agent.member]
    tokens = [cast.ben.token, cast.cy.token, cast.agent.token.secret]
    apis = [cast.ben.api, cast.cy.api, cast.bot]
    credentials = [bearer_credential(f"Bearer {token}") for token in tokens]
    streams = [
        reauthorization.Holder(reauthorization.Pass(each, None, caller_of(look_up(each, "acme")[1], room)))
        for each in credentials
    ]

    patterns = st.sampled_from(["invoice:*", "*", *invoices, "workbench:*", "audit", "invoice:*", "invoice:o*"])
    # Weighted to allows that no role has, so that groups often decide.
    actions = st.sampled_from(["approve", "manage", "*", "approve", "read"])
    rule = st.tuples(st.sampled_from(["allow", "allow", "deny"]), actions, patterns)
    rules = st.lists(rule, max_size=2)
    moves = st.lists(st.tuples(st.sampled_from(BENCHES[:0:-1]), st.sampled_from(BENCHES[2::-1])), max_size=3)
    groups = st.tuples(
        st.sampled_from(BENCHES),
        st.lists(rule, min_size=1, max_size=3),
        st.sets(st.integers(0, 2), min_size=1),
        st.integers(0, 4),
    )

    # Chance seldom draws a move that leaves one deciding group behind and keeps another.
    inherited = [("north", [("allow", "approve", "*")], {1}, 0), ("workbench", [("allow", "manage", "*")], {2}, 0)]

    @settings(max_examples=20)
    @example([("acme", "north")], inherited, ([], [], []), [], [("acme", "south")])
    @given(moves, st.lists(groups, min_size=1, max_size=4), st.tuples(rules, rules, rules), rules, moves)
    def agree(first_moves, drawn_groups, own_rules, role_rules, later_moves):
        with transaction.atomic():
            for step in first_moves:
                move(*step)
            reauthorization.check(streams)
            # The groups that reach Acme, each as its bench, its rules and who is in it.
            holding = []
            for number, (home, its_rules, inside, fate) in enumerate(drawn_groups):
                group = make_group(benches[home], f"Group {number}", *map(" ".join, its_rules), inherit=True)
                for index in inside:
                    with suppress(NotFound):
                        put_in(group, members[index])
                if fate == 4:
                    update_group(enter(COMMAND_LINE, home), group.id, inherit=False, confirmed=True)
                if home == "acme" or (fate != 4 and home in ancestry("acme")):
                    holding.append((home, its_rules, inside))
            for member, its_rules in zip(members, own_rules, strict=True):
                store_grants(cast.acme, its_rules, principal=member)
            store_grants(cast.acme, role_rules, role="member")
            for step in later_moves:
                move(*step)
                holding = [each for each in holding if each[0] in ancestry("acme")]

            single = {}
            for index, (member, api) in enumerate(zip(members, apis, strict=True)):
                checks = [{"action": action, "resource": resource} for action, resource in questions]
                results = api.post(f"{T}/check/batch", {"checks": checks}, 200)["results"]
                single[member.id] = verdicts = dict(zip(questions, (r["allowed"] for r in results), strict=True))
                of_groups = [rule for _, its_rules, inside in holding if index in inside for rule in its_rules]
                tiers = own_rules[index], of_groups, role_rules * (member.role == "member")
                for question in product(ACTIONS, resources[:3]):
                    assert verdicts[question] == expected(member.role, tiers, *question), question
                assert_filters_agree(cast, member, verdicts, [rule for tier in tiers for rule in tier])
                assert_authzen_agrees(cast, member, verdicts)
                listed = {f"invoice:{row['id']}" for row in api.get(f"{T}/invoices").json().get("data", [])}
                assert listed == {invoice for invoice in invoices if verdicts["read", invoice]}
            open_streams = [bool(each) for each in reauthorization.check(streams)]
            assert open_streams == [verdicts["read", f"workbench:{room}"] for verdicts in single.values()]
            for action, resource in product(ACTIONS, [invoices[0], *resources[3:]]):
                page = cast.partner.post(f"{T}/check/who", {"action": action, "resource": resource}, 200)
                others = {row["id"] for row in page["data"] if row["role"] != "owner"}
                assert others == {id_ for id_, verdicts in single.items() if verdicts[action, resource]}
            transaction.set_rollback(True)

    agree()


def assert_filters_agree(cast, member, verdicts, rules):
    for action in ACTIONS:
        body = {"action": action, "prefix": "invoice:", "principalId": member.id}
        answer = cast.partner.post(f"{T}/check/filter", body).json()
        if any(on == "invoice:o*" and fnmatchcase(action, verb) for _, verb, on in rules):
            assert answer["code"] == "not_listable"
            continue
        for (asked, resource), allowed in verdicts.items():
            if asked == action and resource.startswith("invoice:"):
                assert allowed == (answer["allowed"] != (resource in answer["except"]))


def assert_authzen_agrees(cast, member, verdicts):
    typed = [(action, resource) for action, resource in verdicts if ":" in resource]
    items = [
        {"action": {"name": action}, "resource": dict(zip(["type", "id"], resource.split(":"), strict=True))}
        for action, resource in typed
    ]
    body = {"subject": {"type": "principal", "id": member.id}, "evaluations": items}
    answers = cast.partner.post(f"{T}/access/v1/evaluations", body, 200)["evaluations"]
    assert [answer["decision"] for answer in answers] == [verdicts[question] for question in typed]
