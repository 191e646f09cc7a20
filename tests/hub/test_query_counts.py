"""The busiest paths cost a fixed number of statements, and no list costs more for being longer."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accesspolicy.actions.creation import create_bench
from accesspolicy.joining.invites import invite_ids_to
from accesspolicy.joining.inviting import create_invite, draft_invite, save_invites
from accesspolicy.usage import caps
from tenancy.actions.grants import create_grant
from tenancy.models import Membership, Tenant, User
from tests.support.cast import Cast, Person
from tests.support.reads import rows_read_so_far
from tests.support.usage import at


def statements(request):
    with CaptureQueriesContext(connection) as queries:
        assert request().status_code < 300
    return len([query for query in queries if "SAVEPOINT" not in (query["sql"] or "")])


def test_the_raced_operations(cast, monkeypatch):
    api = cast.ben.api
    assert statements(lambda: api.get("tenants/acme/members")) == 2
    assert statements(lambda: api.get("tenants")) == 2
    # Only the first of a run of invites counts them against the cap.
    monkeypatch.setattr(caps, "_UNCOUNTED_SECONDS", 3600)
    api.post("tenants/acme/invites", {}, 201)
    # The gate, the address's lock, a look for earlier invites, the invite, its audit event, and a look for webhooks.
    locks = connection.vendor == "postgresql"
    assert statements(lambda: api.post("tenants/acme/invites", {"email": "new@example.com"})) == 5 + locks


@pytest.mark.parametrize(
    "path", ["users", "tenants", "tenants/acme/audit-events", "me/principals", "tenants/acme/invites"]
)
def test_a_list_pages_to_its_end(cast, path):
    grow(cast, 3)
    whole, pieces, cursor = cast.olga.api.rows(f"{path}?limit=200"), [], ""
    while cursor is not None:
        page = cast.olga.api.get(f"{path}?limit=2&cursor={cursor}", 200)
        pieces, cursor = pieces + page["data"], page["nextCursor"]
    assert pieces == whole


def grow(cast, count):
    acme = cast.olga.access(cast.acme)
    for _ in range(count):
        bench = create_bench(cast.olga.actor, name="Team", parent="acme")
        member = Person.create(bench.slug).join(cast.acme)
        create_invite(acme)
        create_grant(acme, principal_id=member.id, effect="allow", action="a", resource="r")


def test_no_list_asks_once_for_each_row(cast):
    lists = ["members", "invites", "grants", "audit-events", "children", "descendants"]
    paths = ["/api/users", "/api/me/principals", *(f"/api/tenants/acme/{name}" for name in lists), "/account/"]
    paths += [f"/t/acme/{page}" for page in ("", "members/", "invites/", "grants/", "audit/", "tenants/")]
    paths += [f"/admin/{page}/" for page in ("accounts", "tenants", "audit")]

    def counts():
        return {path: statements(lambda: cast.olga.browser.get(path)) for path in paths}  # noqa: B023

    grow(cast, 2)
    counts()
    short = counts()
    grow(cast, 6)
    assert counts() == short


@pytest.mark.postgres
def test_postgresql_compiles_no_statement(db):
    with connection.cursor() as cursor:
        cursor.execute("SHOW jit")
        assert cursor.fetchone() == ("off",)


@pytest.mark.postgres
def test_a_large_bench_among_small_ones_is_not_read_whole(db):
    with connection.cursor() as cursor:
        # Dead rows of earlier tests would sway the plans. The rollback undoes this, and the statistics with it.
        cursor.execute("TRUNCATE tenancy_user, tenancy_tenant CASCADE")
    cast = Cast()
    people = User.objects.bulk_create(User(email=f"p{n}@example.org", name=f"Person {n}") for n in range(3000))
    benches = Tenant.objects.bulk_create(Tenant(name="Small", slug=f"s{n}", parent=cast.root) for n in range(3000))
    seats = [*zip(people, benches, strict=True), *((person, cast.acme) for person in people)]
    Membership.objects.bulk_create(Membership(user=person, tenant=bench, role="member") for person, bench in seats)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE tenancy_user, tenancy_tenant, tenancy_membership")
    api = cast.ada.api
    for query, most in [("", 100), ("?role=owner", 100), ("?q=person", 1000), ("?q=nobody", 1000), *[("", 100)] * 7]:
        before = rows_read_so_far("tenancy_membership")
        api.get(f"tenants/acme/members{query}", 200)
        assert rows_read_so_far("tenancy_membership") - before < most, query


@pytest.mark.postgres
@pytest.mark.parametrize("analyzed_while_small", [False, True])
def test_looking_up_addresses_does_not_read_a_benchs_other_invites(db, analyzed_while_small):
    with connection.cursor() as cursor:
        cursor.execute("TRUNCATE accesspolicy_invite CASCADE")
    access = at(Cast().acme.slug)
    create_invite(access)
    if analyzed_while_small:
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE accesspolicy_invite")
    strangers = [f"q{n}@example.org" for n in range(20)]
    for _ in range(12):
        invite_ids_to(access, strangers)
    save_invites(access, [draft_invite(access, email=f"p{n}@example.org") for n in range(4000)])
    before = rows_read_so_far("accesspolicy_invite")
    assert len(invite_ids_to(access, [*strangers, "p7@example.org"])) == 1
    assert rows_read_so_far("accesspolicy_invite") - before == 1


@pytest.mark.postgres
def test_no_trigram_index_can_serve_a_look_up_by_address_or_slug(db):
    with connection.cursor() as cursor:
        cursor.execute("SELECT indexdef FROM pg_indexes WHERE indexdef LIKE '%gin_trgm_ops%'")
        assert ["(upper(" in definition or "(folded_name " in definition for (definition,) in cursor] == [True] * 4
