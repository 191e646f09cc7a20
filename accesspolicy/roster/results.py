"""Keeps an import's rows while it runs and for an hour after, for its maker alone."""

import base64
import zlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import attrgetter

import orjson
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from accesspolicy.roster.models import Import, ImportPart, ImportStatus
from accesspolicy.roster.planning import Options, Outcome, Report, RowResult, require_may_import
from accesspolicy.roster.reading.limits import MIB
from tenancy.authz.access import Access
from tenancy.encryption import encrypt, unseal
from tenancy.errors import TooFast, found

LIFETIME = timedelta(hours=1)
PART_ROWS = 1000
# For one bench, and for one caller in all benches together.
MAX_RUNNING = 5
MAX_KEPT_MIB = 64

# Sealed, as measured. The least that an import counts for also bounds how many there are.
_LINK_BYTES = 64
_LEAST_BYTES = 16 * 1024
_cells = attrgetter("line", "email", "name", "role", "outcome", "message", "url", "groups")


def seal_rows(rows: Sequence[RowResult]) -> str:
    return encrypt(base64.b64encode(zlib.compress(orjson.dumps(list(map(_cells, rows))), 1)).decode())


def rows_in(part: ImportPart) -> list[RowResult]:
    cells = orjson.loads(zlib.decompress(base64.b64decode(unseal(part.rows))))
    return [
        RowResult(line, email, name, role, Outcome(outcome), *rest) for line, email, name, role, outcome, *rest in cells
    ]


def size_of(parts: Sequence[str], links: int) -> int:
    return max(_LEAST_BYTES, sum(map(len, parts)) + links * _LINK_BYTES)


def next_expiry() -> datetime:
    return timezone.now() + LIFETIME


def _kept() -> QuerySet[Import]:
    return Import.objects.filter(expires_at__gt=timezone.now())


def require_room_for_import(access: Access) -> None:
    # An operator or a partner works for many customers, so only the bench's own limits hold for them.
    holders = {"This bench has": Q(tenant_id=access.tenant_id)}
    if not access.actor.operator:
        holders["You have"] = Q(maker_id=access.actor.id)
    for who, theirs in holders.items():
        held = (
            _kept()
            .filter(theirs)
            .aggregate(running=Count("id", filter=Q(status=ImportStatus.RUNNING)), kept=Sum("size", default=0))
        )
        if held["running"] >= MAX_RUNNING:
            raise TooFast("too_many_imports", f"{who} {MAX_RUNNING} imports running. Wait for one to end.")
        if held["kept"] >= MAX_KEPT_MIB * MIB:
            detail = f"{who} {MAX_KEPT_MIB} MiB of results from the last hour's imports. Delete one, or wait."
            raise TooFast("too_many_imports", detail)


def own_imports(access: Access) -> QuerySet[Import]:
    require_may_import(access, Options())
    return _kept().filter(tenant_id=access.tenant_id, maker_id=access.actor.id)


def own_import(access: Access, import_id: str) -> Import:
    return found(own_imports(access).filter(id=import_id).first())


def report_of(run: Import) -> Report:
    """It has no rows until the import has ended."""
    if run.is_running:
        return Report([], run.notes)
    rows = [row for part in run.parts.order_by("number") for row in rows_in(part)]
    for row in rows[run.rows_done :]:
        if row.is_new:
            row.set_aside(Outcome.ERROR, f"The import stopped before this row. {run.stop_reason}")
    return Report(rows, run.notes, applied=True)


def prune() -> None:
    for run_id in list(Import.objects.filter(expires_at__lte=timezone.now()).values_list("id", flat=True)):
        Import.objects.filter(id=run_id).delete()
