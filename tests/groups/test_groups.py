"""Groups in one bench, and what only an owner may do to them."""

import base64

import pytest
from django.utils import timezone

from tenancy.actions import group_members, groups
from tenancy.actions.group_members import Place, change_places
from tenancy.errors import NotFound
from tenancy.models import AuditEvent, Grant, Tenant
from tests.support.api import Api, refusal
from tests.support.crowds import people_in
from tests.support.grants import allowed, grant
from tests.support.groups import group_names, make_group, put_in

T = "tenants/acme"
OWNERS_ONLY = (403, "owner_required")


def place(cast, group, person):
    return f"{T}/groups/{group.id}/members/{person.membership(cast.acme).id}"


def test_a_groups_grant_holds_while_one_is_in_it(cast):
    billing = cast.ada.api.post(f"{T}/groups", {"name": "Billing"}, 201)
    rule = {"groupId": billing["id"], "effect": "allow", "action": "approve", "resource": "invoice:*"}
    assert cast.ada.api.post(f"{T}/grants", rule, 201)["groupId"] == billing["id"]
    path = f"{T}/groups/{billing['id']}/members/{cast.agent.member.id}"
    cast.ada.api.put(path, status=204)
    assert (allowed(cast.bot, "approve", "invoice:1"), allowed(cast.cy.api, "approve", "invoice:1")) == (True, False)
    cast.ada.api.delete(path, 204)
    assert not allowed(cast.bot, "approve", "invoice:1")


def test_a_repeat_changes_and_records_nothing(cast):
    path = place(cast, make_group(cast.acme, "Support"), cast.cy)
    for method in ("PUT", "PUT", "DELETE", "DELETE"):
        cast.ben.api.call(method, path, status=204)
    events = AuditEvent.objects.filter(action__startswith="group.member").order_by("created_at")
    assert [event.action for event in events] == ["group.member_added", "group.member_removed"]


def test_a_member_shows_their_groups_in_every_answer(cast):
    second, first = (make_group(cast.acme, name, members=[cast.cy]) for name in ("Zoë's 100% team", "billing"))
    expected = [{"id": group.id, "name": group.name} for group in (first, second)]
    one = cast.ben.api.get(f"{T}/members/{cast.cy.membership(cast.acme).id}", 200)
    assert one["groups"] == expected
    for path in ("members", "members?q=cy", f"groups/{first.id}/members"):
        assert one in cast.ben.api.rows(f"{T}/{path}")


def test_who_may_not_read_groups_sees_only_their_own_on_members(cast):
    make_group(cast.acme, "Support", "deny read groups", members=[cast.cy, cast.ben])
    assert [row["name"] for row in cast.cy.api.rows(f"{T}/members") if row["groups"]] == ["Cy"]


def test_a_customer_in_the_root_sees_only_their_own_groups(cast):
    cast.gus.join(cast.root), cast.ada.join(cast.root)
    make_group(cast.root, "Acme's pilot", members=[cast.ada, cast.olga])
    shared = make_group(cast.root, "Customers", members=[cast.ada, cast.gus])
    assert [row["name"] for row in cast.gus.api.rows("tenants/workbench/groups")] == ["Customers"]
    assert [row["name"] for row in cast.gus.api.rows(f"tenants/workbench/groups/{shared.id}/members")] == ["Gus"]
    assert [row["name"] for row in cast.gus.api.rows("tenants/workbench/members") if row["groups"]] == ["Gus"]


def test_a_name_is_taken_in_any_case(cast):
    make_group(cast.acme, "Billing")
    assert refusal(cast.ada.api.post(f"{T}/groups", {"name": " BILLING "})) == (409, "name_taken")


def test_removal_ends_a_members_groups(cast):
    make_group(cast.acme, "Support", members=[cast.cy])
    cast.ada.api.delete(f"{T}/members/{cast.cy.membership(cast.acme).id}", 204)
    assert group_names(cast.cy.join(cast.acme)) == []


def test_deleting_a_group_deletes_its_grants(cast):
    group = make_group(cast.acme, "Billing", "allow approve *", members=[cast.cy])
    assert refusal(cast.ben.api.delete(f"{T}/groups/{group.id}")) == OWNERS_ONLY
    cast.ada.api.delete(f"{T}/groups/{group.id}", 204)
    assert not Grant.objects.exists()


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_only_an_owner_changes_their_own_groups(cast, method):
    group = make_group(cast.acme, "Support", members=[cast.ben, cast.ada] * (method == "DELETE"))
    assert refusal(cast.ben.api.call(method, place(cast, group, cast.ben))) == OWNERS_ONLY
    cast.ada.api.call(method, place(cast, group, cast.ada), status=204)


def test_an_admin_does_not_rename_a_group_that_they_are_in(cast):
    group = make_group(cast.acme, "Support", members=[cast.ben])
    assert refusal(cast.ben.api.patch(f"{T}/groups/{group.id}", {"name": "Billing"})) == OWNERS_ONLY


@pytest.mark.parametrize(
    ("bens", "rules", "gives"),
    [
        ([], ["allow read invoice:*", "allow manage *", "deny * secret:*"], True),
        ([], ["allow approve invoice:1"], False),
        ([], ["allow * invoice:*"], False),
        (["allow approve invoice:*"], ["allow approve invoice:4*"], True),
        (["allow approve invoice:4*"], ["allow approve invoice:*"], False),
        (["deny read invoice:42"], ["allow read invoice:*"], False),
        (["deny read *:42"], ["allow read invoice:*"], False),
        (["deny read order:*"], ["allow read invoice:*"], True),
        (["deny * *:*", "allow read invoice:*"], ["allow read invoice:4*"], True),
        (["deny read audit"], ["allow manage audit"], False),
    ],
)
def test_an_admin_gives_a_group_only_if_they_may_do_all_that_it_allows(cast, bens, rules, gives):
    for rule in bens:
        grant(cast, *rule.split(), cast.ben)
    response = cast.ben.api.put(place(cast, make_group(cast.acme, "Group", *rules), cast.cy))
    assert response.status_code == (204 if gives else 403)


def test_an_admin_gives_a_group_that_they_are_in(cast):
    group = make_group(cast.acme, "Billing", "allow approve invoice:*", "deny approve invoice:1", members=[cast.ben])
    cast.ben.api.put(place(cast, group, cast.cy), status=204)


def test_only_an_owner_lifts_a_groups_deny(cast):
    viewer = make_group(cast.acme, "Viewer", "deny write *")
    cast.ben.api.put(place(cast, viewer, cast.cy), status=204)
    assert not allowed(cast.cy.api, "write", "workbench:any")
    assert refusal(cast.ben.api.delete(place(cast, viewer, cast.cy))) == OWNERS_ONLY


def test_nobody_changes_the_groups_of_a_higher_role(cast):
    grant(cast, "allow", "manage", "groups", cast.cy)
    viewer = make_group(cast.acme, "Viewer", "deny * *")
    assert refusal(cast.cy.api.put(place(cast, viewer, cast.ben))) == (403, "role_above_own")


def test_an_agent_carries_the_denies_of_its_makers_groups(cast):
    make_group(cast.acme, "No invoices", "deny read invoice:*", members=[cast.ben])
    agent = Api(cast.ben.session.post(f"{T}/agents", {"name": "Mine", "role": "admin"}, 201)["token"])
    assert not allowed(agent, "read", "invoice:1")


def test_an_expired_bench_only_takes_access_away(cast):
    billing = make_group(cast.acme, "Billing", "allow approve *", members=[cast.cy])
    Tenant.objects.filter(id=cast.acme.id).update(expires_at=timezone.now())
    cast.ada.api.delete(place(cast, billing, cast.cy), 204)
    assert refusal(cast.ada.api.put(place(cast, billing, cast.cy))) == (403, "tenant_expired")


@pytest.mark.parametrize("who", ["removed", "neighbour"])
def test_only_a_member_of_the_bench_is_put_in(cast, who):
    member = cast.rex.membership(cast.acme) if who == "removed" else cast.gus.membership(cast.globex)
    cast.partner.put(f"{T}/groups/{make_group(cast.acme, 'Support').id}/members/{member.id}", status=404)


@pytest.mark.parametrize(
    ("limit", "code"), [("MAX_GROUPS_OF_MEMBER", "too_many_groups"), ("MAX_GRANTS_READ", "too_many_grants")]
)
def test_a_members_groups_are_limited(cast, monkeypatch, limit, code):
    monkeypatch.setattr(group_members, limit, 1)
    make_group(cast.acme, "One", "allow a r", members=[cast.cy])
    assert refusal(cast.ada.api.put(place(cast, make_group(cast.acme, "Two", "allow b r"), cast.cy))) == (409, code)


def test_a_benchs_groups_are_limited(cast, monkeypatch):
    monkeypatch.setattr(groups, "MAX_GROUPS_IN_BENCH", 1)
    make_group(cast.acme, "One")
    assert refusal(cast.ada.api.post(f"{T}/groups", {"name": "Two"})) == (409, "too_many_groups")


def test_many_are_added_in_a_few_statements_or_not_at_all(cast, django_assert_max_num_queries):
    group, access = make_group(cast.acme, "All"), cast.ada.access(cast.acme)
    places = [Place(group.id, member.id) for member in people_in(cast.acme, 300)]
    with pytest.raises(NotFound):
        change_places(access, add=[*places, Place(group.id, "prn_missing")])
    assert not group.members.exists()
    with django_assert_max_num_queries(16):
        change_places(access, add=places)
    first = cast.ada.api.get(f"{T}/groups/{group.id}/members?limit=200", 200)
    rest = cast.ada.api.rows(f"{T}/groups/{group.id}/members?limit=200&cursor={first['nextCursor']}")
    assert [row["id"] for row in first["data"] + rest] == [place.principal_id for place in places]


def test_another_lists_cursor_is_refused(cast):
    cursor = base64.urlsafe_b64encode(b"2020-01-01T00:00:00+00:00 prn_1").decode()
    path = f"{T}/groups/{make_group(cast.acme, 'All').id}/members?cursor={cursor}"
    assert refusal(cast.ada.api.get(path)) == (400, "invalid_cursor")


@pytest.mark.parametrize(("rule", "status"), [("allow approve invoice:*", 403), ("allow read invoice:*", 201)])
def test_an_admin_gets_an_agents_token_only_if_they_could_give_its_groups(cast, rule, status):
    put_in(make_group(cast.acme, "Billing", rule), cast.agent.member)
    body = {"name": "Mine", "principalId": cast.agent.member.id}
    cast.ben.session.post(f"{T}/tokens", body, status)
    cast.ada.session.post(f"{T}/tokens", body, 201)


def test_only_an_owner_renames_a_group_that_has_grants(cast):
    billing, plain = make_group(cast.acme, "Billing", "allow approve *"), make_group(cast.acme, "Support")
    assert refusal(cast.ben.api.patch(f"{T}/groups/{billing.id}", {"name": "Everyone"})) == OWNERS_ONLY
    cast.ben.api.patch(f"{T}/groups/{billing.id}", {"name": "Billing", "description": "Pays"}, 200)
    cast.ben.api.patch(f"{T}/groups/{plain.id}", {"name": "Everyone"}, 200)
