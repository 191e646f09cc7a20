"""What the worker does for domains and connections: the daily checks, and pruning."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any, TypeVar

from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accesspolicy.sso.connections import fetch_metadata, stated
from accesspolicy.sso.domains.claims import lock_domain
from accesspolicy.sso.domains.records import has_record
from accesspolicy.sso.models import Connection, Domain, Identity, Protocol, ProviderSession, UsedAssertion
from accesspolicy.sso.owners import THE_HUB, mail
from tenancy import audit
from tenancy.db.locks import lock_tenants
from tenancy.errors import Refusal
from tenancy.models import Role
from tenancy.outbox.mail import addresses_of

Row = TypeVar("Row", Domain, Connection)

DAY = timedelta(days=1)
GRACE = timedelta(days=7)
WARN_AGAIN_AFTER = timedelta(days=7)
# All are asked at once, so that a run takes no longer than the slowest.
AT_ONCE = 20


def _ask_those_due(rows: QuerySet[Row], ask: Callable[[Row], Any]) -> list[tuple[Row, Any]]:
    """Each row that was not checked for a day, with its answer, or None for a refusal. `ask` uses no database."""
    now = timezone.now()
    due = rows.filter(Q(checked_at=None) | Q(checked_at__lte=now - DAY))
    # Another worker may have taken one meanwhile.
    taken = [row for row in due.order_by("checked_at")[:AT_ONCE] if due.filter(id=row.id).update(checked_at=now)]

    def answer(row: Row) -> Any:
        try:
            return ask(row)
        except Refusal:
            return None

    with ThreadPoolExecutor(AT_ONCE) as threads:
        return list(zip(taken, threads.map(answer, taken), strict=True))


def check_domains() -> None:
    proven = Domain.objects.filter(verified=True, vouched_for=False)
    for asked, present in _ask_those_due(proven, has_record):
        with transaction.atomic():
            lock_domain(asked.name)
            if domain := proven.filter(id=asked.id).first():
                _note_record(domain, present=bool(present))


def _note_record(domain: Domain, *, present: bool) -> None:
    now, was_lapsed, change = timezone.now(), domain.lapsed, audit.Change(domain.tenant_id, domain)
    domain.missing_since = None if present else domain.missing_since or now
    domain.lapsed = domain.missing_since is not None and domain.missing_since <= now - GRACE
    domain.save(update_fields=["missing_since", "lapsed"])
    if was_lapsed and not domain.lapsed:
        audit.record_changes(THE_HUB, "domain.verified", [change._replace(after={"by": "record"})])
    elif domain.lapsed and not was_lapsed:
        audit.record_changes(THE_HUB, "domain.lapsed", [change])
        owners = addresses_of(domain.tenant, Role.OWNER)
        mail(domain.tenant, owners, f"The DNS record of {domain} is gone", "domain_lapsed", domain=domain)


def check_certificates() -> None:
    active = Connection.objects.filter(protocol=Protocol.SAML, state=Connection.State.ACTIVE)
    for asked, metadata in _ask_those_due(
        active, lambda row: row.metadata_url and fetch_metadata(row.id, row.metadata_url)
    ):
        with transaction.atomic():
            lock_tenants(asked.tenant_id)
            if row := active.filter(realm=asked.realm, metadata_url=asked.metadata_url).first():
                # Another entity id is another provider, which only an owner may bring in.
                if metadata and metadata["issuer"] == row.issuer:
                    _follow(row, metadata)
                _warn_if_expiring(row)


def _follow(row: Connection, metadata: dict[str, Any]) -> None:
    before = stated(row)
    vars(row).update(metadata)
    if stated(row) != before:
        row.save()
        audit.record_changes(THE_HUB, "sso_connection.updated", [audit.Change(row.tenant_id, row, before, stated(row))])


def _warn_if_expiring(row: Connection) -> None:
    now = timezone.now()
    if row.certificates_expire_soon and not (row.warned_at and row.warned_at > now - WARN_AGAIN_AFTER):
        row.warned_at = now
        row.save(update_fields=["warned_at"])
        change = audit.Change(row.tenant_id, row, after={"expiresAt": row.certificates_expire_at})
        audit.record_changes(THE_HUB, "sso_connection.certificate_expiring", [change])
        owners = addresses_of(row.tenant, Role.OWNER)
        mail(row.tenant, owners, f"Renew the certificate of {row}", "certificate_expiring", connection=row)


def prune() -> None:
    UsedAssertion.objects.filter(expires_at__lte=timezone.now()).delete()
    ProviderSession.objects.filter(~Exists(Session.objects.filter(session_key=OuterRef("session_key")))).delete()
    dropped = Identity.objects.filter(~Exists(Connection.objects.filter(realm=OuterRef("realm"))))
    while Identity.objects.filter(id__in=dropped.values("id")[:1000]).delete()[0]:
        pass
