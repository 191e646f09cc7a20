"""The directory as the API, the command and the export show it."""

from datetime import datetime
from typing import Literal

from typing_extensions import TypedDict

from accesspolicy.scim.models import Problem, ScimCall, ScimToken, ScimUser
from accesspolicy.scim.tokens import base_url
from tenancy.models import Status

State = Literal["member", "waiting", "inactive"]


class ScimTokenData(TypedDict):
    id: str
    name: str
    hint: str
    baseUrl: str
    # The account with whose ownership it ends.
    createdBy: str | None
    createdAt: datetime


class NewScimTokenData(ScimTokenData):
    token: str


class ScimUserData(TypedDict):
    id: str
    userName: str
    name: str
    email: str | None
    principalId: str | None
    state: State
    problem: str | None
    detail: str | None
    createdAt: datetime


class ScimRequestData(TypedDict):
    method: str
    path: str
    status: int
    error: str | None
    createdAt: datetime


def token_data(token: ScimToken) -> ScimTokenData:
    return {
        "id": token.id,
        "name": token.name,
        "hint": token.hint,
        "baseUrl": base_url(),
        "createdBy": token.maker.user_id if token.maker else None,
        "createdAt": token.created_at,
    }


def new_token_data(token: ScimToken, secret: str) -> NewScimTokenData:
    return {**token_data(token), "token": secret}


def user_data(user: ScimUser) -> ScimUserData:
    status, problem = user.member.status if user.member else None, user.problem
    state: State = "member" if status == Status.ACTIVE else "waiting" if user.active else "inactive"
    if state == "waiting" and status:
        # It may have happened since the provider's last word.
        problem = problem or (Problem.MEMBER_SUSPENDED if status == Status.SUSPENDED else Problem.MEMBER_REMOVED)
    elif state == "member" and problem in (Problem.MEMBER_SUSPENDED, Problem.MEMBER_REMOVED):
        problem = ""
    return {
        "id": user.id,
        "userName": user.resource["userName"],
        "name": user.name,
        "email": user.address or None,
        "principalId": user.member_id,
        "state": state,
        "problem": str(problem) or None,
        "detail": str(Problem(problem).label) if problem else None,
        "createdAt": user.created_at,
    }


def request_data(call: ScimCall) -> ScimRequestData:
    return {
        "method": call.method,
        "path": call.path,
        "status": call.status,
        "error": call.error or None,
        "createdAt": call.created_at,
    }
