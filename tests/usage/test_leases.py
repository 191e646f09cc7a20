"""Leases and meters."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accesspolicy.actions.restructuring import delete_bench, move_bench
from accesspolicy.usage.actions.leases import acquire_lease, release_lease
from accesspolicy.usage.engine.limits import BUILDS, UNIT_MINUTES, WALL_SECONDS, Machine
from accesspolicy.usage.export import export_sections
from accesspolicy.usage.models import Lease, MeterKey, Running
from accesspolicy.usage.pruning import prune
from tenancy.outbox.models import Delivery
from tenancy.text.json import dumps
from tests.support.api import refusal
from tests.support.reads import rows_read_so_far
from tests.support.usage import INSTANCES, at, child, entitle, lease, limit, limit_instances, usage_entry, used

SMALL = Machine("linux/amd64", 1, 1024)
ON_LINUX = "perPlatformLimits.linux/amd64"


def facts(problem):
    return tuple(problem[key] for key in ("code", "limit", "max", "used", "requested"))


def renew(cast, held, bench="acme"):
    return cast.partner.post(f"tenants/{bench}/leases/{held['id']}/renew")


def release(cast, held, bench="acme"):
    cast.partner.delete(f"tenants/{bench}/leases/{held['id']}", 204)


def meter(cast, amount, bench="acme", status=200, **fields):
    return cast.partner.post(f"tenants/{bench}/meters/calls", {"amount": amount, **fields}, status)


@pytest.mark.parametrize(
    ("name", "most", "in_use", "requested"),
    [("maxInstanceCount", 2, 2, 1), ("maxCpu", 5, 4, 2), ("maxMemoryMb", 8192, 8192, 4096)],
)
def test_a_limit_bounds_the_subtree_and_counts_what_already_runs(cast, name, most, in_use, requested):
    child("team", "acme")
    first, _ = lease(cast, "team"), lease(cast)
    limit("acme", concurrencyLimits={name: most})
    limit("team", concurrencyLimits={name: most * 10})
    problem = lease(cast, "team", 409)
    assert facts(problem) == ("quota_exceeded", f"concurrencyLimits.{name}", most, in_use, requested)
    assert problem["tenantId"] == cast.acme.id
    assert cast.partner.get("tenants/team/usage", 200)["limits"] == [
        {"limit": f"concurrencyLimits.{name}", "used": in_use, "max": most, "tenantId": cast.acme.id}
    ]
    lease(cast, "globex")
    release(cast, first, "team")
    lease(cast, "team")


def test_platforms_and_shapes(cast):
    linux = {
        "concurrencyLimits": {"maxCpu": 10},
        "shapeLimits": {"largestAcceptableShape": {"cpu": 8, "memoryMb": 8192}},
        "perShapeLimits": [{"shape": {"cpu": 2, "memoryMb": 4096}, "limits": {"maxInstanceCount": 1}}],
    }
    limit("acme", enabledPlatforms=["linux/amd64", "macos/arm64"], perPlatformLimits={"linux/amd64": linux})
    child("team", "acme")
    assert lease(cast, "team", 409, platform="linux/arm64")["code"] == "platform_not_enabled"
    assert (
        lease(cast, "team", 409, cpu=9)["code"] == lease(cast, "team", 409, memoryMb=8193)["code"] == "shape_too_large"
    )
    lease(cast, "team")
    assert lease(cast, "team", 409)["limit"] == f"{ON_LINUX}.perShapeLimits.2x4096.maxInstanceCount"
    lease(cast, "team", cpu=8, memoryMb=8192)
    assert lease(cast, "team", 409, cpu=1)["limit"] == f"{ON_LINUX}.concurrencyLimits.maxCpu"
    lease(cast, "team", platform="macos/arm64", cpu=64)


def test_a_lease_frees_itself_unless_renewed(cast, clock):
    limit_instances("acme", 2)
    kept, dropped = lease(cast), lease(cast)
    assert kept["expiresAt"] == "2031-03-10T12:05:00Z"
    clock.shift(299)
    limit_instances("acme", 1)
    assert renew(cast, kept).json()["expiresAt"] == "2031-03-10T12:09:59Z"
    assert used("acme") == 2
    clock.shift(1)
    assert refusal(renew(cast, dropped)) == (409, "lease_ended")
    lease(cast, status=409)
    clock.shift(3600)
    lease(cast)
    assert used("acme", WALL_SECONDS) == 300 + 599
    release(cast, dropped)
    assert refusal(renew(cast, kept, "globex")) == (404, "not_found")


def test_a_key_counts_once(cast, clock):
    limit("acme", usageLimits={"builds": 1})
    first = lease(cast, kind="build", key="job")
    assert lease(cast, kind="build", key="job") == first
    assert lease(cast, "globex", key="job")["id"] != first["id"]
    assert lease(cast, status=409, cpu=64, key="job")["code"] == "key_reused"
    release(cast, first)
    assert facts(lease(cast, status=409, kind="build")) == ("quota_exceeded", BUILDS, 1, 1, 1)
    again = lease(cast, kind="build", key="job")
    assert (again["id"], again["state"]) == (first["id"], "ended")
    clock.shift(timedelta(days=35))
    assert lease(cast, kind="build", key="job")["id"] != first["id"]


@pytest.mark.parametrize(("name", "most"), [("wallSeconds", 120), ("unitMinutes", 8)])
def test_spent_time_stops_leases_and_renewals(cast, clock, name, most):
    limit("acme", usageLimits={name: most})
    held = lease(cast, cpu=1, memoryMb=8192)
    clock.shift(119)
    assert renew(cast, held).status_code == 200
    clock.shift(1)
    assert facts(renew(cast, held).json())[:4] == ("quota_exceeded", f"usageLimits.{name}", most, most)
    lease(cast, status=409)
    clock.move_to(datetime(2031, 4, 1, tzinfo=UTC))
    lease(cast)


@pytest.mark.parametrize("released", [True, False])
def test_a_months_end_splits_a_lease(cast, clock, released):
    clock.move_to(datetime(2031, 12, 31, 23, 50, tzinfo=UTC))
    held = lease(cast, cpu=3, ttlSeconds=1500)
    clock.shift(599)
    assert used("acme", WALL_SECONDS) == 599
    clock.shift(301)
    if released:
        release(cast, held)
    assert (used("acme", WALL_SECONDS), used("acme", UNIT_MINUTES)) == (300, 15)
    clock.shift(9000)
    days = {
        row["day"].isoformat(): row["used"]
        for row in export_sections(at("acme"))["dailyUse"]
        if row["name"] == WALL_SECONDS
    }
    assert days == {"2031-12-31": 600, "2032-01-01": 300 if released else 900}


def test_running_use_follows_a_move_and_spent_use_stays(cast, clock):
    child("team", "acme")
    lease(cast, child("squad", "team").slug, kind="build")
    clock.shift(60)
    move_bench(at("team"), parent="globex")
    clock.shift(30)

    def books():
        benches = ("acme", "globex", "workbench")
        return [[used(bench, path) for path in (INSTANCES, WALL_SECONDS, BUILDS)] for bench in benches]

    assert books() == [[0, 60, 1], [1, 30, 0], [1, 90, 1]]
    delete_bench(at("squad"))
    clock.shift(30)
    assert books() == [[0, 60, 1], [0, 30, 0], [0, 90, 1]]


def test_meters(cast, clock):
    child("team", "acme")
    assert meter(cast, 60, "team", key="a") == {"used": 60, "max": None}
    entitle("acme", meters={"calls": 100})
    assert meter(cast, 30) == meter(cast, 60, "team", key="a") == {"used": 90, "max": 100}
    assert facts(meter(cast, 11, "team", 409, key="b")) == ("quota_exceeded", "meters.calls", 100, 90, 11)
    assert meter(cast, 10, "team", key="b") == {"used": 100, "max": 100}
    assert meter(cast, 9, "team", 409, key="b")["code"] == "key_reused"
    clock.move_to(datetime(2031, 4, 1, tzinfo=UTC))
    assert meter(cast, 10, "team", key="b") == {"used": 0, "max": 100}
    entitle("acme", meters={"calls": 0})
    meter(cast, 1, status=409)
    meter(cast, -1, status=400)


def test_a_plain_member_sees_no_totals_that_include_other_benches(cast):
    cast.cy.join(cast.root)
    meter(cast, 5, "globex")
    meter(cast, 2)
    assert cast.olga.api.get("tenants/workbench/usage", 200)["used"]["meters.calls"] == 7
    assert cast.cy.api.get("tenants/workbench/usage", 200)["used"] == {}
    assert cast.cy.api.get("tenants/acme/usage", 200)["used"]["meters.calls"] == 2


def test_huge_amounts_do_not_overflow(cast):
    for bench in ("acme", "acme", "globex"):
        meter(cast, 2**63 - 1, bench)
    assert used("workbench", "meters.calls") >= 2**63 - 1


@pytest.fixture
def announced(cast):
    """The thresholds that were queued since it was last called. No worker runs, so nothing is sent."""
    cast.partner.post("webhooks", {"url": "https://hooks.example.com/", "events": ["quota.threshold"]}, 201)

    def take():
        events = [json.loads(delivery.payload)["data"] for delivery in Delivery.objects.all()]
        Delivery.objects.all().delete()
        return sorted((event["limit"], event["percent"], event["used"]) for event in events)

    return take


def test_thresholds_start_again_when_the_limit_changes(cast, announced):
    entitle("acme", meters={"calls": 100})
    meter(cast, 100)
    announced()
    entitle("acme", meters={"calls": 1000})
    meter(cast, 1)
    assert announced() == []
    meter(cast, 899)
    assert announced() == [("meters.calls", 80, 1000), ("meters.calls", 100, 1000)]


def test_thresholds_start_again_under_a_new_plan(cast, announced):
    limit_instances("acme", 1)
    lease(cast)
    announced()
    larger = usage_entry({"concurrencyLimits": {"maxInstanceCount": 2}})
    cast.partner.post("plans", {"name": "larger", "policies": [larger]}, 201)
    cast.partner.post("tenants/acme/plan", {"name": "larger"}, 200)
    lease(cast)
    assert announced() == [(INSTANCES, 80, 2), (INSTANCES, 100, 2)]


def test_a_change_to_another_limit_repeats_no_threshold(cast, announced):
    entitle("acme", meters={"calls": 100})
    meter(cast, 80)
    announced()
    entitle("acme", meters={"other": 5})
    meter(cast, 1)
    assert announced() == []


def test_thresholds_are_announced_once_a_period(cast, clock, announced):
    entitle("acme", meters={"calls": 10})
    limit("acme", usageLimits={"wallSeconds": 100})
    meter(cast, 7)
    meter(cast, 7, status=409)
    assert announced() == []
    for _ in range(3):
        meter(cast, 1)
    assert announced() == [("meters.calls", 80, 8), ("meters.calls", 100, 10)]
    lease(cast)
    clock.shift(100)
    lease(cast, status=409)
    assert announced() == [(WALL_SECONDS, 80, 100), (WALL_SECONDS, 100, 100)]
    clock.shift(timedelta(days=31))
    meter(cast, 8)
    assert announced() == [("meters.calls", 80, 8)]


def test_pruning_changes_no_answer(cast, clock):
    lease(cast, key="old")
    meter(cast, 1, key="old")
    clock.shift(timedelta(days=36))
    recent = lease(cast, key="new", cpu=7)
    meter(cast, 1, key="new")
    clock.shift(600)
    assert prune() > 0
    assert [*Lease.objects.values_list("key", "due"), *MeterKey.objects.values_list("key")] == [("new", None), ("new",)]
    assert not Running.objects.exists()
    assert lease(cast, key="new", cpu=7)["id"] == recent["id"]
    assert (meter(cast, 1, key="new")["used"], used("acme", WALL_SECONDS)) == (1, 300)


def test_the_export_holds_one_benchs_rows(cast):
    limit_instances("acme", 3)
    own, other = lease(cast), lease(cast, "globex")
    text = dumps({name: list(rows) for name, rows in export_sections(cast.ada.access(cast.acme)).items()}).decode()
    assert (own["id"] in text, other["id"] in text, INSTANCES in text) == (True, False, True)


def work_of_a_lease(access):
    """Statements, and what the database did for them: rows read on PostgreSQL, or instructions run on SQLite."""
    steps = []

    def work():
        if connection.vendor == "sqlite":
            connection.connection.set_progress_handler(lambda: steps.append(1), 1)
            return len(steps)
        return rows_read_so_far("usage%")

    before = work()
    with CaptureQueriesContext(connection) as queries:
        release_lease(access, acquire_lease(access, SMALL, key=uuid4().hex).id)
    done = work() - before
    if connection.vendor == "sqlite":
        connection.connection.set_progress_handler(None, 1)
    return len(queries), done


def test_a_lease_costs_the_same_after_a_long_history(cast, clock):
    limit("acme", concurrencyLimits={"maxCpu": 10**6}, usageLimits={"wallSeconds": 10**9})
    access = at("acme")

    def run_and_lapse(count):
        for number in range(count):
            acquire_lease(access, SMALL._replace(memory_mb=number + 1), ttl_seconds=1)
        clock.shift(2)
        # The first settles the lapsed ones.
        return [work_of_a_lease(access) for _ in range(3)][-1]

    (few_statements, little), (statements, much) = run_and_lapse(70), run_and_lapse(300)
    assert statements == few_statements
    assert much <= little * 1.1
