from functools import partial

import pytest
from django.utils import timezone

from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.restructuring import delete_bench, move_bench
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import enter
from tenancy.db import tree
from tenancy.models import Tenant
from tests.support.api import refusal
from tests.support.racing import race
from tests.support.telling import agreeing
from tests.support.usage import entitle, lease, limit_instances


@pytest.fixture
def team(cast):
    """Acme → Team → Squad, both made by Ada."""
    create_bench(cast.ada.actor, name="Team", parent="acme")
    create_bench(cast.ada.actor, name="Squad", parent="team")


def slugs(api, path):
    return [row["slug"] for row in api.rows(f"tenants/{path}")]


def move(api, bench, parent):
    return api.patch(f"tenants/{bench}", {"parentId": parent})


def test_listings(cast, team):
    assert slugs(cast.ben.api, "acme/children") == ["team"]
    assert slugs(cast.ben.api, "acme/descendants") == ["team", "squad"]
    assert slugs(cast.ada.api, "squad/ancestors") == ["team", "acme", "workbench"]
    assert [row["slug"] for row in cast.ada.api.rows("tenants?q=SQU")] == ["squad"]


def test_a_plain_member_lists_only_what_they_belong_to(cast, team):
    cast.cy.join(cast.root)
    cast.cy.join(Tenant.objects.get(slug="squad"))
    assert slugs(cast.cy.api, "workbench/children") == ["acme"]
    assert slugs(cast.cy.api, "workbench/descendants") == ["acme", "squad"]
    assert slugs(cast.cy.api, "squad/ancestors") == ["acme", "workbench"]


def test_the_tree_page_opens_only_its_own_branches(cast, team):
    def branch(under):
        return cast.ben.browser.get(f"/t/acme/tenants/?under={under.id}", headers={"HX-Request": "true"})

    assert b"Squad" in branch(Tenant.objects.get(slug="team")).content
    assert branch(cast.root).status_code == branch(cast.globex).status_code == 404


def test_a_move_needs_all_three_rights(cast, team):
    bench = Tenant.objects.get(slug="team")
    assert (
        refusal(move(cast.ada.api, "team", "globex"))
        == refusal(move(cast.ada.api, "team", "tnt_0"))
        == (403, "not_a_member")
    )
    cast.gus.join(bench, "owner")
    assert refusal(move(cast.gus.api, "team", "globex")) == (403, "forbidden")
    cast.ben.join(bench, "admin")
    assert refusal(move(cast.ben.api, "team", "globex")) == (403, "owner_required")
    cast.gus.join(cast.acme, "admin")
    told = cast.gus.browser.post("/t/team/settings/move/", {"parent_id": "globex"})
    cast.gus.browser.post("/t/team/settings/move/", agreeing(told, parent_id="globex"))
    assert slugs(cast.gus.api, "globex/descendants") == ["team", "squad"]


def test_bad_moves_change_nothing(cast, team):
    assert refusal(move(cast.partner, "team", "team")) == refusal(move(cast.partner, "acme", "squad")) == (409, "cycle")
    assert refusal(move(cast.partner, "team", "tnt_0")) == (400, "unknown_parent")
    assert refusal(move(cast.partner, "workbench", "acme")) == (409, "root_cannot_move")
    assert cast.partner.patch("tenants/team", {"name": "Renamed", "parentId": "squad"}).status_code == 409
    assert [row["name"] for row in cast.partner.rows("tenants/squad/ancestors")] == ["Team", "Acme", "Workbench"]


def test_only_an_operator_moves_out_from_under_an_expiry(cast, team):
    Tenant.objects.filter(slug="team").update(expires_at=timezone.now().replace(year=2999, day=1))
    assert refusal(move(cast.ada.api, "squad", "acme")) == (403, "operator_required")
    assert move(cast.olga.api, "squad", "acme").status_code == 200


@pytest.mark.parametrize("change", [["set", "--max-cpu", "1"], ["set", "--features", "sso"], ["suspend"]])
def test_only_an_operator_moves_out_from_under_a_limit_or_suspension(cast, team, command, change):
    command("policy", change[0], "team", *change[1:])
    assert refusal(move(cast.ada.api, "squad", "acme")) == (403, "operator_required")
    assert move(cast.olga.api, "squad", "acme").status_code == 200


def test_an_owner_moves_within_a_limit_that_is_full(cast, team):
    lease(cast, "squad")
    limit_instances("acme", 1)
    entitle("acme", seats=3, childTenants=2)
    assert move(cast.ada.api, "squad", "acme").status_code == 200


def test_a_move_needs_room(cast, team):
    def refused_for():
        problem = cast.partner.patch("tenants/team", {"parentId": "globex"}, 409)
        return problem["code"], problem["limit"], problem["used"], problem["requested"]

    for bench in ("team", "squad", "globex"):
        lease(cast, bench)
    limit_instances("globex", 2)
    entitle("globex", seats=1, childTenants=1)
    assert refused_for() == ("quota_exceeded", "childTenants", 0, 2)
    entitle("globex", childTenants=2)
    assert refused_for() == ("quota_exceeded", "seats", 1, 1)
    entitle("globex", seats=2)
    assert refused_for() == ("quota_exceeded", "concurrencyLimits.maxInstanceCount", 1, 2)
    limit_instances("globex", 3)
    assert move(cast.partner, "team", "globex").status_code == 200
    lease(cast, "globex", 409)


def test_racing_moves_form_no_cycle(committed_cast):
    """Each move is fine alone, and locks on each bench and its new parent would not overlap."""
    for round_ in range(5):
        tops = [create_bench(COMMAND_LINE, name=f"Top {round_} {n}") for n in range(4)]
        leaves = [create_bench(COMMAND_LINE, name="Leaf", parent=top.id) for top in tops]
        moves = [
            partial(move_bench, enter(COMMAND_LINE, top.id), parent=leaves[n - 1].id) for n, top in enumerate(tops)
        ]
        assert race(*moves).count("cycle") == 1
    assert tree.descendants(committed_cast.root.id).count() == Tenant.objects.count() - 1


def test_a_delete_racing_a_create_leaves_no_orphan(committed_cast):
    for _ in range(5):
        bench = create_bench(COMMAND_LINE, name="Brief")
        deleted, created = race(
            partial(delete_bench, enter(COMMAND_LINE, bench.id)),
            partial(create_bench, COMMAND_LINE, name="Child", parent=bench.id),
        )
        assert (deleted, created) == (None, "unknown_parent") or (deleted, created.parent_id) == (
            "has_children",
            bench.id,
        )


def test_deletion(cast, team):
    assert refusal(cast.ada.api.delete("tenants/team")) == (409, "has_children")
    assert refusal(cast.olga.api.delete("tenants/workbench")) == (409, "root_cannot_be_deleted")
    assert b"not this bench" in cast.ada.browser.post("/t/squad/settings/delete/", {"slug": "team"}).content
    cast.ada.browser.post("/t/squad/settings/delete/", {"slug": "squad"})
    assert cast.ada.api.get("tenants/squad").status_code == 404
    event = cast.ada.api.rows("tenants/team/audit-events")[0]
    assert (event["action"], event["target"]["label"]) == ("tenant.deleted", "Squad")
