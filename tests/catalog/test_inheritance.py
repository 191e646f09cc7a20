import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accesspolicy.actions.creation import create_bench
from tenancy.authz.actors import COMMAND_LINE
from tenancy.catalog.export import export_sections
from tenancy.catalog.models import Credential
from tenancy.models import AuditEvent, Tenant
from tenancy.text.json import dumps
from tests.support.api import refusal
from tests.support.crawler import crawl

SECRET = "sk-never-to-be-seen"
URL = "https://api.example.com/v1"
KINDS = {"providers": {"baseUrl": URL}, "credentials": {"secret": SECRET}, "catalog": {"data": {"size": 1}}}
each_kind = pytest.mark.parametrize("kind", KINDS)


def add(cast, bench, kind, name="llm", **values):
    return cast.partner.post(f"tenants/{bench}/{kind}", {"name": name, **KINDS[kind], **values}, 201)


def origins(cast, bench, kind, query=""):
    return [row["origin"]["tenantId"] for row in cast.partner.rows(f"tenants/{bench}/{kind}{query}")]


def test_a_grandparents_credential_reaches_a_grandchild_until_the_branch_moves_away(family):
    add(family, "acme", "providers")
    add(family, "acme", "credentials", provider="llm")
    resolved = family.partner.post("tenants/squad/credentials/llm/resolve", status=200)
    assert (resolved["secret"], resolved["provider"]["baseUrl"]) == (SECRET, URL)
    assert resolved["origin"] == {"tenantId": family.acme.id, "direct": False}
    assert Credential.objects.get().tenant == family.acme

    family.partner.patch("tenants/team", {"parentId": family.globex.id}, 200)
    assert origins(family, "squad", "credentials") == []
    assert refusal(family.partner.post("tenants/squad/credentials/llm/resolve")) == (404, "not_found")

    # Nor can an outsider reach it by putting a bench under Acme.
    gus, benches = family.gus, Tenant.objects.count()
    gus.api.post("tenants", {"name": "Mine", "slug": "mine", "parentId": family.globex.id}, 201)
    attempts = [
        gus.api.post("tenants", {"name": "Spy", "parentId": family.acme.id}),
        gus.api.post("tenants/acme/access-policy/child-tenants", {"name": "Spy"}),
        gus.api.patch("tenants/mine", {"parentId": family.acme.id}),
    ]
    assert [refusal(response) for response in attempts] == [(403, "not_a_member")] * 3
    assert gus.browser.post("/t/acme/tenants/new/", {"name": "Spy"}).status_code == 404
    gus.browser.post("/t/mine/settings/move/", {"parent": "acme"})
    assert (Tenant.objects.count(), family.acme.children.count()) == (benches + 1, 0)


@each_kind
def test_the_nearest_row_wins_and_can_be_hidden_or_kept_private(family, kind):
    acme, team, api = family.acme.id, family.team.id, family.ada.api
    add(family, "acme", kind)
    assert refusal(api.patch(f"tenants/team/{kind}/llm", {"disabled": True})) == (403, "inherited")
    assert refusal(api.delete(f"tenants/team/{kind}/llm")) == (403, "inherited")
    api.post(f"tenants/team/{kind}", {"name": "llm", "disabled": True}, 201)
    assert [origins(family, bench, kind) for bench in ("acme", "team", "squad")] == [[acme], [], []]
    assert [origins(family, bench, kind, "?includeDisabled=true") for bench in ("team", "squad")] == [[team], []]
    assert api.get(f"tenants/team/{kind}/llm").status_code == 404
    assert refusal(api.patch(f"tenants/team/{kind}/llm", {"disabled": False})) == (400, "invalid")
    api.patch(f"tenants/team/{kind}/llm", {"disabled": False, **KINDS[kind]}, 200)
    assert api.get(f"tenants/squad/{kind}/llm", 200)["origin"] == {"tenantId": team, "direct": False}
    api.patch(f"tenants/team/{kind}/llm", {"inherit": False}, 200)
    assert [origins(family, bench, kind) for bench in ("team", "squad")] == [[team], [acme]]
    assert refusal(api.post(f"tenants/team/{kind}", {"name": "llm", **KINDS[kind]})) == (409, "name_taken")
    api.delete(f"tenants/team/{kind}/llm", 204)
    assert origins(family, "team", kind) == [acme]


def test_pages_of_a_list_hold_each_name_once(family):
    for bench, names in [("acme", "abc"), ("team", "cd"), ("squad", "ae")]:
        for name in names:
            add(family, bench, "catalog", name)
    first = family.ada.api.get("tenants/squad/catalog?limit=3", 200)
    rest = family.ada.api.rows(f"tenants/squad/catalog?cursor={first['nextCursor']}")
    assert sorted(row["name"] for row in first["data"] + rest) == list("abcde")


def test_round_trips_at_the_greatest_depth(cast, django_assert_num_queries):
    bench = cast.acme
    for _ in range(31):
        bench = create_bench(COMMAND_LINE, name="Deep", parent=bench.id)
    add(cast, "workbench", "providers")
    add(cast, "workbench", "credentials", provider="llm")
    add(cast, "workbench", "catalog")
    for kind in KINDS:
        # The gate, the page's weight, and the page.
        with django_assert_num_queries(3):
            assert origins(cast, bench.slug, kind) == [cast.root.id]
        with django_assert_num_queries(2):
            cast.partner.get(f"tenants/{bench.slug}/{kind}/llm", 200)
    with CaptureQueriesContext(connection) as near:
        cast.partner.post("tenants/acme/credentials/llm/resolve", status=200)
    assert sum("catalog_" in str(query["sql"]) for query in near) == 3
    with django_assert_num_queries(len(near)):
        cast.partner.post(f"tenants/{bench.slug}/credentials/llm/resolve", status=200)


def test_a_secret_shows_nowhere_but_in_resolve(family, command):
    made = add(family, "acme", "credentials")
    changed = family.ada.api.patch("tenants/acme/credentials/llm", {"secret": SECRET}, 200)
    response = family.partner.post("tenants/team/credentials/llm/resolve")
    assert response.json()["secret"] == SECRET
    assert "no-store" in response["Cache-Control"]
    refused = family.ada.browser.post("/t/acme/credentials/new/", {"name": "llm", "secret": SECRET})
    assert b"already has a credential" in refused.content
    exported = {name: list(rows) for name, rows in export_sections(family.ada.access(family.acme)).items()}
    assert json.loads(dumps(exported)) == {"providers": [], "credentials": [made], "catalog": []}
    assert [list(rows) for rows in export_sections(family.ada.access(family.team)).values()] == [[], [], []]
    stored = Credential.objects.get().secret
    pages = crawl(family.ada.browser, ["/t/acme/credentials/", "/t/acme/audit/"], ("/t/acme/cred", "/t/acme/audit"))
    shown = [made, changed, refused.content, pages, list(AuditEvent.objects.values())]
    shown += [command("credential", "list", "team"), command("credential", "show", "team", "llm", "--json")]
    assert SECRET not in f"{shown}{stored}"
    assert stored not in str(shown)
    logs = AuditEvent.objects.filter(action="credential.resolved").values_list("tenant_id", flat=True)
    assert sorted(logs) == sorted([family.acme.id, family.team.id])


def test_an_expired_credential_does_not_fall_back(family, time_machine):
    add(family, "acme", "credentials")
    add(family, "team", "credentials", expiresAt=(timezone.now() + timedelta(hours=1)).isoformat())
    time_machine.move_to(timezone.now() + timedelta(hours=2))
    assert refusal(family.partner.post("tenants/squad/credentials/llm/resolve")) == (409, "credential_expired")


def test_grants_and_expiry_apply(family):
    add(family, "acme", "credentials")
    for effect, action, resource in [("deny", "read", "credentials"), ("allow", "manage", "catalog")]:
        grant = {"role": "member", "effect": effect, "action": action, "resource": resource}
        family.ada.api.post("tenants/acme/grants", grant, 201)
    assert refusal(family.cy.api.get("tenants/acme/credentials")) == (403, "forbidden")
    family.cy.api.post("tenants/acme/catalog", {"name": "mine", "data": {}}, 201)

    Tenant.objects.filter(id=family.acme.id).update(expires_at=timezone.now())
    api = family.ada.api
    assert refusal(api.post("tenants/team/catalog", {"name": "new", "data": {}})) == (403, "tenant_expired")
    assert refusal(api.delete("tenants/acme/catalog/mine")) == (403, "tenant_expired")
    api.patch("tenants/acme/credentials/llm", {"disabled": True}, 200)
    assert refusal(api.patch("tenants/acme/credentials/llm", {"disabled": False})) == (403, "tenant_expired")
    api.delete("tenants/acme/credentials/llm", 204)


def test_bad_input_is_refused_by_name(cast):
    urls = [
        "api.example.com",
        "javascript:alert(1)",
        "https://u:p@example.com",
        "https://a\\@b",
        "http://[",
        "http://a:x",
    ]
    cases = [
        *(("providers", {"baseUrl": url}, 400, "baseUrl") for url in [*urls, "https://a b", None]),
        *(("catalog", {"name": name}, 400, "name") for name in ["", "a/b", "..", "x" * 101, "a\nb"]),
        ("catalog", {"data": [1]}, 400, "data"),
        ("catalog", {"data": {"n": [10**30]}}, 400, "data"),
        ("catalog", {"data": {"text": "x" * 70_000}}, 413, "data"),
        ("catalog", {"provider": "missing"}, 400, "provider"),
        ("credentials", {"secret": " "}, 400, "secret"),
        ("credentials", {"expiresAt": "2001-01-01T00:00:00Z"}, 400, "expiresAt"),
        ("credentials", {"baseUrl": URL}, 400, "baseUrl"),
    ]
    for kind, values, status, field in cases:
        assert (
            cast.ada.api.post(f"tenants/acme/{kind}", {"name": "x", **KINDS[kind], **values}, status)["field"] == field
        )
    assert [origins(cast, "acme", kind) for kind in KINDS] == [[], [], []]
