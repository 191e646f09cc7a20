"""Whatever a file holds, its reader gives a result or a refusal, never a crash."""

import contextlib
import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accesspolicy.roster.accounts.reading import read_accounts
from accesspolicy.roster.group_cells import GroupCells
from accesspolicy.roster.reading.rows import Row
from accesspolicy.roster.reading.statuses import find_status_columns, status_of
from accesspolicy.usage.commandline import PlanFile, read_file
from tenancy.errors import Refusal
from workbench.conf.environment import BadSetting, Environment


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=14).map("".join)


def json_with(*keys):
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
    leaves |= st.sampled_from(["a@example.org", "{}", "2030-01-31T12:00:00Z", "0001-01-01T00:00:00+23:00"])
    return st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner), max_leaves=6
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


ACCOUNTS = made_of("a@example.org", "$2b$12$", "true", "1.0", *',;"\n\r\0{[').map(
    "email,name,externalId,passwordHash,verified\n".__add__
) | st.lists(json_with("email", "name", "externalId", "password", "active", "").map(json.dumps)).map("\n".join)


@settings(max_examples=100)
@given(ACCOUNTS)
def test_each_row_of_accounts_is_an_account_or_has_a_reason(text):
    with contextlib.suppress(Refusal):
        for entry in read_accounts(text.encode()).entries:
            assert bool(entry.account) != bool(entry.fault or entry.left_out)


@settings(max_examples=200)
@given(
    st.sampled_from(["Termination date", "userAccountControl", "Status", "activated", "Left company"]),
    made_of("0", "1", "31", "2030", "99999", "May", "T", "Z", "0x", "²", "٣", "e9", *"-/.:+ "),
)
def test_a_status_is_never_both_understood_and_not(heading, cell):
    row = Row(2, [cell])
    assert not all(status_of(row, find_status_columns([heading], [row], taken=[])))


@given(st.lists(made_of("Sales", "É", "e", *";,| ").filter(str.isprintable), min_size=1, max_size=4))
def test_any_groups_come_back_from_their_cell(names):
    cells = GroupCells(SimpleNamespace())
    cells.names = {f"grp_{number}": f"A{name}".strip() for number, name in enumerate(names)}
    cells._refusals = dict.fromkeys(cells.names)
    for ids in (list(cells.names), ["grp_0"]):
        assert set(cells.groups_in(cells.cell(ids))) == set(ids)


@given(entries=json_with("id", "policy", "value", "expirationPolicy", "expiresAt"))
def test_a_policy_file_is_read_whole_or_refused_by_name(folder, entries):
    (folder / "plan.json").write_text(json.dumps({"policies": [entries]}))
    try:
        outcome = len(read_file("plan.json", PlanFile).policies)
    except Refusal as refusal:
        outcome = refusal.detail.partition(":")[0]
    assert outcome in (1, "plan.json")


@settings(max_examples=150)
@given(text=made_of("NAME", "export ", "${HOME}", "C:", *"=#'\"\\ \n\r\0"))
def test_a_settings_file_keeps_its_first_line_or_is_refused_by_name(folder, text):
    (folder / ".env").write_bytes(f"FIRST_SETTING=kept\n{text}".encode())
    try:
        outcome = Environment.of_process().text("FIRST_SETTING")
    except BadSetting as refusal:
        outcome = str(refusal)[:4]
    assert outcome in ("kept", ".env")
