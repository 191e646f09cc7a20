"""OpenID's Authorization API 1.0 (AuthZEN), as a translation onto ordinary checks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired

from django.http import HttpRequest, HttpResponse
from django.utils.encoding import escape_uri_path
from django.views.decorators.http import require_safe
from pydantic import ConfigDict, Field
from rest_framework.exceptions import UnsupportedMediaType
from typing_extensions import TypedDict

from tenancy.authz import checks
from tenancy.authz.access import Access
from tenancy.db.sql import among
from tenancy.errors import Invalid
from tenancy.models import User
from tenancy.models.grant import MAX_PATTERN_LENGTH
from tenancy.rest.inputs import Body, validated
from tenancy.rest.views import Shortcut, TenantView, endpoint
from tenancy.text.json import json_response
from tenancy.text.links import absolute

Text = Annotated[str, Field(min_length=1, max_length=MAX_PATTERN_LENGTH)]
_OWN_ID = re.compile(r"usr_[0-9a-f]{24}")
# The decision at which each semantic stops.
_STOPS_AT = {"execute_all": None, "deny_on_first_deny": False, "permit_on_first_permit": True}


class AuthzenBody(Body):
    model_config = ConfigDict(alias_generator=None, extra="ignore")


class Entity(AuthzenBody):
    type: Text
    id: Text


class NamedAction(AuthzenBody):
    name: Text


class PartialEntity(AuthzenBody):
    type: Text | None = None
    id: Text | None = None


class PartialAction(AuthzenBody):
    name: Text | None = None


class Evaluation(AuthzenBody):
    subject: Entity
    action: NamedAction
    resource: Entity


class PartialEvaluation(AuthzenBody):
    subject: PartialEntity | None = None
    action: PartialAction | None = None
    resource: PartialEntity | None = None


class EvaluationOptions(AuthzenBody):
    evaluations_semantic: Literal["execute_all", "deny_on_first_deny", "permit_on_first_permit"] = "execute_all"


class Evaluations(PartialEvaluation):
    evaluations: Annotated[list[PartialEvaluation], Field(max_length=checks.MAX_BATCH)] = []
    options: EvaluationOptions = Field(default_factory=EvaluationOptions)


class EvaluationData(TypedDict):
    decision: bool
    context: NotRequired[dict[str, Any]]


class EvaluationsData(TypedDict, total=False):
    evaluations: list[EvaluationData]
    # In place of `evaluations`, if the request had none.
    decision: bool


@dataclass(slots=True)
class _Question:
    action: str
    resource: str
    user_id: str | None = None
    principal_id: str | None = None
    explain: bool = False


def _question(evaluation: Evaluation) -> _Question:
    subject, resource = evaluation.subject, f"{evaluation.resource.type}:{evaluation.resource.id}"
    if len(resource) > MAX_PATTERN_LENGTH:
        raise Invalid("invalid", f"resource: type:id has at most {MAX_PATTERN_LENGTH} characters.", field="resource")
    if subject.type == "user":
        return _Question(evaluation.action.name, resource, user_id=subject.id)
    # A subject of any other type is nobody, and so is denied.
    return _Question(evaluation.action.name, resource, principal_id=subject.id if subject.type == "principal" else "")


def _decide(access: Access, questions: Sequence[_Question]) -> list[bool]:
    # What looks like one of our ids is taken as one, so that no external id can stand in for another account.
    external = {each.user_id for each in questions if each.user_id and not _OWN_ID.fullmatch(each.user_id)}
    if external:
        ours = dict(User.objects.filter(external_id__in=among(external)).values_list("external_id", "id"))
        for each in questions:
            each.user_id = ours.get(each.user_id, each.user_id)
    return [decision.allowed for decision in checks.check(access, questions)]


def _completed(item: PartialEvaluation, defaults: PartialEvaluation) -> _Question:
    parts = {name: getattr(item, name) or getattr(defaults, name) for name in PartialEvaluation.model_fields}
    given = {name: part.model_dump(exclude_none=True) for name, part in parts.items() if part}
    return _question(validated(Evaluation, given))


class AuthzenView(TenantView):
    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, UnsupportedMediaType):
            # The standard has no 415.
            exc = Invalid("unsupported_media_type", "Send JSON, with `Content-Type: application/json`.")
        return super().handle_exception(exc)


class AccessEvaluation(AuthzenView):
    shortcuts = {"POST": Shortcut.ON_LOOP}

    @endpoint()
    def post(self, body: Evaluation) -> EvaluationData:
        """Ask one AuthZEN question.

        A subject's type is `user`, with an account's id or `externalId`, or `principal`. Unknown fields are ignored.
        """
        return {"decision": _decide(self.access, [_question(body)])[0]}


class AccessEvaluations(AuthzenView):
    @endpoint()
    def post(self, body: Evaluations) -> EvaluationsData:
        """Ask up to 1,000 AuthZEN questions.

        Each takes what it lacks from the top level. One that is still incomplete is denied, with an error in `context`.
        """
        if not body.evaluations:
            return {"decision": _decide(self.access, [_completed(body, body)])[0]}
        answers: list[EvaluationData] = [{"decision": False} for _ in body.evaluations]
        questions = {}
        for place, item in enumerate(body.evaluations):
            try:
                questions[place] = _completed(item, body)
            except Invalid as fault:
                answers[place]["context"] = {"error": {"status": fault.status, "message": fault.detail}}
        for place, allowed in zip(questions, _decide(self.access, list(questions.values())), strict=True):
            answers[place]["decision"] = allowed
        stop = _STOPS_AT[body.options.evaluations_semantic]
        last = next((place for place, answer in enumerate(answers) if answer["decision"] is stop), len(answers))
        return {"evaluations": answers[: last + 1]}


@require_safe
def configuration(request: HttpRequest, name: str) -> HttpResponse:
    """Reads nothing, so that it cannot tell which benches exist."""
    point = absolute(f"/api/tenants/{escape_uri_path(name)}")
    return json_response(
        {
            "policy_decision_point": point,
            "access_evaluation_endpoint": f"{point}/access/v1/evaluation",
            "access_evaluations_endpoint": f"{point}/access/v1/evaluations",
        }
    )
