"""Carries out an import, through the actions that invite and admit one person.

The whole file is checked before anything is written. It is then written a batch at a time, so that a long run never
keeps the bench locked for long. Each batch asks again under the lock, so two runs at once invite nobody twice.
"""

import time
from collections.abc import Callable, Sequence

from django.core.mail import send_mass_mail
from django.db import OperationalError, connection, transaction
from django.template.loader import get_template

from accesspolicy.joining.admission import admit_all
from accesspolicy.joining.inviting import draft_invite, save_invites
from accesspolicy.roster.planning import (
    Options,
    Outcome,
    Report,
    RowResult,
    new_rows,
    plan_import,
    require_may_import,
    settle,
)
from accesspolicy.roster.reading.people import People
from tenancy.actions.accounts import create_accounts
from tenancy.authz.access import Access
from tenancy.authz.gate import enter_locked
from tenancy.db.locks import lock_hub
from tenancy.errors import Invalid, Refusal
from tenancy.models import User
from tenancy.text.links import absolute, hub_path

# SQLite keeps no queue for its write lock: others retry ten times a second, and would never find it free.
SQLITE_PAUSE_SECONDS = 0.11

Progress = Callable[[int, int], None]


class RowsHaveErrors(Invalid):
    def __init__(self, report: Report) -> None:
        errors = [row for row in report.rows if row.outcome == Outcome.ERROR]
        count = "a row has an error" if len(errors) == 1 else f"{len(errors):,} rows have errors"
        super().__init__(
            "rows_have_errors", f"Nothing was imported: {count}. Line {errors[0].line:,}: {errors[0].message}"
        )
        self.report = report


def require_no_errors(report: Report) -> None:
    if report.counts[Outcome.ERROR]:
        raise RowsHaveErrors(report)


def import_people(
    access: Access, people: People, options: Options, *, skip_errors: bool = False, progress: Progress | None = None
) -> Report:
    """`progress` is told how many rows are written, and of how many."""
    report = plan_import(access, people, options)
    if not skip_errors:
        require_no_errors(report)
    work = list(new_rows(report.rows))
    done, total = 0, sum(map(len, work))
    for number, batch in enumerate(work):
        try:
            if progress:
                progress(done, total)
            if number and connection.vendor == "sqlite":
                time.sleep(SQLITE_PAUSE_SECONDS)
            _write(access, batch, options)
        except (Refusal, OperationalError, KeyboardInterrupt) as failure:
            if not number:
                raise
            # Raising now would lose the links of the invites already made.
            _give_up(work[number:], failure)
            report.stopped = True
            break
        done += len(batch)
    report.applied = True
    return report


def _give_up(work: Sequence[Sequence[RowResult]], failure: BaseException) -> None:
    cause = failure.detail if isinstance(failure, Refusal) else "Import the file again to finish."
    message = f"The import stopped before this row. {cause}"
    for batch in work:
        for row in batch:
            if row.is_new:
                row.url = None
                row.set_aside(Outcome.ERROR, message)


@transaction.atomic
def _write(access: Access, batch: Sequence[RowResult], options: Options) -> None:
    if options.accounts:
        lock_hub()
    access = enter_locked(access)
    require_may_import(access, options)
    settle(access, batch, options)
    if rows := [row for row in batch if row.is_new]:
        (_add if options.accounts else _invite)(access, rows, send=options.send)


def _invite(access: Access, rows: Sequence[RowResult], *, send: bool) -> None:
    drafts = [draft_invite(access, role=row.role, email=row.email) for row in rows]
    save_invites(access, drafts, send=send)
    for row, draft in zip(rows, drafts, strict=True):
        row.url = draft.url


def _add(access: Access, rows: Sequence[RowResult], *, send: bool) -> None:
    users = {user.email: user for user in User.objects.known().filter(email__in=[row.email for row in rows])}
    missing = {row.email: row.name for row in rows if row.email not in users}
    users |= {user.email: user for user in create_accounts(access.actor, missing, joining=True)}
    admit_all(access, {users[row.email]: row.role for row in rows}, access.tenant_id, via="import")
    if send:
        template, subject = (
            get_template("roster/added_mail.txt"),
            f"You were added to {access.tenant_name} on Workbench",
        )
        shared = {
            "access": access,
            "url": absolute(access.tenant.get_absolute_url()),
            "password_url": absolute(hub_path("account_reset_password")),
        }
        send_mass_mail(
            [
                (subject, template.render({**shared, "row": row, "is_new": row.email in missing}), None, [row.email])
                for row in rows
            ]
        )
