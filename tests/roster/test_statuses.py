"""Other products' exports list people who have left, and say so in many ways."""

import io

import pytest
import time_machine

from accesspolicy.roster.planning import Options, plan_import
from accesspolicy.roster.reading.people import read_people


def entries(text):
    return read_people(io.BytesIO(text.encode())).entries


def verdicts(heading, *cells):
    rows = "".join(f"p{number}@example.org;Pat;{cell}\n" for number, cell in enumerate(cells))
    with time_machine.travel("2030-06-10 12:00Z"):
        found = entries(f"email;name;{heading}\n{rows}")
    return ["skip" if entry.left_out else "error" if entry.fault else "import" for entry in found]


COLUMNS = [
    ("Status [READ ONLY]", "Active", "Archived"),
    ("status", "Single-Channel Guest", "Bot"),
    ("user.status", "PASSWORD_EXPIRED", "DEPROVISIONED"),
    ("User status", "Active", "For deletion"),
    ("Employment Status", "Full-Time", "Terminated"),
    ("Position Status", "Active", "Retired"),
    ("Sign-in status", "Allowed", "Blocked"),
    ("State", "active", "ldap_blocked"),
    ("Lifecycle stage", "Active", "Suspended"),
    ("Статус", "Активен", "Уволен"),
    ("accountEnabled", "True", "False"),
    ("ISACTIVE", "1", "0"),
    ("Aktiv", "WAHR", "FALSCH"),
    ("Active Status", "Yes", "No"),
    ("Block credential", "False", "True"),
    ("AD Account Disabled", "", "Y"),
    ("suspended?", "false", "true"),
    ("is_bot", "0", "1"),
    ("nsAccountLock", "false", "true"),
    ("Suspended at", "", "2029-03-01T10:00:00Z"),
    ("Soft deletion time stamp", "", "3/14/2030 9:05:00 AM"),
    ("Termination Date", "0000-00-00", "31.01.2030"),
    ("Last day of work", "2030-07-01", "1 May 2030"),
    ("expiration-timestamp", "2000000000", "1700000000"),
    ("accountExpires", "9223372036854775807", "133000000000000000"),
    ("Exit date", "50000", "45366"),
    ("Left company", "", "yes"),
    ("Removed from the org", "", "2024-01-31"),
    ("Zoom account enabled", "yes", "no"),
    ("Has access", "yes", "no"),
    ("Account state", "Invited", "Closed"),
    ("userAccountControl", "66048", "514"),
]


@pytest.mark.parametrize(("heading", "here", "gone"), COLUMNS)
def test_someone_who_is_gone_is_skipped(heading, here, gone):
    assert verdicts(heading, here, gone) == ["import", "skip"]


@pytest.mark.parametrize(("heading", "here", "gone"), COLUMNS)
def test_an_unknown_value_is_never_a_yes(heading, here, gone):
    assert verdicts(heading, here, gone, "Perhaps")[2] == "error"


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("State", ["ON", "IN", "NO", "Texas", ""]),
        ("Marital status", ["Married", "Separated"]),
        ("MFA status", ["Enabled", "Disabled"]),
        ("billing-active", ["1", "0"]),
        ("DirSyncEnabled", ["True", "False"]),
        ("Password never expires", ["True", "False"]),
        ("Last active", ["2029-01-01", ""]),
        ("activated", ["2029-01-01T00:00:00Z", ""]),
        ("Enabled", ["", ""]),
        ("Blocked users", ["0", "1"]),
        ("Calendar enabled", ["yes", "no"]),
        ("userType", ["Member", "Guest"]),
    ],
)
def test_other_columns_are_no_status(heading, cells):
    assert set(verdicts(heading, *cells)) == {"import"}


def test_a_missing_tick_is_not_a_yes():
    assert verdicts("Active", "x", "") == ["import", "error"]


def test_a_date_that_could_be_past_or_future_is_an_error():
    assert verdicts("End date", "01/09/2030") == ["error"]


def test_a_type_column_gives_away_bots():
    assert verdicts("Account type", "Licensed", "Service account") == ["import", "skip"]


def test_a_status_without_a_header_is_no_name():
    found = entries("a@example.org,active\nb@example.org,suspended")
    assert [(entry.name, bool(entry.left_out)) for entry in found] == [("", False), ("", True)]


def test_a_guest_is_invited_at_their_own_address_or_not_at_all(cast):
    text = (
        "Display name,Proxy addresses,User principal name\n"
        "Al,smtp:al@corp.example.com+SMTP:al+x@example.org,al_example.org#EXT#@corp.example.com\n"
        "Bo,,bo_example.org#EXT#@corp.example.com\n"
        "Di,,di@corp.example.com\n"
    )
    rows = plan_import(cast.ada.access(cast.acme), read_people(io.BytesIO(text.encode())), Options()).rows
    assert [row.email for row in rows if row.is_new] == ["al+x@example.org", "di@corp.example.com"]
    assert "guest's sign-in name" in rows[1].message
