from typing import Any

from pydantic import ConfigDict
from typing_extensions import TypedDict

from accesspolicy.usage.actions import policies
from accesspolicy.usage.document import Document, PolicyList
from accesspolicy.usage.presenters import PoliciesData, RevisionData, policies_data, revision_data
from accesspolicy.usage.protojson import Count
from tenancy.rest.formats import JSONParser
from tenancy.rest.inputs import Body, Query
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint


class MergePatchParser(JSONParser):
    media_type = "application/merge-patch+json"


class MergePatch(Body):
    """Keys are those of the policy, and null removes one."""

    model_config = ConfigDict(extra="allow")

    def keys_given(self) -> dict[str, Any]:
        return self.model_extra or {}


class Condition(Query):
    revision: Count = 0


class Rollback(Body):
    to_revision: Count
    revision: Count = 0


class Nothing(Body):
    pass


class SuspensionData(TypedDict):
    suspended: bool


class Policies(TenantView):
    admits_tenant_tokens = True

    @endpoint()
    def get(self) -> PoliciesData:
        """Read a bench's policy list."""
        return policies_data(policies.policies_of(self.access))

    @endpoint()
    def put(self, body: PolicyList) -> PoliciesData:
        """Replace the policy list.

        With `revision`, only if that is still the present one; otherwise 409 `stale_revision`.
        """
        document = Document.parse(body.policies)
        return policies_data(policies.replace_policies(self.access, document, revision=body.revision))


class UsagePolicy(TenantView):
    parser_classes = (JSONParser, MergePatchParser)

    @endpoint()
    def patch(self, body: MergePatch, query: Condition) -> PoliciesData:
        """Change some settings of the usage policy with a JSON merge patch, and keep the rest."""
        return policies_data(policies.patch_policies(self.access, usage=body.keys_given(), revision=query.revision))


class Entitlements(TenantView):
    parser_classes = (JSONParser, MergePatchParser)

    @endpoint()
    def patch(self, body: MergePatch, query: Condition) -> PoliciesData:
        """Change some entitlements with a JSON merge patch, and keep the rest."""
        patch = body.keys_given()
        return policies_data(policies.patch_policies(self.access, entitlements=patch, revision=query.revision))


class PolicyHistory(TenantView):
    admits_tenant_tokens = True

    @endpoint()
    def get(self, query: PageQuery) -> Page[RevisionData]:
        """List the revisions, newest first."""
        revisions = policies.history_of(self.access)
        return page(revisions, query, lambda revision: revision_data(self.access, revision), newest_first=True)


class PolicyRollback(TenantView):
    @endpoint()
    def post(self, body: Rollback) -> PoliciesData:
        """Save an earlier list as a new revision."""
        return policies_data(policies.roll_back(self.access, body.to_revision, revision=body.revision))


class Suspension(TenantView):
    @endpoint()
    def post(self, body: Nothing) -> SuspensionData:
        """Stop leases and metered use in a bench and its subtree."""
        policies.set_suspended(self.access, True)
        return {"suspended": True}


class Resumption(TenantView):
    @endpoint()
    def post(self, body: Nothing) -> SuspensionData:
        """End a bench's own suspension."""
        policies.set_suspended(self.access, False)
        return {"suspended": False}
