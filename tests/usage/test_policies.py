"""The policy list, through REST and the commands."""

import json

import pytest
from django.core.management import CommandError
from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic.alias_generators import to_camel

from accesspolicy.protos.usage_policy_pb2 import UsagePolicy
from accesspolicy.usage.document import Document, PolicyList
from accesspolicy.usage.schema import ENTITLEMENTS, PLATFORMS, USAGE_POLICY
from tenancy.errors import Invalid
from tenancy.rest.inputs import validated
from tests.support.api import refusal
from tests.support.usage import expiry_entry, limit, usage_entry

PATH = "tenants/acme/policies"
EMPTY = {"policies": [{"policy": USAGE_POLICY, "value": "{}"}], "revision": "1"}
UNKNOWN = {"policy": "example.v1.Retention", "value": '{ "days":  30 }'}
FIVE = usage_entry({"concurrency_limits": {"max_cpu": "16", "max_instance_count": "5"}})


def test_a_save_overwrites_the_list_and_advances_the_revision(cast):
    assert cast.cy.api.get(PATH, 200) == EMPTY
    given = usage_entry({"concurrencyLimits": {"max_instance_count": 5, "maxCpu": "16", "maxMemoryMb": None}})
    cast.partner.put(PATH, {"policies": [UNKNOWN, given], "revision": "1"}, 200)
    assert cast.cy.api.get(PATH, 200) == {"policies": [UNKNOWN, FIVE], "revision": "2"}
    assert refusal(cast.partner.put(PATH, {"policies": [], "revision": 1})) == (409, "stale_revision")
    assert cast.partner.put(PATH, {"policies": [], "revision": 0}, 200) == EMPTY | {"revision": "3"}


def test_the_last_expiration_wins(cast):
    def saved(*entries):
        return cast.partner.put(PATH, {"policies": [FIVE, *entries]}, 200)["policies"][1:]

    first, second = expiry_entry("2090-01-01T00:00:00Z"), expiry_entry("2091-01-01T02:00:00.500+02:00")
    assert saved(first, UNKNOWN, second) == [UNKNOWN, expiry_entry("2091-01-01T00:00:00.500Z")]
    assert saved(first, {"expiration_policy": {}}) == []
    assert cast.partner.get("tenants/acme/usage", 200)["expiresAt"] is None


VALUE = "policies[0].value"


@pytest.mark.parametrize(
    ("entries", "field"),
    [
        ([usage_entry({"concurrencyLimits": {"maxCpus": 1}})], f"{VALUE}.concurrencyLimits.maxCpus"),
        ([usage_entry({"concurrencyLimits": {"maxCpu": -1}})], f"{VALUE}.concurrencyLimits.maxCpu"),
        ([usage_entry({"usage_limits": {"wall_seconds": 1.5}})], f"{VALUE}.usage_limits.wall_seconds"),
        ([usage_entry({"usageLimits": {"builds": 2**31}})], f"{VALUE}.usageLimits.builds"),
        ([usage_entry({"usageLimits": {"builds": True}})], f"{VALUE}.usageLimits.builds"),
        ([usage_entry({"usageLimits": {"wallSeconds": 1, "wall_seconds": 2}})], f"{VALUE}.usageLimits.wall_seconds"),
        ([usage_entry({"enabledPlatforms": ["linux/amd64", "plan9"]})], f"{VALUE}.enabledPlatforms[1]"),
        ([usage_entry({"perPlatformLimits": {"plan9": {}}})], f"{VALUE}.perPlatformLimits.plan9"),
        ([usage_entry([])], VALUE),
        ([{"policy": USAGE_POLICY}], VALUE),
        ([{"policy": ENTITLEMENTS, "value": '{"seats": -1}'}], f"{VALUE}.seats"),
        ([FIVE, FIVE], "policies[1]"),
        ([{}], "policies[0].policy"),
        ([expiry_entry("tomorrow")], "policies[0].expirationPolicy.expiresAt"),
        ([UNKNOWN] * 64, "policies"),
        (None, "policies"),
    ],
)
def test_a_bad_policy_is_refused_with_its_path(cast, entries, field):
    problem = cast.partner.put(PATH, {"policies": entries}, 400)
    assert (problem["field"], problem["detail"][: len(field)]) == (field, field)
    assert cast.partner.get(PATH, 200) == EMPTY


def test_a_merge_patch_changes_one_setting(cast):
    cast.partner.put(PATH, {"policies": [FIVE, UNKNOWN, expiry_entry("2090-01-01T00:00:00Z")]}, 200)
    patched = cast.partner.patch(f"{PATH}/usage", {"concurrency_limits": {"max_cpu": 32}}, 200)
    raised = usage_entry({"concurrency_limits": {"max_cpu": "32", "max_instance_count": "5"}})
    assert patched == {"policies": [raised, UNKNOWN, expiry_entry("2090-01-01T00:00:00Z")], "revision": "3"}
    removed = cast.partner.patch(f"{PATH}/usage", {"concurrencyLimits": {"maxCpu": None}}, 200)
    assert removed["policies"][0] == usage_entry({"concurrency_limits": {"max_instance_count": "5"}})
    assert cast.partner.patch(f"{PATH}/usage", {"concurrencyLimit": None}, 400)["field"] == "concurrencyLimit"
    assert refusal(cast.partner.patch(f"{PATH}/usage?revision=2", {})) == (409, "stale_revision")
    cast.partner.patch(f"{PATH}/entitlements", {"child_tenants": 0, "meters": {"api_calls": 5, "b": 1}}, 200)
    entitled = cast.partner.patch(f"{PATH}/entitlements", {"meters": {"b": None}}, 200)
    assert entitled["policies"][-1] == {"policy": ENTITLEMENTS, "value": '{"childTenants":0,"meters":{"api_calls":5}}'}


@pytest.mark.parametrize("limits", [[], None])
def test_per_shape_limits_inside_shape_limits_are_refused_with_their_place(cast, limits):
    patch = {"perPlatformLimits": {"linux/amd64": {"shapeLimits": {"perShapeLimits": limits}}}}
    assert "perPlatformLimits[platform].perShapeLimits" in cast.partner.patch(f"{PATH}/usage", patch, 400)["detail"]


def test_an_entry_keeps_its_id_through_a_change_of_its_value(cast, command):
    entries = [FIVE | {"id": "usage"}, UNKNOWN, expiry_entry("2090-01-01T00:00:00Z") | {"id": "trial"}]
    assert cast.partner.put(PATH, {"policies": entries}, 200)["policies"] == entries
    limit("acme", concurrencyLimits={"maxCpu": 32})
    command("policy", "expire", "acme", "--days", "3")
    assert [entry.get("id") for entry in cast.partner.get(PATH, 200)["policies"]] == ["usage", None, "trial"]


def test_history_and_rollback(cast):
    cast.olga.api.put(PATH, {"policies": [FIVE]}, 200)
    limit("acme", concurrencyLimits={"maxCpu": 32})
    assert cast.partner.post(f"{PATH}/rollback", {"toRevision": 2}, 200) == {"policies": [FIVE], "revision": "4"}
    assert refusal(cast.partner.post(f"{PATH}/rollback", {"toRevision": 9})) == (400, "unknown_revision")
    history = cast.ada.api.rows(f"{PATH}/history")
    assert [(row["revision"], row["by"]) for row in history] == [
        ("4", "Backend"),
        ("3", "Command line"),
        ("2", cast.olga.email),
    ]
    assert history[1]["changes"] == [{"setting": "concurrencyLimits.maxCpu", "before": 16, "after": 32}]
    assert cast.cy.api.rows(f"{PATH}/history")[-1]["by"] == "An operator"
    event = cast.ada.api.rows("tenants/acme/audit-events")[0]
    assert (event["action"], event["after"]) == ("policy.updated", {"revision": 4, "concurrencyLimits.maxCpu": 16})


def test_the_policy_command(cast, command):
    command("policy", "set", "acme", "--max-cpu", "16", "--max-instances", "5")
    assert command("policy", "show", "acme", "--json") == {"policies": [FIVE], "revision": "2"}
    command("policy", "set", "acme", "--on", "macos/arm64", "--largest-cpu", "4", "--seats", "0", "--meter", "a_b=7")
    command("policy", "set", "acme", "--max-cpu", "")
    assert command("policy", "expire", "acme", "--at", "2090-01-01T02:00+02:00").split() == [
        *("revision", "5", "concurrencyLimits.maxInstanceCount", "5"),
        *("perPlatformLimits.macos/arm64.shapeLimits.largestAcceptableShape.cpu", "4"),
        *("seats", "0", "meters.a_b", "7", "expiresAt", "2090-01-01T00:00:00Z"),
    ]
    assert "concurrencyLimits.maxCpu: 16 → not set" in command("policy", "history", "acme")
    assert command("policy", "rollback", "acme", "2", "--json") == {"policies": [FIVE], "revision": "6"}
    with pytest.raises(CommandError, match="leave it empty"):
        command("policy", "set", "acme", "--max-cpu", "0")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_applying_a_file(cast, command, tmp_path, encoding):
    file, note = tmp_path / "policies.json", {"policy": "example.v1.Note", "value": '"Zoë, Kraków"'}
    text = json.dumps({"policies": [FIVE, note], "revision": "1"}, indent=2, ensure_ascii=False)
    file.write_text(text, encoding, newline="\r\n")
    assert command("policy", "apply", "acme", str(file), "--json") == {"policies": [FIVE, note], "revision": "2"}
    with pytest.raises(CommandError, match="at revision 2, not 1"):
        command("policy", "apply", "acme", str(file))
    assert command("policy", "apply", "acme", str(file), "--force", "--json")["revision"] == "3"


def messages(required=(), **fields):
    """Each key is absent, null or set, in either spelling."""

    def pair(name, values):
        spelt = st.sampled_from([name, to_camel(name)])
        return st.tuples(spelt, values) if name in required else st.none() | st.tuples(spelt, values | st.none())

    return st.tuples(*(pair(*field) for field in fields.items())).map(lambda pairs: dict(filter(None, pairs)))


def usage_policies(int32, int64, positive):
    concurrency = messages(max_cpu=int64, max_memory_mb=int64, max_instance_count=int64)
    exact = messages(["cpu", "memory_mb"], cpu=positive, memory_mb=positive)
    per_platform = messages(
        concurrency_limits=concurrency,
        shape_limits=messages(largest_acceptable_shape=messages(cpu=int64, memory_mb=int64)),
        per_shape_limits=st.lists(messages(["shape"], shape=exact, limits=concurrency), max_size=1),
    )
    platforms = st.sampled_from(PLATFORMS)
    return messages(
        concurrency_limits=concurrency,
        usage_limits=messages(unit_minutes=int32, builds=int32, wall_seconds=int64),
        enabled_platforms=st.lists(platforms, max_size=4),
        per_platform_limits=st.dictionaries(platforms, per_platform),
    )


def numbers(least, bits):
    whole = st.integers(least, 2**bits - 1) | st.just(2**bits - 1)
    return whole | whole.map(str) | st.integers(least, 10**6).map(float)


def stored(value):
    return Document.parse(validated(PolicyList, {"policies": [usage_entry(value)]}).policies).value_of(USAGE_POLICY)


@settings(max_examples=150)
@given(usage_policies(numbers(0, 31), numbers(0, 63), numbers(1, 63)))
def test_stored_values_are_what_protobuf_would_write(value):
    message = json_format.ParseDict(value, UsagePolicy())
    assert json.loads(stored(value)) == json_format.MessageToDict(message, preserving_proto_field_name=True)
    assert json_format.Parse(stored(value), UsagePolicy()) == message


@pytest.mark.parametrize("number", [1.5, "1.5", True, "", " 1", "one", "NaN", 2**63, str(2**63), 1e19, [1], {}])
def test_numbers_that_protobuf_refuses_are_refused(number):
    value = {"usageLimits": {"wallSeconds": number}}
    with pytest.raises(json_format.ParseError):
        json_format.ParseDict(value, UsagePolicy())
    with pytest.raises(Invalid):
        stored(value)
