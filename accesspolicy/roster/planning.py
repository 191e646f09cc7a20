"""Decides what an import does with each row, and changes nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from accesspolicy.joining.exclusions import excluded_among
from accesspolicy.joining.invites import InviteJudge, InviteState, invite_ids_to
from accesspolicy.joining.inviting import require_mail_allowance
from accesspolicy.models import Invite
from accesspolicy.roster.group_cells import GroupCells
from accesspolicy.roster.reading.cells import is_guest_login
from accesspolicy.roster.reading.people import Entry, People
from accesspolicy.usage.quotas import foresee_seats
from tenancy.actions.group_members import require_may_offer
from tenancy.actions.groups import groups_in
from tenancy.authz.access import Access
from tenancy.db.sql import among
from tenancy.errors import Invalid, Refusal
from tenancy.models import Membership, Role, Status, User
from tenancy.text.addresses import normal_address
from tenancy.text.cleaning import clean_choice, clean_person_name
from tenancy.text.downloads import batches

BATCH = 2000
_ROLES = Role.values

_REMOVED = "Was removed from this bench. To bring them back, invite them on their own."
_STANDING: dict[str, str] = {
    Status.ACTIVE: "Already a member.",
    Status.SUSPENDED: "Already a member, and suspended.",
    Status.REMOVED: _REMOVED,
}


class Outcome(StrEnum):
    INVITE = "invite"
    ADD = "add"
    SKIP = "skip"
    ERROR = "error"


@dataclass(frozen=True)
class Options:
    # Accounts and memberships instead of invites.
    accounts: bool = False
    send: bool = False
    # A pending invite is no reason to skip someone: their link may have been lost.
    include_invited: bool = False


@dataclass(slots=True)
class RowResult:
    line: int
    email: str
    name: str
    role: str
    outcome: Outcome
    message: str = ""
    # An invite's link, which is known only to the run that makes it.
    url: str | None = None
    # Names by id.
    groups: dict[str, str] = field(default_factory=dict)

    @property
    def is_new(self) -> bool:
        return self.outcome in (Outcome.INVITE, Outcome.ADD)

    def set_aside(self, outcome: Outcome, message: str) -> None:
        self.outcome, self.message = outcome, message


@dataclass
class Report:
    rows: list[RowResult]
    notes: list[str]
    applied: bool = False

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(row.outcome for row in self.rows)
        return {outcome.value: counts[outcome] for outcome in Outcome}


def require_may_import(access: Access, options: Options) -> None:
    # The result tells which addresses are members, which takes leave to manage them.
    access.require_change("members")
    access.require_see("members")
    access.require_change("invites")
    access.require_see("invites")
    if options.accounts:
        access.actor.require_operator()


def plan_import(access: Access, people: People, options: Options) -> Report:
    require_may_import(access, options)
    outcome = Outcome.ADD if options.accounts else Outcome.INVITE
    rows = [_checked(entry, outcome) for entry in people.entries]
    notes = [*people.notes, *_read_groups(access, people.entries, rows)]
    _set_aside_repeats(rows)
    for batch in new_rows(rows):
        settle(access, batch, options)
    if options.accounts:
        _require_seats_for_all(access, rows)
    elif options.send:
        require_mail_allowance(access, sum(row.is_new for row in rows))
    return Report(rows, notes)


def _read_groups(access: Access, entries: Sequence[Entry], rows: Sequence[RowResult]) -> list[str]:
    """Gives each row its groups, and returns any notes on the column."""
    grouped = [(entry.groups, row) for entry, row in zip(entries, rows, strict=True) if entry.groups and row.is_new]
    if not grouped:
        return []
    if not groups_in(access.tenant_id).exists():
        # Many directories export a column of their own groups.
        return ["This bench has no groups, so the Groups column was left out."]
    cells = GroupCells(access)
    for cell, row in grouped:
        try:
            row.groups = cells.groups_in(cell)
        except Refusal as refusal:
            row.set_aside(Outcome.ERROR, refusal.detail)
    require_may_offer(access, (row.groups for _, row in grouped))
    return []


def _require_seats_for_all(access: Access, rows: Sequence[RowResult]) -> None:
    """So that a file too long for the limit adds nobody, rather than whoever comes first."""
    people: set[str] = set()
    for batch in new_rows(rows):
        ids = dict(User.objects.filter(email__in=[row.email for row in batch]).values_list("email", "id"))
        people.update(ids.get(row.email, row.email) for row in batch)
    foresee_seats(access.tenant_id, people)


def new_rows(rows: Sequence[RowResult]) -> Iterator[list[RowResult]]:
    return batches((row for row in rows if row.is_new), BATCH)


def _checked(entry: Entry, outcome: Outcome) -> RowResult:
    address = normal_address(entry.email)
    row = RowResult(entry.line, address or entry.email, entry.name, entry.role, outcome)
    if entry.left_out:
        row.set_aside(Outcome.SKIP, entry.left_out)
    elif entry.fault or address is None or is_guest_login(address):
        row.set_aside(Outcome.ERROR, entry.fault or _what_is_wrong_with(entry.email))
    else:
        try:
            row.name = clean_person_name(entry.name)
            clean_choice(entry.role, _ROLES, field="role")
        except Invalid as refusal:
            row.set_aside(Outcome.ERROR, refusal.detail)
    return row


def _what_is_wrong_with(address: str) -> str:
    if not address:
        return "The email address is missing."
    if is_guest_login(address):
        return "This is a guest's sign-in name, which takes no mail. Write their own address."
    if address.count("@") > 1:
        return "This is more than one address. Give each a row of its own."
    return "This is not an email address. Write one such as ada@example.com."


def _set_aside_repeats(rows: Sequence[RowResult]) -> None:
    firsts: dict[str, RowResult] = {}
    for row in rows:
        first = firsts.setdefault(row.email, row) if row.is_new else row
        if first is row:
            continue
        if (first.role, first.groups) == (row.role, row.groups):
            row.set_aside(Outcome.SKIP, f"Repeats line {first.line:,}.")
            continue
        # Neither counts, or skipping the bad rows would give whichever role came first.
        differing = "other groups" if first.role == row.role else "another role"
        for one, other in ((row, first), (first, row)):
            one.set_aside(Outcome.ERROR, f"Line {other.line:,} gives this address {differing}. Keep one of them.")


def settle(access: Access, rows: Sequence[RowResult], options: Options) -> None:
    """Sets aside the rows that the bench's present state has no place for."""
    reasons = _reasons_to_skip(access, [row.email for row in rows], options)
    for row in rows:
        if row.email in reasons:
            row.set_aside(Outcome.SKIP, reasons[row.email])
            continue
        try:
            access.require_may_give(row.role)
        except Refusal as refusal:
            row.set_aside(Outcome.ERROR, refusal.detail)


def _reasons_to_skip(access: Access, addresses: list[str], options: Options) -> dict[str, str]:
    reasons = {}
    if not options.include_invited and (invite_ids := invite_ids_to(access, addresses)):
        judge = InviteJudge()
        for invite in Invite.objects.filter(id__in=among(invite_ids)):
            if judge.state(invite) == InviteState.PENDING:
                reasons[invite.email] = "Already invited."
    # An old file must not undo a removal.
    reasons |= dict.fromkeys(excluded_among(addresses, access.tenant_id), _REMOVED)
    accounts = dict(User.objects.filter(email__in=among(addresses)).values_list("id", "email"))
    members = Membership.objects.filter(tenant_id=access.tenant_id, user_id__in=accounts)
    return reasons | {accounts[user]: _STANDING[status] for user, status in members.values_list("user_id", "status")}
