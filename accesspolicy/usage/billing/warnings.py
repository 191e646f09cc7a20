"""Mails a bench's owners as it nears a limit or the end of its trial. The worker does it, so no lease waits for it."""

from datetime import timedelta
from typing import Any

from django.core.mail import send_mass_mail
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.template.loader import render_to_string
from django.utils import timezone

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.chain import read_chain
from accesspolicy.usage.engine.limits import METER_PREFIX, label
from accesspolicy.usage.models import Threshold, Warned
from accesspolicy.usage.protojson import timestamp
from tenancy import audit
from tenancy.authz.actors import ActorKind
from tenancy.branding.phrases import reworded
from tenancy.branding.sections import OFF, Section, setting_of
from tenancy.db.locks import lock_tenants
from tenancy.models import Membership, Role, Tenant
from tenancy.outbox.mail import addresses_of, mail_of
from tenancy.text.links import absolute

TRIAL_NOTICE = timedelta(days=3)
# About limits, to one bench. What is reached after that waits for the next day's first mail.
MAILS_A_DAY = 4
BENCHES_A_RUN = 200

_THE_HUB = audit.Author(ActorKind.SYSTEM, "", "Usage check", as_operator=False)


def warn_owners() -> None:
    today = clock.now() // clock.DAY
    _warn_of_limits(today)
    _warn_of_trials(today)


def _warn_of_limits(today: int) -> None:
    had_enough = Warned.objects.filter(tenant=OuterRef("pk"), day=today, mails__gte=MAILS_A_DAY)
    due = Threshold.objects.filter(mail_due=True)
    waiting = Tenant.objects.filter(~Exists(had_enough), id__in=due.values("tenant_id"))
    for bench_id in list(waiting.values_list("id", flat=True)[:BENCHES_A_RUN]):
        with transaction.atomic():
            lock_tenants(bench_id)
            # Meanwhile another worker may have sent it, or an operator raised the limit.
            if bench := waiting.filter(id=bench_id).first():
                _mail_limits(bench, list(due.filter(tenant=bench).order_by("day", "percent")), today)


def _mail_limits(bench: Tenant, reached: list[Threshold], today: int) -> None:
    for threshold in reached:
        Threshold.objects.filter(pk=threshold.pk).update(mail_due=False)
    this_month = clock.period(today * clock.DAY).start
    # Last month's allowance has started again, and 100% says all that 80% would.
    highest = {each.name: each for each in reached if each.day == this_month or not _is_monthly(each.name)}
    if not highest:
        return
    warned = Warned.objects.get_or_create(tenant=bench)[0]
    warned.day, warned.mails = today, warned.mails + 1 if warned.day == today else 1
    warned.save()
    full = any(each.percent == 100 for each in highest.values())
    _mail(
        bench,
        f"{bench} has reached a limit on Workbench" if full else f"{bench} is close to a limit on Workbench",
        "limits",
        {"limits": {name: each.percent for name, each in highest.items()}},
        lines=[(reworded(label(name)), each, _is_monthly(name)) for name, each in highest.items()],
    )


def _is_monthly(path: str) -> bool:
    return path.startswith(("usageLimits.", METER_PREFIX))


def _warn_of_trials(today: int) -> None:
    now = timezone.now()
    told = Warned.objects.filter(Q(expires_at=OuterRef("expires_at")) | Q(expiry_day=today), tenant=OuterRef("pk"))
    owners = Membership.objects.active().filter(tenant=OuterRef("pk"), role=Role.OWNER, user__disabled=False)
    ending = Tenant.objects.filter(~Exists(told), Exists(owners), expires_at__range=(now, now + TRIAL_NOTICE))
    for bench_id in list(ending.order_by("expires_at").values_list("id", flat=True)[:BENCHES_A_RUN]):
        with transaction.atomic():
            lock_tenants(bench_id)
            bench = ending.filter(id=bench_id).first()
            if bench is None or bench.expires_at is None:
                continue
            Warned.objects.update_or_create(
                tenant=bench, defaults={"expires_at": bench.expires_at, "expiry_day": today}
            )
            # Under a bench that expires sooner, this date would mislead.
            if read_chain(bench_id).expires_at == bench.expires_at:
                _mail(
                    bench,
                    f"The Workbench trial of {bench} ends soon",
                    "trial",
                    {"expiresAt": timestamp(bench.expires_at)},
                )


def _mail(bench: Tenant, subject: str, template: str, facts: dict[str, Any], **context: Any) -> None:
    if not (owners := addresses_of(bench, Role.OWNER)):
        return
    link = absolute(bench.get_absolute_url() + ("" if setting_of(Section.USAGE) == OFF else "usage/"))
    body = render_to_string(f"usage/mail/{template}.txt", {"bench": bench, "link": link, **context})
    with mail_of(bench.id):
        send_mass_mail((subject, body, None, [address]) for address in owners)
    audit.record_changes(
        _THE_HUB, "tenant.warned", [audit.Change(bench.id, bench, after=facts | {"owners": len(owners)})]
    )
