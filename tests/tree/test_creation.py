import ast

import pytest

from accesspolicy.actions.creation import create_bench
from tenancy.models import Tenant
from tests.support.api import refusal
from tests.support.cast import Person
from tests.support.environment import PROJECT
from tests.support.racing import race
from tests.support.signup import roles

ROOT_POLICY = "tenants/workbench/access-policy"


def by_tenants(api, parent):
    return api.post("tenants", {"name": "New", "parentId": parent})


def by_child_tenants(api, parent):
    return api.post(f"tenants/{parent}/access-policy/child-tenants", {"name": "New"})


both_routes = pytest.mark.parametrize("create", [by_tenants, by_child_tenants])


def test_only_the_guard_makes_tenants():
    callers, makers = set(), set()
    for package in ("workbench", "sharing", "accesspolicy", "tenancy"):
        for path in (PROJECT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                code = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
                if isinstance(node, ast.alias | ast.Attribute) and "insert_tenant_unguarded" in ast.unparse(node):
                    callers.add(str(path.relative_to(PROJECT)))
                if code == "Tenant" or (code.endswith("create") and ("Tenant." in code or ".children." in code)):
                    makers.add(str(path.relative_to(PROJECT)))
    assert (callers, makers) == ({"accesspolicy/actions/creation.py"}, {"tenancy/actions/tenants.py"})


def test_the_first_tenant_is_the_root(db):
    ada = Person.create("ada")
    assert ada.api.post("tenants", {"name": "Ours"}, 201)["parentId"] is None
    assert roles(ada.api) == {"workbench": "owner"}


@both_routes
def test_an_outsider_cannot_create_under_a_bench(cast, configure, create):
    configure(signup_open=True)
    for person in (cast.gus, cast.nia, cast.sue, cast.rex):
        assert (
            refusal(create(person.api, cast.acme.id)) == refusal(create(person.api, "tnt_0")) == (403, "not_a_member")
        )
    assert cast.gus.browser.post("/t/acme/tenants/new/", {"name": "New"}).status_code == 404
    assert not cast.acme.children.exists()


@both_routes
def test_membership_is_not_inherited(cast, create):
    team = cast.partner.post("tenants", {"name": "Team", "parentId": "acme"}, 201)
    assert cast.partner.rows("tenants/team/members") == []
    assert refusal(create(cast.ada.api, team["id"])) == (403, "not_a_member")
    assert refusal(create(cast.partner, "tnt_0")) == (400, "unknown_parent")


@both_routes
@pytest.mark.parametrize(("policy", "allowed"), [("owners", "ada"), ("owners-admins", "ada ben"), ("none", "")])
def test_the_parents_policy_decides(cast, create, policy, allowed):
    cast.ada.api.patch("tenants/acme/access-policy", {"tenancyCreation": policy}, 200)
    for name in ("ada", "ben", "cy"):
        response = create(getattr(cast, name).api, "acme")
        if name in allowed.split():
            assert roles(getattr(cast, name).api)[response.json()["slug"]] == "owner"
        else:
            assert refusal(response) == (403, "tenancy_creation_forbidden")
    assert create(cast.olga.api, "acme").status_code == 201


@both_routes
def test_the_landing_zone(cast, configure, create):
    nia, root = cast.nia.api, cast.root.id
    assert refusal(create(nia, root)) == (403, "signup_not_allowed")
    cast.ben.join(cast.root, "admin")
    cast.olga.api.patch(ROOT_POLICY, {"tenancyCreation": "owners-admins"}, 200)
    assert create(cast.ben.api, root).status_code == 201
    configure(signup_open=True)
    assert create(nia, root).json()["parentId"] == root
    cast.olga.api.patch(f"tenants/workbench/members/{cast.cy.join(cast.root).id}", {"status": "suspended"}, 200)
    assert refusal(create(cast.cy.api, root)) == (403, "signup_not_allowed")
    cast.olga.api.patch(ROOT_POLICY, {"tenancyCreation": "none"}, 200)
    assert refusal(create(nia, root)) == (403, "signup_not_allowed")


def test_racing_creations_share_no_slug_and_stop_at_ten_each(committed_cast, configure):
    configure(signup_open=True)
    nia = committed_cast.nia.actor
    answers = race(*[lambda: create_bench(nia, name="Same").slug] * 12)
    assert answers.count("too_many_benches") == 2
    assert len(set(answers)) == 11


def test_slugs(cast):
    create = cast.partner.post
    assert refusal(create("tenants", {"name": "A", "slug": "acme"})) == (409, "slug_taken")
    for slug in ("", "Upper", "a_b", "a" * 64, "a\n"):
        assert refusal(create("tenants", {"name": "A", "slug": slug})) == (400, "invalid_slug")
    for name in ("Acme", "東京", "東京", "🙂", "x" * 100, "x" * 100, "a_b"):
        cast.partner.get(f"tenants/{create('tenants', {'name': name}, 201)['slug']}", 200)


def test_the_tree_is_32_deep(cast):
    parent = "workbench"
    for level in range(32):
        parent = cast.partner.post("tenants", {"name": f"Level {level}", "parentId": parent}, 201)["slug"]
    count = Tenant.objects.count()
    assert refusal(by_tenants(cast.partner, parent)) == (409, "too_deep")
    assert refusal(cast.partner.patch("tenants/level-0", {"parentId": "acme"})) == (409, "too_deep")
    assert Tenant.objects.count() == count
