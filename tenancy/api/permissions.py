from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from tenancy.actions import grants
from tenancy.authz import checks
from tenancy.authz.access import Access
from tenancy.models.grant import MAX_PATTERN_LENGTH
from tenancy.presenters import DecisionData, GrantData, explanations, grant_data
from tenancy.rest.inputs import Body, Time
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import Shortcut, TenantView, endpoint

Name = Annotated[str, Field(min_length=1, max_length=MAX_PATTERN_LENGTH)]
RoleName = Literal["owner", "admin", "member"]


class NewGrant(Body):
    resource: Name
    action: Name
    effect: Literal["allow", "deny"]
    role: RoleName | None = None
    principal_id: str | None = None
    group_id: str | None = None
    expires_at: Time | None = None


class GrantQuery(PageQuery):
    exact = ("groupId",)

    group_id: str | None = None


class Question(Body):
    resource: Name
    action: Name
    user_id: str | None = None
    principal_id: str | None = None
    explain: bool = False


class Questions(Body):
    checks: Annotated[list[Question], Field(max_length=checks.MAX_BATCH)]


class Answers(TypedDict):
    results: list[DecisionData]


def _answers(access: Access, questions: list[Question]) -> list[DecisionData]:
    decided = list(zip(questions, checks.check(access, questions), strict=True))
    explained = iter(explanations(access, [decision for question, decision in decided if question.explain]))
    return [next(explained) if question.explain else {"allowed": decision.allowed} for question, decision in decided]


class Check(TenantView):
    shortcuts = {"POST": Shortcut.ON_LOOP}

    @endpoint()
    def post(self, body: Question) -> DecisionData:
        """Ask whether the caller, or `userId` or `principalId`, may do something."""
        return _answers(self.access, [body])[0]


class CheckBatch(TenantView):
    @endpoint()
    def post(self, body: Questions) -> Answers:
        """Ask up to 1,000 questions, answered in order."""
        return {"results": _answers(self.access, body.checks)}


class Grants(TenantView):
    @endpoint()
    def get(self, query: GrantQuery) -> Page[GrantData]:
        """List the bench's grants, or those of one group, which may be inherited."""
        return page(grants.grants_of(self.access, query.group_id), query, grant_data)

    @endpoint(status=201)
    def post(self, body: NewGrant) -> GrantData:
        """Allow or deny something, for one role, one group or one member."""
        return grant_data(grants.create_grant(self.access, **dict(body)))


class OneGrant(TenantView):
    @endpoint()
    def delete(self, grant_id: str) -> None:
        """Delete a grant."""
        grants.delete_grant(self.access, grant_id)
