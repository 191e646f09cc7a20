"""Permission checks, as offered to other services."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from tenancy.authz.access import Access
from tenancy.authz.actors import Credential
from tenancy.authz.evaluator import Decision, Reason, RuleSet, decide
from tenancy.authz.gate import look_up_other, standings
from tenancy.errors import Forbidden
from tenancy.models import Membership

MAX_BATCH = 1000

REASONS: dict[Reason, str] = {
    "owner": "An owner may do anything.",
    "grant": "A grant decides.",
    "built_in": "No grant matches, so the role's built-in rules decide.",
    "no_match": "No grant and no built-in rule allows it.",
    "not_a_member": "They are not an active member.",
    "tenant_expired": "The bench has expired, so only reading is allowed.",
    "mfa_required": "They must first set up two-step verification.",
}


class Question(Protocol):
    resource: str
    action: str
    # None asks about the caller.
    user_id: str | None
    explain: bool


def check(access: Access, questions: Sequence[Question]) -> list[Decision]:
    subjects = {question.user_id for question in questions if question.user_id is not None}
    if subjects - {access.actor.user_id}:
        _require_may_ask_about_others(access)
    known = standings(access.tenant_id, subjects) if subjects else {}
    lacking_mfa = {user_id for user_id, (role, _) in known.items() if role is None}
    decisions = []
    for question in questions:
        if question.user_id in lacking_mfa:
            decisions.append(Decision(False, "mfa_required"))
            continue
        role, grants = (
            (access.role, access.grants) if question.user_id is None else known.get(question.user_id, (None, ()))
        )
        decisions.append(_answer(access, role, grants, question.resource, question.action, question.explain))
    return decisions


def check_member(access: Access, member: Membership, action: str, resource: str) -> Decision:
    """The same question about a membership, which may be an agent's."""
    _require_may_ask_about_others(access)
    credential = Credential("user", member.user_id) if member.user_id else Credential("agent", member.id)
    theirs = look_up_other(credential, access.tenant_id)[1]
    if theirs and theirs.principal_id and theirs.lacks_mfa:
        return Decision(False, "mfa_required")
    role, grants = (theirs.role, theirs.grants) if theirs and theirs.principal_id else (None, ())
    return _answer(access, role, grants, resource, action, explain=True)


def _require_may_ask_about_others(access: Access) -> None:
    if not access.is_owner_or_admin:
        raise Forbidden("forbidden", "Only an owner or admin can ask about someone else.")


def _answer(
    access: Access, role: str | None, grants: Iterable[RuleSet], resource: str, action: str, explain: bool
) -> Decision:
    decision = decide(role, grants, resource, action, explain)
    return Decision(False, "tenant_expired") if access.expired and decision.allowed and action != "read" else decision
