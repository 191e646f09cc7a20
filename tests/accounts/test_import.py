import json

import bcrypt
import pytest
from django.core.management import CommandError

from tenancy.models import User

HASH = bcrypt.hashpw(b"old password", bcrypt.gensalt(4)).decode()
ARGON2 = "$argon2id$v=19$m=64,t=2,p=1$c2FsdHNhbHRzYWx0$aGFzaGhhc2hoYXNoaGFzaA"
CSV = (
    "email,name,externalId,passwordHash,emailVerified\n"
    f'Zoe@Example.org,Zoë Ng,007,{HASH},true\nli@example.org,,8,"{ARGON2}",false\n'
)
RECORDS = [
    {"email": "Zoe@Example.org", "name": "Zoë Ng", "external_id": "007", "password_hash": HASH, "emailVerified": True},
    {"email": "li@example.org", "name": None, "external_id": 8, "password_hash": ARGON2},
]
FILES = {
    "csv": CSV.encode(),
    "utf-16 with tabs": (
        "E-mail\tFirst name\tLast name\tExternal ID\tpassword\tVerified\r\n"
        f"Zoe@Example.org\tZoë\tNg\t007\t{HASH}\tYES\r\n"
        f"li@example.org\t\t\t8\t{ARGON2}\t0\r\n"
    ).encode("utf-16"),
    "json lines": "\n\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "json lines in a fence": "\n".join(["```", "# users", *map(json.dumps, RECORDS), "```"]).encode(),
    "json array": json.dumps(RECORDS, indent=2).encode(),
}


@pytest.fixture
def run(cast, command, tmp_path):
    def import_(content, *options):
        (tmp_path / "users").write_bytes(content.encode() if isinstance(content, str) else content)
        return command("user", "import", str(tmp_path / "users"), "--json", *options)

    return import_


def imported():
    users = User.objects.filter(email__endswith=".org").order_by("-email")
    return [(user.email, user.name, user.external_id, user.password, user.email_verified) for user in users]


def outcomes(rows):
    return [row["outcome"] for row in rows]


@pytest.mark.parametrize("form", FILES)
def test_each_form_of_file_gives_the_same_accounts(run, form):
    assert HASH not in repr(run(FILES[form]))
    assert imported() == [
        ("zoe@example.org", "Zoë Ng", "007", f"bcrypt${HASH}", True),
        ("li@example.org", "", "8", f"argon2{ARGON2}", False),
    ]


def test_a_dry_run_changes_nothing(run):
    assert outcomes(run(CSV, "--dry-run")) == ["new", "new"]
    assert imported() == []


def test_a_repeat_adds_only_the_missing_and_keeps_a_newer_password(run):
    run(CSV)
    User.objects.filter(external_id="007").update(password="newer")
    assert outcomes(run(CSV + "new@example.org,,9,,\n")) == ["exists", "exists", "new"]
    assert User.objects.get(external_id="007").password == "newer"


def test_an_account_that_was_there_gets_only_the_external_id(cast, run):
    assert outcomes(run(f"email,name,externalId,passwordHash\ncy@example.com,Other,c1,{HASH}\n")) == ["linked"]
    cy = User.objects.get(external_id="c1")
    assert (cy.name, cy.password) == ("Cy", cast.cy.user.password)


def test_verified_holds_only_where_the_file_does_not_say(run):
    run("email,emailVerified\nb@example.org,\na@example.org,false\n", "--verified")
    assert [verified for *_, verified in imported()] == [True, False]


def test_someone_whom_the_old_system_shut_out_gets_no_account(run):
    rows = run(f"email,password,is_active\na@example.org,{HASH},f\nb@example.org,{HASH},t\n")
    assert outcomes(rows) == ["skipped", "new"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("x@example.org,,1,hunter2,true", "known form"),
        (f"x@example.org,,1,{ARGON2},true", "Put quotes"),
        (f"x@example.org,{HASH},1,,true", "holds a password hash"),
        ("x@example.org,,007,,true", "Line 2 has the same external id"),
        ("li@example.org,Li,8,,true", "Line 3 has this address"),
        ("x@example.org,,1.23457E+11,,true", "rounded"),
        ("x@example.org,,12.0,,true", "rounded"),
        ("x@example.org,,1,,perhaps", "true or false"),
        ("x@,,1,,true", "Enter an email address"),
    ],
    ids=[
        "plain text",
        "unquoted",
        "wrong column",
        "same id",
        "same address",
        "rounded id",
        "float id",
        "verified",
        "address",
    ],
)
def test_a_bad_row_stops_the_import_unless_it_is_skipped(run, row, words):
    with pytest.raises(CommandError, match="--skip-errors"):
        run(f"{CSV}{row}\n")
    assert imported() == []
    *good, bad = run(f"{CSV}{row}\n", "--skip-errors")
    assert (outcomes(good), len(imported()), bad["line"], bad["outcome"]) == (["new", "new"], 2, 4, "error")
    assert words in bad["message"]
    assert not any(secret in repr(bad) for secret in (HASH, "hunter2", ARGON2[-10:]))


def test_hashes_under_an_unknown_heading_are_not_passed_over(run):
    [row] = run(f"email,pwd\na@example.org,{HASH}\n", "--skip-errors")
    assert (row["outcome"], imported()) == ("error", [])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        ('{"email": "a@example.org"}\n{"email"', "Line 2 is not JSON"),
        (CSV.encode("cp1252"), "--encoding"),
    ],
    ids=["empty", "cut off", "code page"],
)
def test_an_unreadable_file_is_named_as_such(run, content, words):
    with pytest.raises(CommandError, match=words):
        run(content)
