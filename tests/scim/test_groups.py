"""The provider's groups are the bench's groups."""

from contextlib import contextmanager

import pytest
from django.db import connection

from accesspolicy.scim.provisioning.waiting import admit_those_waiting
from tenancy.models import GroupMember
from tests.support.api import refusal
from tests.support.groups import make_group
from tests.support.scim import verify_domain


@pytest.fixture
def trio(okta):
    return [okta.add_user(f"{name}@acme.test") for name in "abc"]


def inside(group_id):
    return sorted(row.principal.email[0] for row in GroupMember.objects.filter(group_id=group_id))


@contextmanager
def statements_on_members():
    seen = []

    def note(execute, sql, params, many, context):
        if "scimgroupmember" in sql:
            seen.append(f"{sql} {params}")
        return execute(sql, params, many, context)

    with connection.execute_wrapper(note):
        yield seen


def test_both_ways_to_remove_take_out_only_those_and_can_be_repeated(okta, trio):
    group = okta.add_group("Sales", *trio)
    for _ in range(2):
        okta.patch(f"Groups/{group}", {"op": "Remove", "path": "members", "value": [{"$ref": None, "value": trio[0]}]})
        okta.patch(f"Groups/{group}", {"op": "remove", "path": f'members[value eq "{trio[1]}"]'})
        okta.patch(f"Groups/{group}", {"op": "remove", "path": "members", "value": []})
        assert (okta.members(group), inside(group)) == ({trio[2]}, ["c"])


def test_replace_gives_exactly_that_set(okta, trio):
    group = okta.add_group("Sales", *trio[:2])
    okta.patch(f"Groups/{group}", {"op": "replace", "path": "members", "value": [{"value": id_} for id_ in trio[1:]]})
    assert (okta.members(group), inside(group)) == (set(trio[1:]), ["b", "c"])
    okta.call("PUT", f"Groups/{group}", {"displayName": "Sales", "members": [{"value": trio[0]}, {"value": "gone"}]})
    assert (okta.members(group), inside(group)) == ({trio[0]}, ["a"])


def test_operations_apply_in_order(okta, trio):
    group = okta.add_group("Sales", trio[0])
    steps = [("remove", 0), ("add", 0), ("add", 1), ("remove", 1)]
    okta.patch(f"Groups/{group}", *({"op": op, "path": "members", "value": [{"value": trio[n]}]} for op, n in steps))
    assert inside(group) == ["a"]


def test_a_rename_with_no_path_keeps_the_members(okta, trio):
    group = okta.add_group("Sales", *trio)
    okta.patch(f"Groups/{group}", {"op": "replace", "value": {"id": group, "displayName": "Revenue"}})
    assert okta.found("Groups", f'displayName eq "REVENUE" and members[value eq "{trio[0]}"]') == [group]
    assert inside(group) == ["a", "b", "c"]


def test_excluded_members_are_not_loaded(okta, trio):
    group = okta.add_group("Sales", *trio)
    with statements_on_members() as statements:
        shown = [okta.get(f"Groups/{group}", excludedAttributes="members")]
        shown += okta.get("Groups", excludedAttributes="members")["Resources"]
    assert not statements
    assert [(each["displayName"], "members" in each) for each in shown] == [("Sales", False)] * 2


def test_adding_a_member_names_no_other(okta, trio):
    group = okta.add_group("Sales", trio[0])
    with statements_on_members() as statements:
        okta.patch(f"Groups/{group}", {"op": "add", "path": "members", "value": [{"value": trio[1]}]}, status=204)
    assert statements
    assert all(trio[1] in sql and trio[0] not in sql for sql in statements)
    assert inside(group) == ["a", "b"]


def test_a_duplicate_name_is_a_conflict(cast, okta):
    by_hand = make_group(cast.acme, "Support")
    okta.add_group("support", status=409)
    okta.patch(f"Groups/{okta.add_group('Sales')}", {"op": "replace", "value": {"displayName": "Support"}}, status=409)
    okta.delete(f"Groups/{by_hand.id}", 404)


def test_someone_who_waited_arrives_in_their_groups(cast, okta):
    user = okta.add_user("w@later.test")
    group = okta.add_group("Sales", user)
    assert (okta.members(group), inside(group)) == ({user}, [])
    verify_domain(cast.acme, "later.test")
    admit_those_waiting()
    assert inside(group) == ["w"]


def test_people_cannot_change_a_managed_group_until_scim_is_off(cast, okta):
    path, cy = f"tenants/acme/groups/{okta.add_group('Sales')}", cast.cy.membership(cast.acme).id
    assert cast.ada.api.get(path, 200)["managedBy"] == "scim"
    assert refusal(cast.ada.api.patch(path, {"name": "Mine"})) == (409, "group_managed")
    assert refusal(cast.ada.api.put(f"{path}/members/{cy}")) == (409, "group_managed")
    assert refusal(cast.ben.api.delete(path)) == (403, "owner_required")
    assert b"Managed by SCIM" in cast.ada.browser.get("/t/acme/groups/").content
    cast.ada.api.delete(f"tenants/acme/scim-tokens/{okta.token.id}", 204)
    assert cast.ada.api.patch(path, {"name": "Mine"}, 200)["managedBy"] is None


def test_deleting_a_group_or_a_user_ends_their_places(okta, trio):
    first, second = okta.add_group("Sales", *trio), okta.add_group("Support", *trio)
    okta.delete(f"Groups/{first}")
    okta.delete(f"Users/{trio[0]}")
    assert (inside(first), inside(second), okta.members(second)) == ([], ["b", "c"], set(trio[1:]))
