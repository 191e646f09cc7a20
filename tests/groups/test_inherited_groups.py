"""A group that is defined once, and filled by each bench below."""

import pytest

from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.restructuring import move_bench
from tenancy.actions.group_members import add_to_group
from tenancy.actions.groups import create_group, delete_group, groups_in, update_group
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import enter
from tenancy.models import AuditEvent, Group, GroupMember
from tests.support.api import refusal
from tests.support.grants import allowed
from tests.support.groups import group_names, make_group, put_in
from tests.support.racing import race

T, ROOT = "tenants/acme", "tenants/workbench"


@pytest.fixture
def billing(cast):
    group = make_group(cast.root, "Billing", "allow approve invoice:*", inherit=True)
    put_in(group, cast.cy.membership(cast.acme))
    return group


def test_it_appears_below_with_its_origin(cast, billing):
    make_group(cast.root, "Staff")
    [row] = cast.cy.api.rows(f"{T}/groups")
    assert (row["name"], row["origin"]) == ("Billing", {"tenantId": cast.root.id, "direct": False})
    assert [row["action"] for row in cast.ben.api.rows(f"{T}/grants?groupId={billing.id}")] == ["approve"]


def test_it_acts_only_in_the_bench_that_put_one_in(cast, billing):
    cast.cy.join(cast.globex), cast.cy.join(cast.root)
    answers = [allowed(cast.cy.api, "approve", "invoice:1", bench) for bench in ("acme", "globex", "workbench")]
    assert answers == [True, False, False]


def test_no_bench_sees_anothers_members(cast, billing):
    put_in(billing, cast.gus.membership(cast.globex))
    seen = [cast.partner.rows(f"{bench}/groups/{billing.id}/members") for bench in (T, "tenants/globex", ROOT)]
    assert [[row["name"] for row in rows] for rows in seen] == [["Cy"], ["Gus"], []]


def test_a_change_above_holds_at_once(cast, billing):
    rule = {"groupId": billing.id, "effect": "deny", "action": "approve", "resource": "invoice:1"}
    cast.olga.api.post(f"{ROOT}/grants", rule, 201)
    assert not allowed(cast.cy.api, "approve", "invoice:1")


def test_a_bench_below_cannot_change_it(cast, billing):
    rule = {"groupId": billing.id, "effect": "allow", "action": "*", "resource": "*"}
    for call in [
        ("PATCH", f"groups/{billing.id}", {"name": "X"}),
        ("DELETE", f"groups/{billing.id}", None),
        ("POST", "grants", rule),
    ]:
        assert refusal(cast.ada.api.call(call[0], f"{T}/{call[1]}", call[2])) == (403, "group_inherited")
    cast.ada.api.delete(f"{T}/grants/{billing.grants.get().id}", 404)


def test_only_an_owner_passes_a_group_down_or_changes_one_that_is(cast):
    plain, passed = make_group(cast.acme, "Plain"), make_group(cast.acme, "Passed", inherit=True)
    for response in [
        cast.ben.api.post(f"{T}/groups", {"name": "New", "inherit": True}),
        cast.ben.api.patch(f"{T}/groups/{plain.id}", {"inherit": True}),
        cast.ben.api.patch(f"{T}/groups/{passed.id}", {"name": "Other"}),
        cast.ben.api.delete(f"{T}/groups/{passed.id}"),
    ]:
        assert refusal(response) == (403, "owner_required")


def test_a_customers_name_does_not_stop_the_operator(cast):
    make_group(cast.acme, "Billing")
    cast.olga.api.post(f"{ROOT}/groups", {"name": "Billing", "inherit": True}, 201)


@pytest.mark.parametrize(("method", "body"), [("PATCH", {"inherit": False}), ("DELETE", None)])
def test_withdrawing_it_ends_the_memberships_below_after_saying_so(cast, billing, method, body):
    path = f"{ROOT}/groups/{billing.id}"
    assert "ends 1 membership of “Billing”" in cast.olga.api.call(method, path, body, 409)["detail"]
    assert allowed(cast.cy.api, "approve", "invoice:1")
    assert cast.olga.api.call(method, f"{path}?confirm=true", body).status_code < 300
    assert not allowed(cast.cy.api, "approve", "invoice:1")
    assert AuditEvent.objects.get(action="group.withdrawn").tenant_id == cast.acme.id


def team_under_acme(cast):
    """Cy's membership of a bench two levels under Acme."""
    create_bench(COMMAND_LINE, name="Unit", parent="acme")
    return cast.cy.join(create_bench(COMMAND_LINE, name="Team", parent="unit"))


def test_a_move_ends_only_the_memberships_that_it_leaves_behind(cast, billing):
    member, acmes = team_under_acme(cast), make_group(cast.acme, "Acme's", inherit=True, members=[cast.cy])
    for group in billing, acmes, make_group(member.tenant.parent, "Unit's", inherit=True):
        put_in(group, member)
    assert cast.partner.patch("tenants/unit", {"parentId": "globex"}, 409)["groupMemberships"] == 1
    cast.partner.patch("tenants/unit?confirm=true", {"parentId": "globex"}, 200)
    assert group_names(member) == ["Billing", "Unit's"]
    assert group_names(cast.cy.membership(cast.acme)) == ["Acme's", "Billing"]


def at(slug):
    return enter(COMMAND_LINE, slug)


ENDINGS = {
    "move": lambda group: move_bench(at("unit"), parent="globex", confirmed=True),
    "inherit off": lambda group: update_group(at("acme"), group.id, inherit=False, confirmed=True),
    "deletion": lambda group: delete_group(at("acme"), group.id, confirmed=True),
}


@pytest.mark.postgres
@pytest.mark.parametrize("ending", ENDINGS)
def test_no_racing_add_outlives_the_group(committed_cast, ending):
    member = team_under_acme(committed_cast)
    for number in range(12):
        move_bench(at("unit"), parent="acme")
        group = make_group(committed_cast.acme, f"Group {number}", inherit=True)

        def add(group=group):
            # Again and again, so that one is under way when the ending commits.
            for _ in range(4):
                GroupMember.objects.filter(group=group).delete()
                add_to_group(at("team"), group.id, member.id)

        added, _ = race(add, lambda group=group: ENDINGS[ending](group))
        assert added in (None, "not_found")
        assert group_names(member) == []


@pytest.mark.postgres
def test_a_group_made_during_a_move_does_not_follow_the_bench(committed_cast):
    member = team_under_acme(committed_cast)

    def make_and_add():
        add_to_group(at("team"), create_group(at("acme"), name="Late", inherit=True).id, member.id)

    for _ in range(8):
        move_bench(at("unit"), parent="acme")
        Group.objects.all().delete()
        race(make_and_add, lambda: ENDINGS["move"](None))
        assert not member.group_memberships.exclude(group__in=groups_in(member.tenant_id)).exists()
