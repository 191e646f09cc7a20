"""Version 0.1.0 stored per-shape limits inside `shape_limits`."""

import json
from zipfile import ZipFile

import pytest

from tests.support.environment import PROJECT
from tests.support.server import own_hub
from tests.support.usage import MACHINE, usage_entry

BACKUP = PROJECT / "tests/fixtures/0.1.0"
SHAPES = {"per_shape_limits": [{"shape": {"cpu": "2", "memory_mb": "4096"}, "limits": {"max_instance_count": "1"}}]}
LARGEST = {"largest_acceptable_shape": {"cpu": "4"}}
OLD = {"linux/arm64": {"shape_limits": LARGEST | SHAPES}, "macos/arm64": {"shape_limits": SHAPES}}
NEW = {"linux/arm64": {"shape_limits": LARGEST} | SHAPES, "macos/arm64": SHAPES}
OLD_ENTRY, NEW_ENTRY = (usage_entry({"per_platform_limits": platforms}) for platforms in (OLD, NEW))
# Not a usage policy, so it must stay as it is.
LOOKALIKE = OLD_ENTRY | {"policy": "example.v1.Other"}
SETTING = "perPlatformLimits.linux/arm64.{}perShapeLimits.2x4096.maxInstanceCount"
STORED = {
    "entries": [OLD_ENTRY, LOOKALIKE],
    "usage": OLD_ENTRY["value"],
    "changes": [{"setting": SETTING.format("shapeLimits."), "before": None, "after": 1}],
}


def with_old_limits(table):
    columns, *rows = map(json.loads, table.splitlines())
    rows = [[STORED.get(column, value) for column, value in zip(columns, row, strict=True)] for row in rows]
    return "".join(json.dumps(line) + "\n" for line in (columns, *rows))


@pytest.fixture(scope="module")
def partner(tmp_path_factory):
    """Of a hub that was restored from that version's backup, with such limits in every list."""
    directory = tmp_path_factory.mktemp("shapes")
    tables = {f"tables/usage.{name}.jsonl" for name in ("policy", "revision", "plan")}
    with ZipFile(BACKUP / "backup.zip") as original, ZipFile(directory / "old.zip", "w") as changed:
        for name in original.namelist():
            changed.writestr(name, with_old_limits(original.read(name)) if name in tables else original.read(name))
    with own_hub(directory, WORKBENCH_WORKER_IN_SERVER="0") as hub:
        hub.run("restore", "old.zip")
        token = json.loads((BACKUP / "expected.json").read_text())["tokens"]["partner"]
        yield hub.start("serve", "--workers", "1").client(token)


@pytest.mark.parametrize("path", ["/api/tenants/acme/policies", "/api/plans/fixture"])
def test_a_list_reads_in_the_new_form(partner, path):
    assert partner.get(path).json()["policies"] == [NEW_ENTRY, LOOKALIKE]


def test_history_reads_in_the_new_form(partner):
    (revision,) = partner.get("/api/tenants/acme/policies/history").json()["data"]
    assert (revision["policies"], revision["changes"][0]["setting"]) == ([NEW_ENTRY, LOOKALIKE], SETTING.format(""))


def test_the_limits_still_bind(partner):
    def lease(**machine):
        return partner.post("/api/tenants/acme/leases", json=MACHINE | {"platform": "linux/arm64"} | machine).json()

    assert (lease()["state"], lease()["limit"]) == ("held", SETTING.format(""))
    assert lease(cpu=5)["code"] == "shape_too_large"
