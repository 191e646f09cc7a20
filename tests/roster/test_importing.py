import io
import re

import pytest
from django.core.management import CommandError
from django.test import Client

from accesspolicy.actions.members import update_member
from accesspolicy.joining.inviting import create_invite
from accesspolicy.models import Invite
from accesspolicy.roster.importing import attend, start_import
from accesspolicy.roster.planning import Options
from accesspolicy.roster.reading.people import read_people
from accesspolicy.roster.results import report_of
from tenancy.models import AuditEvent, Membership, Tenant, User
from tests.support.api import refusal
from tests.support.cast import PASSWORD
from tests.support.files import upload, workbook
from tests.support.racing import race
from tests.support.usage import entitle

FILE = "email,name,role\nnia@example.com,Someone Else,admin\nPAT@Example.org,Pat,\n"


def post(api, content, query="", bench="acme", **fields):
    path = f"/api/tenants/{bench}/members/import?{query}"
    return api.client.post(path, {"file": upload(content), **fields}, headers=api.headers)


def outcomes(response):
    return [row["outcome"] for row in response.json()["rows"]]


def numbered(count):
    return read_people(io.BytesIO("\n".join(f"p{number}@example.org" for number in range(count)).encode()))


def import_people(access, people, options):
    return report_of(attend(start_import(access, people, options)))


def test_each_new_address_gets_a_working_invite_once(cast, mailoutbox):
    preview = post(cast.ben.api, FILE, "dryRun=true").json()
    assert (preview["applied"], Invite.objects.count()) == (False, 0)
    assert preview["rows"][1] == {
        "line": 3,
        "email": "pat@example.org",
        "name": "Pat",
        "role": "member",
        "outcome": "invite",
        "message": "",
    }

    nia, pat = (row["url"].split("/")[-2] for row in post(cast.ben.api, FILE).json()["rows"])
    assert refusal(cast.nia.api.post("invites/accept", {"token": pat})) == (403, "invite_email_mismatch")
    assert cast.nia.api.post("invites/accept", {"token": nia}, 200)["role"] == "admin"
    assert AuditEvent.objects.filter(action="invite.created", actor_id=cast.ben.id).count() == 2

    events = AuditEvent.objects.count()
    again = post(cast.ben.api, FILE, "send=true").json()["rows"]
    assert [row["message"] for row in again] == ["Already a member.", "Already invited."]
    assert (AuditEvent.objects.count(), mailoutbox) == (events, [])
    assert outcomes(post(cast.ben.api, FILE, "includeInvited=true")) == ["skip", "invite"]


def test_each_person_is_mailed_their_own_link(cast, mailoutbox):
    rows = post(cast.ada.api, FILE, "send=true").json()["rows"]
    assert [(mail.to, re.search(r"http\S+", mail.body)[0]) for mail in mailoutbox] == [
        ([row["email"]], row["url"]) for row in rows
    ]


def test_a_dead_invite_or_one_to_another_bench_is_no_reason_to_skip(cast):
    create_invite(cast.gus.access(cast.globex), email="nia@example.com")
    create_invite(cast.ben.access(cast.acme), email="pat@example.org")
    update_member(cast.ada.access(cast.acme), cast.ben.membership(cast.acme).id, role="member")
    assert outcomes(post(cast.ada.api, FILE)) == ["invite", "invite"]


@pytest.mark.parametrize("query", ["", "accounts=true"])
def test_members_keep_their_standing_and_a_removal_sticks(cast, query):
    before = list(Membership.objects.order_by("id").values())
    file = "email,role\ncy@example.com,owner\nsue@example.com,\nrex@example.com,\n"
    assert outcomes(post(cast.partner, file, query)) == ["skip"] * 3
    assert list(Membership.objects.order_by("id").values()) == before
    cast.rex.user.delete()
    assert outcomes(post(cast.partner, file, query)) == ["skip"] * 3


def test_any_error_stops_everything_unless_skipped(cast):
    lines = [
        ("good@example.org,Good,member", "invite", ""),
        ("GOOD@example.org,Good,member", "skip", "line 2"),
        ("nobody,No,member", "error", "not an email address"),
        (",Blank,member", "error", "missing"),
        ("a@example.org b@example.org,Two,", "error", "more than one"),
        ("boss@example.org,Boss,owner", "error", "above your own"),
        ("chef@example.org,Chef,chef", "error", "must be one of"),
        ("nul@example.org,a\0b,", "error", "control characters"),
        ("wide@example.org,Doe,,Al", "error", "more cells"),
        ("torn@example.org,Torn,admin", "error", "Line 12"),
        ("torn@example.org,Torn,member", "error", "Line 11"),
    ]
    file = "\n".join(["email,name,role", *(line for line, _, _ in lines)])
    refused = post(cast.ben.api, file)
    assert (refusal(refused), Invite.objects.count()) == ((400, "rows_have_errors"), 0)
    for row, (line, outcome, cause) in zip(refused.json()["rows"], lines, strict=True):
        assert (row["outcome"], cause in row["message"]) == (outcome, True), line
    assert post(cast.ben.api, file, "skipErrors=true").json()["counts"] == {
        "invite": 1,
        "add": 0,
        "skip": 1,
        "error": 9,
    }
    assert Invite.objects.get().email == "good@example.org"


def test_a_misplaced_or_misspelt_dry_run_imports_nothing(cast):
    assert refusal(post(cast.ada.api, FILE, "dry_run=true")) == (400, "unknown_field")
    assert refusal(post(cast.ada.api, FILE, dryRun="true")) == (400, "unknown_field")
    assert not Invite.objects.exists()


def test_a_session_needs_its_csrf_token(cast):
    client = Client(enforce_csrf_checks=True)
    client.force_login(cast.ada.user)
    client.get("/t/acme/members/import/")
    path, token = "/api/tenants/acme/members/import", client.cookies["csrftoken"].value
    assert refusal(client.post(path, {"file": upload(FILE)})) == (403, "csrf_failed")
    assert outcomes(client.post(path, {"file": upload(FILE)}, headers={"X-CSRFToken": token})) == ["invite"] * 2


def test_an_expired_bench_takes_nobody(cast):
    Tenant.objects.filter(slug="acme").update(expires_at="2020-01-01T00:00Z")
    assert refusal(post(cast.ada.api, FILE)) == (403, "tenant_expired")


def test_an_operator_makes_accounts_that_their_people_can_claim(cast, mailoutbox):
    assert refusal(post(cast.ada.api, FILE, "accounts=true")) == (403, "operator_required")
    squatter = User.objects.create(email="pat@example.org", password="the squatter's")
    assert outcomes(post(cast.olga.api, FILE, "accounts=true&send=true")) == ["add", "add"]
    joined = Membership.objects.filter(tenant=cast.acme, user__email__in=["nia@example.com", "pat@example.org"])
    assert set(joined.values_list("user__name", "role", "status")) == {
        ("Nia", "admin", "active"),
        ("Pat", "member", "active"),
    }
    pat = User.objects.get(email="pat@example.org")
    assert (pat.id != squatter.id, pat.has_usable_password(), pat.provisioned) == (True, False, True)
    assert AuditEvent.objects.filter(action="member.joined", after__via="import", as_operator=True).count() == 2
    assert ["password" in mail.body for mail in mailoutbox] == [False, True]

    browser = Client()
    browser.post(re.search(r"http\S+", mailoutbox[-1].body)[0], {"email": pat.email})
    form = browser.get(re.search(r"http\S+/key/\S+", mailoutbox[-1].body)[0])["Location"]
    browser.post(form, {"password1": PASSWORD, "password2": PASSWORD})
    assert browser.get("/t/acme/").status_code == 200


def test_a_file_too_long_for_the_seats_adds_nobody(cast):
    entitle("acme", seats=4)
    for query in ("accounts=true&dryRun=true", "accounts=true"):
        refused = post(cast.partner, FILE, query)
        assert (refusal(refused), refused.json()["requested"]) == ((409, "quota_exceeded"), 2)
    page = cast.olga.browser.post("/t/acme/members/import/", {"file": upload(FILE), "accounts": "on"}, follow=True)
    assert (page.status_code, b"no room for 2 more" in page.content) == (200, True)
    assert not User.objects.filter(email="pat@example.org").exists()
    entitle("acme", seats=5)
    assert outcomes(post(cast.partner, FILE, "accounts=true")) == ["add", "add"]


def test_many_accounts_are_whole(cast):
    import_people(cast.olga.access(cast.globex), numbered(40), Options(accounts=True))
    people = User.objects.filter(email__endswith=".org", emailaddress__primary=True, provisioned=True)
    assert people.filter(memberships__tenant=cast.globex, memberships__status="active").count() == 40
    assert AuditEvent.objects.filter(action="user.created", target_id__in=people.values("id")).count() == 40


@pytest.mark.parametrize("accounts", [False, True])
def test_two_runs_at_once_take_each_person_once(committed_cast, accounts):
    access, options = committed_cast.olga.access(committed_cast.acme), Options(accounts=accounts)
    reports = race(*[lambda: import_people(access, numbered(30), options)] * 2)
    assert sum(row.is_new for report in reports for row in report.rows) == 30
    assert Invite.objects.count() + Membership.objects.filter(user__email__endswith=".org").count() == 30


def test_the_command(cast, command, tmp_path):
    path = tmp_path / "people.xlsx"
    path.write_bytes(workbook(People=[["Email"], ["pat@example.org"], ["nobody"]]))
    for flags in ([], ["--dry-run"]):
        with pytest.raises(CommandError, match=r"Line 3: .* --skip-errors"):
            command("import-members", "acme", str(path), *flags)
    planned = command("import-members", "acme", str(path), "--dry-run", "--skip-errors", "--json")
    assert ([row["outcome"] for row in planned["rows"]], Invite.objects.count()) == (["invite", "error"], 0)
    assert re.search(r"pat@example.org .*/invite/wbi_", command("import-members", "acme", str(path), "--skip-errors"))
    with pytest.raises(CommandError, match="No such file"):
        command("import-members", "acme", str(tmp_path / "missing.csv"))


def test_the_command_prints_its_links_in_any_locale(committed_cast, twin, tmp_path):
    (tmp_path / "people.csv").write_text("Zoë 山田 <zoe@example.org>", "utf-8")
    printed = twin.run("import-members", "acme", "people.csv", PYTHONIOENCODING="ascii")
    assert re.search("Zoë 山田 .*/invite/wbi_", printed)
