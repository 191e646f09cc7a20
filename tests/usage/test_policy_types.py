"""A misspelt type of policy would limit nothing, so it is refused."""

import json

import pytest
from django.core.management import CommandError

from accesspolicy.usage.actions.policies import replace_policies
from accesspolicy.usage.document import Document
from accesspolicy.usage.models import Plan
from accesspolicy.usage.schema import ENTITLEMENTS, USAGE_POLICY
from tests.support.usage import at, usage_entry

PATH = "tenants/acme/policies"
MISSPELT = {"policy": "workbench.v1.Entitlement", "value": '{"seats": 1}'}


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("workbench.v1.Entitlement", ENTITLEMENTS),
        ("workbench.v2.Quotas", ENTITLEMENTS),
        ("Workbench.Limits", ENTITLEMENTS),
        ("workbnch.v1.Entitlements", ENTITLEMENTS),
        ("wrokbench.v1.Entitlements", ENTITLEMENTS),
        (f" {ENTITLEMENTS}\n", ENTITLEMENTS),
        (USAGE_POLICY.lower(), USAGE_POLICY),
        (f"{USAGE_POLICY}s", USAGE_POLICY),
        (USAGE_POLICY.replace("v1beta.", "v1beta/"), USAGE_POLICY),
        (f"type.googleapis.com/{USAGE_POLICY}", USAGE_POLICY),
    ],
)
def test_a_misspelt_type_is_refused_with_the_right_one(cast, given, meant):
    problem = cast.partner.put(PATH, {"policies": [{"policy": given, "value": "{}"}]}, 400)
    assert (problem["field"], problem["detail"].split()[-1]) == ("policies[0].policy", f"{meant}.")


@pytest.mark.parametrize("other", ["namespace.cloud.storage.v1beta.UsagePolicy", "acme.v1.Entitlements"])
def test_another_products_type_is_kept(cast, other):
    entry = {"policy": other, "value": "{}"}
    assert entry in cast.partner.put(PATH, {"policies": [entry]}, 200)["policies"]


def test_a_plan_cannot_have_a_misspelt_type(cast):
    assert cast.partner.post("plans", {"name": "team", "policies": [MISSPELT]}, 400)["field"] == "policies[0].policy"


def test_a_file_cannot_have_a_misspelt_type(cast, command, tmp_path):
    file = tmp_path / "policies.json"
    file.write_text(json.dumps({"policies": [MISSPELT]}))
    with pytest.raises(CommandError, match=ENTITLEMENTS):
        command("policy", "apply", "acme", str(file))


@pytest.fixture
def stored(cast):
    """As version 0.1.0 could save it."""
    entries = [usage_entry({}), MISSPELT]
    replace_policies(at("acme"), Document(entries))
    Plan.objects.create(name="old", entries=entries)


@pytest.mark.usefixtures("stored")
class TestAStoredOne:
    def test_is_kept_when_a_limit_changes(self, cast):
        assert MISSPELT in cast.partner.patch(f"{PATH}/entitlements", {"seats": 9}, 200)["policies"]

    @pytest.mark.parametrize("page", ["/t/acme/usage/limits/", "/admin/plans/old/edit/"])
    def test_is_pointed_out(self, cast, page):
        assert "A policy here limits nothing" in cast.olga.browser.get(page).text

    def test_is_not_rolled_back_to(self, cast):
        assert cast.partner.post(f"{PATH}/rollback", {"toRevision": 2}, 400)["field"] == "toRevision"

    def test_is_not_applied_as_a_plan(self, cast):
        assert ENTITLEMENTS in cast.partner.post("tenants/globex/plan", {"name": "old"}, 400)["detail"]

    def test_is_not_rolled_back_to_from_the_page(self, cast):
        assert "would limit nothing" in cast.olga.browser.post("/t/acme/usage/history/2/", {"revision": 2}).text
