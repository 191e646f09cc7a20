from django.utils import timezone

from accesspolicy.actions.account_deletion import delete_account
from sharing.actions.workbenches import open_dm
from sharing.chat.export import export_sections
from sharing.chat.pruning import prune
from tenancy.models import AuditEvent, Tenant
from tests.support.api import refusal
from tests.support.crawler import crawl
from tests.support.racing import race
from tests.support.rooms import text, texts, trust_each_other


def dm_of(cast, first, second, status=201, **extra):
    body = {"principalId": second.membership(cast.acme).id, **extra}
    return first.api.post("tenants/acme/dms", body, status)


def test_a_pair_has_one_dm_named_after_the_other(cast):
    first, second = dm_of(cast, cast.cy, cast.ben), dm_of(cast, cast.ben, cast.cy, 200)
    assert (first["id"], first["dm"], first["name"], second["name"]) == (second["id"], True, "Ben", "Cy")
    assert cast.cy.api.get(f"tenants/acme/workbenches/{first['id']}/settings", 200)["name"] == "Ben"


def test_opening_it_at_once_makes_one(committed_cast):
    cast = committed_cast
    sides = [(a.access(cast.acme), b.membership(cast.acme).id) for a, b in [(cast.cy, cast.ben), (cast.ben, cast.cy)]]
    results = race(*[lambda side=side: open_dm(side[0], principal_id=side[1]) for side in sides * 2])
    assert sorted(created for _, created in results) == [False, False, False, True]
    assert len({dm.id for dm, _ in results}) == Tenant.objects.filter(kind="dm").count() == 1


def test_it_needs_another_active_person_of_the_bench(cast):
    others = [cast.cy.membership(cast.acme), cast.sue.membership(cast.acme), cast.gus.membership(cast.globex)]
    for other in [*others, cast.agent.member]:
        cast.cy.api.post("tenants/acme/dms", {"principalId": other.id}, 400)
    assert dm_of(cast, cast.cy, cast.ben, 400, hostAgentId=cast.ada.membership(cast.acme).id)["code"] == "invalid_host"


def test_a_host_agent_takes_part_and_cannot_be_added_later(cast):
    hosted = dm_of(cast, cast.cy, cast.ben, hostAgentId=cast.agent.member.id)["id"]
    cast.bot.post(f"tenants/acme/workbenches/{hosted}/messages", text("Beep"), 201)
    alone = dm_of(cast, cast.cy, cast.ada)["id"]
    assert dm_of(cast, cast.cy, cast.ada, 409, hostAgentId=cast.agent.member.id)["code"] == "dm_is_fixed"
    cast.bot.get(f"tenants/acme/workbenches/{alone}/messages", 404)
    assert [row["name"] for row in cast.bot.rows("tenants/acme/workbenches")] == ["Cy and Ben"]


def test_not_even_the_benchs_owner_can_change_their_own(cast):
    trust_each_other(cast.ada, cast.acme, cast.gus, cast.globex)
    cast.ada.join(cast.globex, "owner")
    path = f"tenants/acme/workbenches/{dm_of(cast, cast.ada, cast.cy)['id']}"
    for method, route, body in [
        ("POST", "/participants", {"principalId": cast.ben.membership(cast.acme).id}),
        ("DELETE", f"/participants/{cast.cy.membership(cast.acme).id}", None),
        ("DELETE", f"/participants/{cast.ada.membership(cast.acme).id}", None),
        ("POST", "/invites", {}),
        ("POST", "/shares", {"projectedTenantId": "globex"}),
        ("POST", "/move", {"newParentTenantId": "globex"}),
        ("PATCH", "/settings", {"visibility": "bench"}),
        ("DELETE", "", None),
    ]:
        assert refusal(cast.ada.api.call(method, path + route, body)) == (409, "dm_is_fixed"), route


def test_nobody_else_sees_a_trace(cast):
    assert cast.cy.token
    events = AuditEvent.objects.count()
    dm = dm_of(cast, cast.cy, cast.ben, hostAgentId=cast.agent.member.id)["id"]
    cast.cy.api.post(f"tenants/acme/workbenches/{dm}/messages", text("zqsecretzq"), 201)
    assert AuditEvent.objects.count() == events
    cast.ada.api.delete(f"tenants/acme/members/{cast.cy.membership(cast.acme).id}", 204)
    cast.cy.api.get(f"tenants/{dm}/workbenches/{dm}/messages", 404)
    delete_account(cast.cy.actor, signed_in_at=timezone.now())

    seen = [str(list(AuditEvent.objects.values()))]
    for person in (cast.ada, cast.olga):
        seen += crawl(
            person.browser, ["/t/acme/", "/admin/", "/account/"], ("/t/acme/", "/admin/", "/account/")
        ).values()
        seen += [str(list(rows)) for rows in export_sections(person.access(cast.acme)).values()]
        seen += [str(person.api.rows(f"tenants/acme/workbenches{query}")) for query in ("", "?managed=true")]
        for route in ("", "/messages", "/settings", "/participants", "/shares", "/invites"):
            for tenant in ("acme", dm):
                person.api.get(f"tenants/{tenant}/workbenches/{dm}{route}", 404)
    assert not [page for page in seen if dm in page or "zqsecretzq" in page]


def test_it_outlives_one_account_and_goes_with_the_second(cast):
    dm = dm_of(cast, cast.cy, cast.ben)["id"]
    cast.cy.api.post(f"tenants/acme/workbenches/{dm}/messages", text("Goodbye"), 201)
    delete_account(cast.cy.actor, signed_in_at=timezone.now())
    prune()
    assert [row["name"] for row in cast.ben.api.rows("tenants/acme/workbenches")] == ["Deleted account"]
    assert texts(cast.ben.api.rows(f"tenants/acme/workbenches/{dm}/messages")) == ["Goodbye"]
    delete_account(cast.ben.actor, signed_in_at=timezone.now())
    prune()
    assert not Tenant.objects.filter(id=dm).exists()
