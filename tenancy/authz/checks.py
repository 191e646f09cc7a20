"""Permission checks, as offered to other services."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from tenancy.authz.access import Access
from tenancy.authz.credentials import Credential, naming
from tenancy.authz.evaluator import Decision, Filter, Reason, within_budget
from tenancy.authz.gate import ask_about
from tenancy.db.sql import among
from tenancy.errors import Conflict, Forbidden, Invalid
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
    "sso_required": "They must first sign in through their organization.",
    "sensitive": "Reading this takes `manage`, or a grant of `read` that names it.",
    "owner_required": "Only an owner can do this, whatever the grants say.",
    "workbench": "The workbench's own participants, visibility and shares decide.",
}


class Subject(Protocol):
    """Whom a question is about. With neither id, the caller."""

    user_id: str | None
    principal_id: str | None


class Question(Subject, Protocol):
    resource: str
    action: str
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
    about = zip(_subjects(access, questions), questions, strict=True)
    return decide_all([Case(theirs, each.action, each.resource, each.explain) for theirs, each in about])


def check_members(
    access: Access, members: Sequence[Membership], action: str, resource: str, *, explain: bool = False
) -> list[Decision]:
    """One question about each of these memberships."""
    require_may_ask_about_others(access)
    found = _members(access, [naming(member.user_id, member.id) for member in members])
    return decide_all([Case(theirs, action, resource, explain) for theirs in found])


def check_member(access: Access, member: Membership, action: str, resource: str) -> Decision:
    return check_members(access, [member], action, resource, explain=True)[0]


def filter_for(access: Access, subject: Subject, action: str, prefix: str) -> Filter:
    """What a check would answer for every resource that starts with the prefix."""
    [theirs] = _subjects(access, [subject])
    if any(gated.startswith(prefix) or prefix.startswith(gated) for gated in OWN_GATES):
        raise _not_listable("Grants alone do not decide who may use a workbench.")
    if theirs is None or theirs.unmet or theirs.has_expired_for(action):
        return Filter(False, [])
    verdict = theirs.permissions.filter(action, prefix)
    if verdict is None:
        raise _not_listable(f"A grant's pattern matches only some of what starts with “{prefix}”.")
    return verdict


def _not_listable(why: str) -> Conflict:
    return Conflict("not_listable", f"{why} Ask about each one with check/batch.", field="prefix")


def require_may_ask_about_others(access: Access) -> None:
    if not access.is_owner_or_admin:
        raise Forbidden("forbidden", "Only an owner or admin can ask about someone else.")


def _subjects(access: Access, subjects: Sequence[Subject]) -> list[Access | None]:
    """The access of each, or None for someone who is no active member."""
    asked = [(each.user_id, each.principal_id) for each in subjects]
    if asked == [(None, None)]:
        return [access]
    if any(None not in ids for ids in asked):
        raise Invalid("invalid_subject", "Give userId or principalId, not both.", field="principalId")
    user_ids = {id_ for id_, _ in asked if id_ is not None}
    principal_ids = {id_ for _, id_ in asked if id_ is not None}
    if user_ids - {access.actor.user_id} or principal_ids - {access.principal_id}:
        require_may_ask_about_others(access)
    named: dict[tuple[str | None, str | None], Credential] = {(id_, None): naming(id_) for id_ in user_ids}
    if principal_ids:
        # A person is asked about by their account, on which second factors and workbenches depend.
        rows = Membership.objects.filter(id__in=among(principal_ids)).values_list("id", "user_id", "tenant_id")
        named |= {(None, id_): naming(user_id, id_) for id_, user_id, bench in rows if bench == access.tenant_id}
    found = {(None, None): access, **dict(zip(named, _members(access, list(named.values())), strict=True))}
    if access.actor.credential.reach:
        # Asked about by name, the caller would have powers that this sign-in lacks, such as an operator's.
        found[access.actor.user_id, None] = found[None, access.principal_id] = access
    return [found.get(ids) for ids in asked]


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
