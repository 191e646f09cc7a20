"""Version 0.1.0 kept no bench's plan, only a note in its history."""

import json
from zipfile import ZipFile

from tests.support.environment import PROJECT
from tests.support.server import own_hub


def with_later_history(table):
    """Globex, which is on a trial of demo-starter, buys seats, tries another plan, and is rolled back."""
    columns, applied, *others = map(json.loads, table.splitlines())
    first = dict(zip(columns, applied, strict=True))
    later = [
        first | {"id": 10 + number, "number": number, "note": note, "created_at": f"2027-01-03T00:00:0{number}+00:00"}
        for number, note in [(3, ""), (4, "Plan fixture"), (5, "Rolled back to revision 3")]
    ]
    return "".join(json.dumps(row) + "\n" for row in (columns, applied, *others, *(list(r.values()) for r in later)))


def with_seats_bought(table):
    return table.replace(rb"seats\":25", rb"seats\":80").replace(b'",2,[', b'",5,[')


def test_a_bench_keeps_its_plan_its_trial_and_the_seats_that_it_bought(tmp_path):
    edits = {"tables/usage.revision.jsonl": with_later_history, "tables/usage.policy.jsonl": with_seats_bought}
    with ZipFile(PROJECT / "tests/fixtures/0.1.0/backup.zip") as original, ZipFile(tmp_path / "old.zip", "w") as old:
        for name in original.namelist():
            old.writestr(name, edits.get(name, bytes)(original.read(name)))
    with own_hub(tmp_path) as hub:
        hub.run("restore", "old.zip")
        on_plan = json.loads(hub.run("plan", "of", "globex", "--json"))
        again = json.loads(hub.run("plan", "apply", "demo-starter", "globex", "--json"))
    assert (on_plan["name"], on_plan["overrides"]) == ("demo-starter", {"entitlements": {"seats": 80}})
    assert on_plan["appliedAt"].startswith("2027-01-02T12:20:44")
    assert (again["revision"], again["policies"][-1]) == (
        "5",
        {"expirationPolicy": {"expiresAt": "2027-02-01T12:20:43Z"}},
    )
