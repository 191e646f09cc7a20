"""Other features that must be no way around the workbench gate."""

from datetime import timedelta

from django.utils import timezone

from tenancy.models import Tenant
from tests.support.api import Api, refusal
from tests.support.rooms import text


def test_a_new_token_for_a_host_agent_opens_no_dm_until_one_of_the_two_says_so(cast):
    terms = {"principalId": cast.ben.membership(cast.acme).id, "hostAgentId": cast.agent.member.id}
    dm = cast.cy.api.post("tenants/acme/dms", terms, 201)["id"]
    messages = f"tenants/acme/workbenches/{dm}/messages"
    cast.bot.post(messages, text("Hello"), 201)
    minted = Api(
        cast.partner.post("tenants/acme/tokens", {"name": "Peek", "principalId": terms["hostAgentId"]}, 201)["token"]
    )
    assert (minted.rows("tenants/acme/workbenches"), minted.get(messages).status_code) == ([], 404)
    assert refusal(cast.partner.patch("tenants/acme", {"parentId": dm})) == (400, "unknown_parent")
    cast.cy.api.post("tenants/acme/dms", terms, 200)
    assert len(minted.rows(messages)) == 1


def test_a_share_is_no_way_around_the_second_factor_of_ones_own_bench(cast, launch):
    Tenant.objects.filter(id=cast.acme.id).update(requires_mfa=True)
    assert [person.api.get(f"{launch.shared}/messages").status_code for person in (cast.dee, cast.val)] == [404, 200]


def test_someone_removed_from_the_owning_bench_is_neither_listed_nor_added(cast, launch):
    cast.ada.api.delete(f"tenants/acme/members/{cast.dee.membership(cast.acme).id}", 204)
    assert b"Dee" not in cast.ada.api.get(f"{launch.own}/shares").content
    added = cast.gus.api.post(f"{launch.shared}/share-members", {"principalId": cast.rex.join(cast.globex).id})
    assert refusal(added) == (409, "not_admitted")


def test_a_guest_comes_and_goes_on_the_benchs_record(cast, launch):
    (principal,) = cast.gia.api.rows("me/principals")
    cast.gia.api.delete(f"{launch.guest}/participants/{principal['principalId']}", 204)
    assert cast.gia.api.get(f"{launch.guest}/messages").status_code == 404
    events = [
        row["action"] for row in cast.ada.api.rows("tenants/acme/audit-events") if row["actor"]["id"] == cast.gia.id
    ]
    assert events == ["workbench.participant_removed", "workbench.participant_added"]


def test_a_workbench_cannot_be_carried_out_of_a_trial(cast, launch):
    cast.ada.join(cast.globex, "owner")
    Tenant.objects.filter(id=cast.acme.id).update(expires_at=timezone.now() + timedelta(days=1))
    moved = cast.ada.api.post(f"{launch.own}/move", {"newParentTenantId": cast.globex.id})
    assert refusal(moved) == (403, "operator_required")
