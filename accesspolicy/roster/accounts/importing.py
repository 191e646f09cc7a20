"""Makes the accounts that a file lists. Running it again makes only those that are still missing."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Q

from accesspolicy.roster.accounts.reading import Entry
from tenancy.actions.accounts import NewAccount, add_accounts, set_external_id
from tenancy.actions.tenants import require_root
from tenancy.authz.actors import Actor
from tenancy.models import User

# Small enough that a running hub's writes hardly wait.
_BATCH = 500


class Outcome(StrEnum):
    NEW = "new"
    # The account was there, and gets only the row's external id.
    LINKED = "linked"
    EXISTS = "exists"
    SKIPPED = "skipped"
    ERROR = "error"


class Step(NamedTuple):
    line: int
    account: NewAccount | None
    outcome: Outcome
    message: str = ""


def _batches(count: int) -> Iterator[slice]:
    return (slice(start, start + _BATCH) for start in range(0, count, _BATCH))


def _within_file(entries: Sequence[Entry]) -> Iterator[Step]:
    by_address: dict[str, Entry] = {}
    by_id: dict[str, Entry] = {}
    for entry in entries:
        line, account = entry.line, entry.account
        if account is None:
            yield Step(line, None, Outcome.ERROR if entry.fault else Outcome.SKIPPED, entry.fault or entry.left_out)
        elif (first := by_address.setdefault(account.email, entry)) is not entry:
            if first.account == account:
                yield Step(line, account, Outcome.SKIPPED, f"The same as line {first.line:,}.")
            else:
                yield Step(line, account, Outcome.ERROR, f"Line {first.line:,} has this address, with other values.")
        elif account.external_id and (first := by_id.setdefault(account.external_id, entry)) is not entry:
            yield Step(line, account, Outcome.ERROR, f"Line {first.line:,} has the same external id.")
        else:
            yield Step(line, account, Outcome.NEW)


def _against_hub(steps: Sequence[Step]) -> Iterator[Step]:
    wanted = [step.account for step in steps if step.account]
    named = Q(email__in=[each.email for each in wanted]) | Q(external_id__in=[each.external_id for each in wanted])
    ids_by_address = dict(User.objects.known().filter(named).values_list("email", "external_id"))
    addresses_by_id = {external_id: address for address, external_id in ids_by_address.items() if external_id}
    for step in steps:
        if step.account and step.outcome == Outcome.NEW:
            address, external_id = step.account.email, step.account.external_id
            holder = addresses_by_id.get(external_id or "")
            if holder and holder != address:
                step = step._replace(outcome=Outcome.ERROR, message=f"{holder} already has this external id.")
            elif address in ids_by_address:
                step = _for_existing(step, external_id, ids_by_address[address])
        yield step


def _for_existing(step: Step, wanted_id: str | None, present_id: str | None) -> Step:
    if wanted_id in (None, present_id):
        return step._replace(outcome=Outcome.EXISTS)
    if present_id:
        return step._replace(outcome=Outcome.ERROR, message=f"This account has the external id {present_id}.")
    return step._replace(outcome=Outcome.LINKED, message="Has an account, which keeps its own name and password.")


def plan_accounts(actor: Actor, entries: Sequence[Entry]) -> list[Step]:
    actor.require_operator()
    require_root(actor)
    steps = list(_within_file(entries))
    return [step for batch in _batches(len(steps)) for step in _against_hub(steps[batch])]


def import_accounts(actor: Actor, steps: Sequence[Step], progress: Callable[[int], None]) -> None:
    """Commits a batch at a time, and tells `progress` how many rows are done."""
    for batch in _batches(len(steps)):
        accounts = [(step.outcome, step.account) for step in steps[batch] if step.account]
        if new := [account for outcome, account in accounts if outcome == Outcome.NEW]:
            add_accounts(actor, new)
        links = {account.email: account.external_id for outcome, account in accounts if outcome == Outcome.LINKED}
        for user in User.objects.filter(email__in=links):
            set_external_id(actor, user, links[user.email])
        progress(min(batch.stop, len(steps)))
