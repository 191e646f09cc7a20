import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accesspolicy.joining.inviting import create_invite
from accesspolicy.models import Invite
from accesspolicy.roster.reading.people import read_people
from tenancy.models import AuditEvent, Membership, Token, User
from tenancy.text.downloads import csv_download, mark_as_text, unmark
from tests.permissions import all_tables
from tests.support.files import csv_rows, downloaded, upload

FORMULA = '=HYPERLINK("x");@SUM(1)'
awkward = st.text("=+-@'\";, aé", max_size=8)


@given(awkward)
def test_marking_disarms_every_formula_and_is_undone_exactly(text):
    marked = mark_as_text(text)
    assert not any(cell.lstrip('" ').startswith(tuple("=+-@")) for cell in marked.split(";"))
    assert unmark(marked) == text


@settings(max_examples=60)
@given(st.lists(awkward.map(str.strip), min_size=1, max_size=5))
def test_any_names_come_back_from_an_export(names):
    rows = [(f"+p{number}@example.org", name, "admin") for number, name in enumerate(names)]
    content = "".join(csv_download("members.csv", ["email", "name", "role"], rows).pieces).encode()
    assert [(entry.email, entry.name, entry.role) for entry in read_people(io.BytesIO(content)).entries] == rows


def test_a_members_export_imports_again_unchanged(cast):
    User.objects.filter(id=cast.cy.id).update(name=FORMULA)
    content = downloaded(cast.ben.api.get("tenants/acme/members/export"))
    assert [(row["email"], row["name"], row["role"], row["status"]) for row in csv_rows(content)] == [
        ("ada@example.com", "Ada", "owner", "active"),
        ("ben@example.com", "Ben", "admin", "active"),
        ("cy@example.com", "'=HYPERLINK(\"x\");'@SUM(1)", "member", "active"),
        ("sue@example.com", "Sue", "member", "suspended"),
        ("", "Bot", "member", "active"),
    ]

    def imported(person, bench, query=""):
        return person.browser.post(f"/api/tenants/{bench}/members/import?{query}", {"file": upload(content)}).json()

    assert imported(cast.ben, "acme")["counts"] == {"invite": 0, "add": 0, "skip": 5, "error": 0}
    assert imported(cast.olga, "globex", "accounts=true")["rows"][2]["name"] == FORMULA
    assert set(Membership.objects.filter(tenant=cast.globex).values_list("user__email", "role")) == {
        ("gus@example.com", "owner"),
        ("ada@example.com", "owner"),
        ("ben@example.com", "admin"),
        ("cy@example.com", "member"),
    }


def test_the_audit_log_is_whole_and_in_order(cast):
    cast.ada.api.patch("tenants/acme", {"name": "=1+1"}, 200)
    rows = csv_rows(downloaded(cast.ben.api.get("tenants/acme/audit-events/export")))
    events = AuditEvent.objects.filter(tenant_id=cast.acme.id).order_by("created_at", "id")
    assert [row["id"] for row in rows] == [event.id for event in events]
    last = rows[-1]
    assert (last["actor"], last["target"], json.loads(last["after"])) == ("ada@example.com", "'=1+1", {"name": "=1+1"})
    assert len(csv_rows(downloaded(cast.partner.get("audit-events/export")))) == AuditEvent.objects.count()


@pytest.mark.parametrize(
    ("api", "page", "arguments"),
    [
        ("tenants/acme/members/export", "/t/acme/members/export/", ["members", "acme"]),
        ("tenants/acme/audit-events/export", "/t/acme/audit/export/", ["audit", "acme"]),
        ("audit-events/export", "/admin/audit/export/", ["audit"]),
    ],
)
def test_api_page_and_command_give_the_same_file(cast, command, api, page, arguments):
    content = downloaded(cast.olga.session.get(api))
    assert content == downloaded(cast.olga.browser.get(page))
    assert content.decode().strip() == command("export", *arguments)


def test_a_bench_export_holds_its_own_rows_and_no_secret(cast, command):
    for table in all_tables():
        table.furnish(cast)
        table.plant(cast, "zqmarkerzq")
    invite = create_invite(cast.ada.access(cast.acme), email="pat@example.org")
    text = downloaded(cast.ada.api.get("tenants/acme/export")).decode()
    document = json.loads(text)
    assert document["tenant"]["slug"] == "acme"
    assert {member["status"] for member in document["members"]} == {"active", "suspended", "removed"}
    assert document["invites"][-1]["email"] == "pat@example.org"
    assert all(document[section] for section in ("grants", "tokens", "auditEvents", "accessPolicy"))
    digests = [*Token.objects.values_list("digest", flat=True), *Invite.objects.values_list("digest", flat=True)]
    secrets = [invite.token, cast.agent.token.secret, cast.ada.user.password, *digests]
    assert [needle for needle in ["zqmarkerzq", cast.globex.id, *secrets] if needle in text] == []
    assert "zqmarkerzq" in downloaded(cast.gus.browser.get("/t/globex/settings/export/")).decode()
    assert json.loads(command("export", "bench", "acme"))["members"] == document["members"]
