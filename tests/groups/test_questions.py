"""Which may she see, and who may?"""

import pytest
from django.utils import timezone

from tenancy.models import Membership, Tenant
from tests.support.api import refusal
from tests.support.grants import allowed, grant
from tests.support.groups import make_group, put_in

T = "tenants/acme"
NOTHING = {"allowed": False, "except": []}


def which(api, action, **more):
    return api.post(f"{T}/check/filter", {"action": action, "prefix": "invoice:", **more}, 200)


def who(api, action, resource, limit=50):
    names, cursor = [], ""
    while cursor is not None:
        page = api.post(f"{T}/check/who?limit={limit}&cursor={cursor}", {"action": action, "resource": resource}, 200)
        assert len(page["data"]) <= limit
        names += [member["name"] for member in page["data"]]
        cursor = page["nextCursor"]
    return names


def test_a_filter_lists_the_exceptions(cast):
    make_group(cast.acme, "Billing", "deny read invoice:42", "allow approve invoice:7", members=[cast.cy])
    assert which(cast.cy.api, "read") == {"allowed": True, "except": ["invoice:42"]}
    assert which(cast.partner, "approve", userId=cast.cy.id) == {"allowed": False, "except": ["invoice:7"]}


def test_a_filter_allows_outsiders_nothing(cast):
    for person in cast.sue, cast.rex, cast.gus, cast.olga:
        assert which(cast.ada.api, "read", userId=person.id) == NOTHING


def test_an_expired_benchs_filter_allows_only_reading(cast):
    Tenant.objects.filter(id=cast.acme.id).update(expires_at=timezone.now())
    assert which(cast.ada.api, "read")["allowed"]
    assert which(cast.ada.api, "write") == NOTHING


@pytest.mark.parametrize("prefix", ["invoice:", "workbench:", "work", "workbench:tnt_0"])
def test_what_no_list_can_say_is_not_listable(cast, prefix):
    grant(cast, "deny", "read", "invoice:4*")
    response = cast.cy.api.post(f"{T}/check/filter", {"action": "read", "prefix": prefix})
    assert refusal(response) == (409, "not_listable")


def test_a_principal_id_names_a_person_or_an_agent(cast):
    put_in(make_group(cast.acme, "Billing", "allow approve invoice:*", members=[cast.cy]), cast.agent.member)
    for member in cast.cy.membership(cast.acme), cast.agent.member:
        assert allowed(cast.partner, "approve", "invoice:1", principalId=member.id)
    assert not allowed(cast.partner, "approve", "invoice:1", principalId=cast.ben.membership(cast.acme).id)


def test_a_principal_id_of_another_bench_names_nobody(cast):
    assert not allowed(cast.ada.api, "read", "invoice:1", principalId=cast.ben.join(cast.globex).id)


def test_a_person_named_by_principal_id_still_needs_their_second_factor(cast):
    Tenant.objects.filter(id=cast.acme.id).update(requires_mfa=True)
    assert not allowed(cast.partner, "read", "invoice:1", principalId=cast.cy.membership(cast.acme).id)
    assert allowed(cast.partner, "read", "invoice:1", principalId=cast.agent.member.id)


def test_a_member_asks_only_about_themselves(cast):
    assert which(cast.bot, "read", principalId=cast.agent.member.id)["allowed"]
    body = {"action": "read", "prefix": "invoice:", "principalId": cast.agent.member.id}
    assert refusal(cast.cy.api.post(f"{T}/check/filter", body)) == (403, "forbidden")


def test_a_question_has_one_subject(cast):
    body = {"action": "read", "resource": "r", "userId": cast.cy.id, "principalId": cast.agent.member.id}
    assert refusal(cast.ada.api.post(f"{T}/check", body)) == (400, "invalid_subject")


def test_who_lists_owners_and_those_whom_a_group_allows(cast):
    put_in(make_group(cast.root, "Billing", "allow approve invoice:*", inherit=True), cast.cy.membership(cast.acme))
    assert who(cast.ben.api, "approve", "invoice:1") == ["Ada", "Cy"]


def test_who_pages_past_a_long_run_of_denied_members(cast):
    viewer = make_group(cast.acme, "No invoices", "deny read invoice:*")
    for number in range(25):
        put_in(viewer, Membership.objects.create(tenant=cast.acme, agent_name=f"Denied {number}", role="member"))
    cast.nia.join(cast.acme)
    assert who(cast.ada.api, "read", "invoice:1", limit=1) == ["Ada", "Ben", "Cy", "Bot", "Nia"]


@pytest.mark.parametrize("few", [0, 100])
def test_who_answers_alike_whether_it_finds_few_or_many(cast, monkeypatch, few):
    monkeypatch.setattr("tenancy.actions.who_may.FEW", few)
    make_group(cast.acme, "Approvers", "allow approve *", members=[cast.cy])
    grant(cast, "allow", "approve", "invoice:1", cast.ben)
    cast.olga.join(cast.acme)
    assert who(cast.ada.api, "approve", "invoice:1") == ["Ada", "Ben", "Cy", "Olga"]
