"""Permission checks, as offered to other services."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from tenancy.authz.access import Access
from tenancy.authz.credentials import Credential, naming
from tenancy.authz.evaluator import Decision, Reason, within_budget
from tenancy.authz.gate import ask_about
from tenancy.errors import Forbidden
from tenancy.models import Membership

MAX_BATCH = 1000
BATCH_CPU_SECONDS = 0.12

REASONS: dict[Reason, str] = {
    "owner": "An owner may do anything.",
    "grant": "A grant decides.",
    "built_in": "No grant matches, so the role's built-in rules decide.",
    "no_match": "No grant and no built-in rule allows it.",
    "not_a_member": "They are not an active member.",
    "tenant_expired": "The bench has expired, so only reading is allowed.",
    "mfa_required": "They must first set up two-step verification.",
    "sensitive": "Reading this takes `manage`, or a grant of `read` that names it.",
    "owner_required": "Only an owner can do this, whatever the grants say.",
    "workbench": "The workbench's own participants, visibility and shares decide.",
}


class Question(Protocol):
    resource: str
    action: str
    # None asks about the caller.
    user_id: str | None
    explain: bool


class Case(NamedTuple):
    """A question, with the access of whomever it is about."""

    access: Access | None
    action: str
    resource: str
    explain: bool


# Resources that have a gate of their own, by prefix. Each is handed its cases with what the grants say of them.
OWN_GATES: dict[str, Callable[[Sequence[Case], Sequence[Decision]], Sequence[Decision]]] = {}


def check(access: Access, questions: Sequence[Question]) -> list[Decision]:
    user_ids = list({question.user_id for question in questions if question.user_id is not None})
    if any(user_id != access.actor.user_id for user_id in user_ids):
        _require_may_ask_about_others(access)
    subjects: dict[str | None, Access | None] = {None: access}
    subjects.update(zip(user_ids, _members(access, list(map(naming, user_ids))), strict=True))
    return decide_all([Case(subjects[each.user_id], each.action, each.resource, each.explain) for each in questions])


def check_member(access: Access, member: Membership, action: str, resource: str) -> Decision:
    """The same question about a membership, which may be an agent's."""
    _require_may_ask_about_others(access)
    [theirs] = _members(access, [naming(member.user_id, member.id)])
    return decide_all([Case(theirs, action, resource, explain=True)])[0]


def _require_may_ask_about_others(access: Access) -> None:
    if not access.is_owner_or_admin:
        raise Forbidden("forbidden", "Only an owner or admin can ask about someone else.")


def _members(access: Access, credentials: list[Credential]) -> list[Access | None]:
    """An operator who is no member counts as an outsider, or any owner could find out who the operators are."""
    found = ask_about([(credential, access.tenant_id) for credential in credentials])
    return [theirs if theirs and theirs.principal_id else None for theirs in found]


def decide_all(cases: Sequence[Case]) -> list[Decision]:
    decisions = [
        access.decide(action, resource, explain) if access else Decision(False, "not_a_member")
        for access, action, resource, explain in within_budget(cases, BATCH_CPU_SECONDS, "Send fewer checks at once.")
    ]
    for prefix, gate in OWN_GATES.items():
        if places := [place for place, case in enumerate(cases) if case.resource.startswith(prefix)]:
            verdicts = gate([cases[place] for place in places], [decisions[place] for place in places])
            for place, verdict in zip(places, verdicts, strict=True):
                decisions[place] = verdict
    return decisions
