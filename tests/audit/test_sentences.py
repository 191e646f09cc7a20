"""Each event says what happened."""

import gzip
import json
import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenancy.audit.catalogue import event_types
from tenancy.audit.details import details
from tenancy.audit.indexing import index_waiting
from tenancy.audit.wording import describe
from tenancy.models import AuditEvent
from tests.support.environment import PROJECT

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "policy", "value"]), inner),
    max_leaves=8,
)
FACTS = st.dictionaries(st.sampled_from(["name", "parentId", "groupIds", "policies", "x"]), JSON, max_size=3)


def test_every_type_has_a_sentence():
    recorded = [each for each in event_types().values() if each.data is None]
    sentences = {each.name: each.sentence({}, {}) if callable(each.sentence) else each.sentence for each in recorded}
    assert [name for name, text in sentences.items() if not re.fullmatch(r"[A-Z{].+\.", text)] == []


def test_a_grant_names_its_holder(cast, log):
    grant = {"principalId": cast.cy.membership(cast.acme).id, "effect": "deny", "action": "pay", "resource": "bill:*"}
    cast.ada.api.post("tenants/acme/grants", grant, 201)
    assert log()[0].startswith("Ada forbade Cy to “pay” on “bill:*”. ada@example.com 127.0.0.1")


def test_a_deleted_group_keeps_its_name(cast, log):
    group = cast.ada.api.post("tenants/acme/groups", {"name": "Sales"}, 201)
    grant = {"groupId": group["id"], "effect": "allow", "action": "pay", "resource": "bill:*"}
    cast.ada.api.post("tenants/acme/grants", grant, 201)
    cast.ada.api.delete(f"tenants/acme/groups/{group['id']}", 204)
    assert any(row.startswith("Ada allowed the group Sales to “pay”") for row in log())


def test_a_suspension_is_called_one_on_overview_too(cast):
    cast.ada.api.patch(f"tenants/acme/members/{cast.cy.membership(cast.acme).id}", {"status": "suspended"}, 200)
    assert "Ada suspended Cy." in cast.ada.browser.get("/t/acme/").text


@pytest.fixture
def moved(cast):
    cast.partner.post("tenants", {"name": "Labs", "parentId": cast.acme.id}, 201)
    cast.partner.patch("tenants/labs", {"parentId": cast.globex.id}, 200)


def test_a_move_has_a_from_and_a_to(cast, log, moved):
    assert log("", cast.olga, "/t/labs/audit/")[0].startswith("Backend moved the bench Labs from Acme to Globex.")


def test_an_operators_move_names_no_other_customer(log, moved):
    assert log()[0].startswith("Backend moved the bench Labs from Acme to another bench.")
    assert log("q=globex") == []


def test_a_deleted_bench_keeps_its_name(cast, log):
    cast.gus.api.post("tenants/globex/groups", {"name": "Sales"}, 201)
    cast.gus.api.delete("tenants/globex", 204)
    assert log("q=sales", cast.olga, "/admin/audit/")[0].startswith("Gus created the group Sales. Inherit: no Globex")


def test_a_change_inside_a_value_shows_only_what_differs():
    before, after = ({"config": {"timeout": 30, "retry": {"maxTries": tries}}} for tries in (2, 5))
    assert list(details(before, after)) == [("Config / retry / max tries", ["2", "5"])]


def test_a_plans_seats_are_read_out_of_its_json():
    before, after = (
        {
            "policies": [
                {"policy": "workbench.v1.Entitlements", "value": json.dumps({"seats": seats, "features": ["a"]})}
            ]
        }
        for seats in (50, 8000)
    )
    assert list(details(before, after)) == [("Entitlements / seats", ["50", "8,000"])]


def test_a_users_text_stays_text(cast):
    cast.ada.api.post("tenants/acme/groups", {"name": "<b>{actor}</b>", "description": "<i>"}, 201)
    page = cast.ada.browser.get("/t/acme/audit/").text
    assert "the group &lt;b&gt;{actor}&lt;/b&gt;." in page
    assert "Description: &lt;i&gt;" in page


@given(st.sampled_from([*event_types(), "own.thing"]), FACTS, FACTS)
def test_any_facts_can_be_described(action, before, after):
    assert describe(AuditEvent(action=action, before=before, after=after), {}).sentence.endswith(".")


def test_events_of_the_first_release_read_well_and_can_be_found(cast, log):
    with closing(sqlite3.connect(":memory:")) as stored:
        stored.executescript(gzip.decompress((PROJECT / "tests/fixtures/0.1.0/sqlite.sql.gz").read_bytes()).decode())
        stored.row_factory = sqlite3.Row
        rows = [dict(row) for row in stored.execute("SELECT * FROM tenancy_auditevent")]
    for row in rows:
        row |= {side: json.loads(row[side] or "null") for side in ("before", "after")}
        row |= {"created_at": f"{row['created_at']}Z", "tenant_id": cast.acme.id}
    events = AuditEvent.objects.bulk_create(AuditEvent(**row) for row in rows)
    sentences = [describe(event, {}).sentence for event in events]
    assert len(sentences) > 20
    assert [text for text in sentences if re.search(r"\bnone\b|, by |[{}]|\b[a-z]{3}_\w{20}", text)] == []
    assert log("q=allowed") == []
    index_waiting()
    assert not AuditEvent.objects.filter(search_text=None).exists()
    assert log("q=allowed")
