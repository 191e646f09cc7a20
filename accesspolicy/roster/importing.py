"""Starts an import, and carries it on a batch at a time.

The whole file is checked and stored before anything is written. Each batch then commits together with its links and the
import's position, so after a kill the worker goes on from there, and loses and repeats nothing.
"""

import time
from collections.abc import Callable
from dataclasses import asdict
from datetime import timedelta
from itertools import islice

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import TypeAdapter

from accesspolicy.roster import results
from accesspolicy.roster.models import Import, ImportPart, ImportStatus
from accesspolicy.roster.planning import Options, Outcome, Report, plan_import
from accesspolicy.roster.reading.people import People
from accesspolicy.roster.results import PART_ROWS
from accesspolicy.roster.writing import write_batch
from tenancy.authz.access import Access
from tenancy.authz.credentials import Credential
from tenancy.authz.gate import enter, enter_locked, identify
from tenancy.cleanup.queue import State, Task
from tenancy.db.locks import lock_addresses, lock_names, lock_tenants
from tenancy.errors import Invalid, Refusal, found
from tenancy.models import Cleanup
from tenancy.text.downloads import batches

# What a row costs depends on the mail, the webhooks and the machine, so each batch is sized by the time of the last.
BATCH_SECONDS = 0.25
FIRST_BATCH = 25
# How long the worker leaves an import to the request or command that last wrote a batch of it.
ATTENDED_FOR = timedelta(seconds=10)
# SQLite keeps no queue for its write lock: others retry ten times a second, and would never find it free.
SQLITE_PAUSE_SECONDS = 0.11
RUN_AGAIN = "Import the file again to finish."

Progress = Callable[[int, int], None]
_CREDENTIAL = TypeAdapter(Credential)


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


def start_import(
    access: Access,
    people: People,
    options: Options,
    *,
    skip_errors: bool = False,
    filename: str = "",
    upload_id: str = "",
) -> Import:
    """Stores the import and writes none of it yet. Follow it with `attend`, if only for no time."""
    results.require_room_for_import(access)
    report = plan_import(access, people, options)
    if not skip_errors:
        require_no_errors(report)
    parts = [results.seal_rows(rows) for rows in batches(report.rows, PART_ROWS)]
    with transaction.atomic():
        lock_names(f"imports {access.actor.id}")
        access = enter_locked(access)
        if upload_id and (earlier := results.own_imports(access).filter(upload_id=upload_id).first()):
            return earlier
        results.require_room_for_import(access)
        run = Import.objects.create(
            tenant_id=access.tenant_id,
            maker_id=access.actor.id,
            credential=_CREDENTIAL.dump_python(access.actor.credential, mode="json"),
            upload_id=upload_id,
            filename=filename.encode(errors="replace").decode()[:255],
            options=asdict(options),
            notes=report.notes,
            status=ImportStatus.RUNNING if parts else ImportStatus.FINISHED,
            row_count=len(report.rows),
            batch_size=FIRST_BATCH,
            size=results.size_of(parts, links=report.counts[Outcome.INVITE]),
            expires_at=results.next_expiry(),
        )
        ImportPart.objects.bulk_create(ImportPart(run=run, number=n, rows=rows) for n, rows in enumerate(parts))
        CONTINUE_IMPORT.queue(access.tenant_id, {"importId": run.id})
        _leave_to_worker(run, after=ATTENDED_FOR)
    return run


def attend(run: Import, *, seconds: float = float("inf"), progress: Progress | None = None) -> Import:
    """Writes batches for this long, and leaves any more to the worker. `progress` is told of rows done, and of all."""
    stop_at = time.monotonic() + seconds
    try:
        while run.is_running and time.monotonic() < stop_at:
            if progress:
                progress(run.rows_done, run.row_count)
            run = _write_next_batch(run)
            if run.is_running:
                _leave_to_worker(run, after=ATTENDED_FOR)
                _let_others_write()
    except (Refusal, KeyboardInterrupt) as failure:
        # Raising would lose the links of the invites already made, if there are any.
        if Import.objects.filter(id=run.id, rows_done=0).delete()[0]:
            raise
        run = _stop(run, failure.detail if isinstance(failure, Refusal) else RUN_AGAIN)
    if run.is_running:
        _leave_to_worker(run)
    else:
        _queued(run).delete()
    return run


def stop_import(access: Access, import_id: str) -> Import:
    """What is written stays, and so does the result."""
    return _stop(results.own_import(access, import_id), RUN_AGAIN)


@transaction.atomic
def delete_import(access: Access, import_id: str) -> None:
    """Stops it, and forgets its result. The invites that it made stay."""
    lock_tenants(access.tenant_id)
    results.own_import(access, import_id).delete()


def _stop(run: Import, reason: str) -> Import:
    stored = Import.objects.filter(id=run.id)
    stored.filter(status=ImportStatus.RUNNING).update(
        status=ImportStatus.STOPPED, stop_reason=reason, expires_at=results.next_expiry()
    )
    return found(stored.first())


@transaction.atomic
def _write_next_batch(run: Import) -> Import:
    options = Options(**run.options)
    number, start = divmod(run.rows_done, PART_ROWS)
    part = found(run.parts.filter(number=number).first())
    rows = results.rows_in(part)
    places = list(islice((place for place in range(start, len(rows)) if rows[place].is_new), run.batch_size + 1))
    end = places.pop() if len(places) > run.batch_size else len(rows)
    batch = [rows[place] for place in places]

    if options.accounts:
        lock_addresses(*(row.email for row in batch))
    access = enter_locked(enter(identify(_CREDENTIAL.validate_python(run.credential)), run.tenant_id))
    latest = found(Import.objects.select_for_update().filter(id=run.id).first())
    if (latest.status, latest.rows_done) != (ImportStatus.RUNNING, run.rows_done):
        # Someone stopped it, or wrote this batch first.
        return latest

    if batch:
        started = time.monotonic()
        write_batch(access, batch, options)
        fitting = int(len(batch) * BATCH_SECONDS / max(time.monotonic() - started, 0.001))
        latest.batch_size = max(1, min(fitting, 4 * run.batch_size, PART_ROWS))
        part.rows = results.seal_rows(rows)
        part.save(update_fields=["rows"])
    latest.rows_done += end - start
    latest.expires_at = results.next_expiry()
    if latest.rows_done == latest.row_count:
        latest.status = ImportStatus.FINISHED
    latest.save()
    return latest


def _let_others_write() -> None:
    if connection.vendor == "sqlite":
        # Several imports must not fill one another's pauses.
        others = Import.objects.filter(status=ImportStatus.RUNNING, expires_at__gt=timezone.now()).count() - 1
        time.sleep(max(SQLITE_PAUSE_SECONDS, 2 * BATCH_SECONDS * min(others, 3)))


def _queued(run: Import) -> QuerySet[Cleanup]:
    return Cleanup.objects.filter(customer_id=run.tenant_id, task=CONTINUE_IMPORT.name, state__importId=run.id)


def _leave_to_worker(run: Import, *, after: timedelta = timedelta()) -> None:
    _queued(run).update(due_at=timezone.now() + after)


def _continue(state: State) -> State | None:
    run = Import.objects.filter(id=state["importId"], status=ImportStatus.RUNNING).first()
    if run is None:
        return None
    try:
        return state if _write_next_batch(run).is_running else None
    except Refusal as refusal:
        _stop(run, refusal.detail)
        return None


CONTINUE_IMPORT = Task("continue_import", _continue)
