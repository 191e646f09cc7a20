"""Turns announcements into deliveries, a few at a time, and no faster than each webhook takes them.

Every step is one transaction, so a worker that is killed loses none and repeats none.
"""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from tenancy.db.bulk import insert_all
from tenancy.db.sql import fetch_prepared
from tenancy.outbox.models import Announcement, Backlog, Webhook

# Deliveries that are written at once, whenever fewer than half as many of that tenant's wait for that webhook.
CHUNK = 200
TENANTS_A_STEP = 10
ANNOUNCEMENTS_A_TENANT = 5

# While a webhook fails, those that await a retry count too: a receiver that is down gets no pile of rows.
_RUNNING_LOW = f"""
SELECT lane.id
FROM (SELECT min(id) AS id, webhook_id, tenant_id FROM outbox_backlog GROUP BY webhook_id, tenant_id) lane
JOIN outbox_webhook w ON w.id = lane.webhook_id
WHERE w.of_bench = %(of_bench)s AND (
    SELECT 1 FROM outbox_delivery d WHERE d.webhook_id = lane.webhook_id AND d.tenant_id = lane.tenant_id
    AND d.next_attempt_at <= CASE WHEN w.failing THEN %(ever)s ELSE %(now)s END LIMIT 1 OFFSET {CHUNK // 2}
) IS NULL
ORDER BY lane.id LIMIT {TENANTS_A_STEP}"""
_ANNOUNCING = f"""
SELECT tenant_id FROM outbox_announcement WHERE of_bench = %s
GROUP BY tenant_id ORDER BY min(id) LIMIT {TENANTS_A_STEP}"""


def fan_out(*, of_benches: bool = False) -> bool:
    """One step, for the operator's webhooks or for benches' own. False if there was nothing to do."""
    spread = [_spread(tenant_id, of_benches) for (tenant_id,) in fetch_prepared(_ANNOUNCING, [of_benches])]
    now = timezone.now()
    running_low = fetch_prepared(_RUNNING_LOW, {"now": now, "ever": now + timedelta(days=365), "of_bench": of_benches})
    filled = [_fill(backlog_id) for (backlog_id,) in running_low]
    return any(spread + filled)


@transaction.atomic
def _spread(tenant_id: str, of_bench: bool) -> bool:
    oldest = Announcement.objects.filter(tenant_id=tenant_id, of_bench=of_bench).order_by("id")
    announcements = list(oldest.select_for_update(skip_locked=True)[:ANNOUNCEMENTS_A_TENANT])
    wanted = {webhook_id for one in announcements for webhook_id in one.webhook_ids.split()}
    existing = set(Webhook.objects.filter(id__in=wanted).values_list("id", flat=True))
    pairs = [(one, hook) for one in announcements for hook in one.webhook_ids.split() if hook in existing]
    # The first event of each goes out whatever waits, and so finds out when a failing receiver is back.
    insert_all([one.delivery(webhook_id, 0) for one, webhook_id in pairs])
    insert_all([one.backlog(webhook_id, 1) for one, webhook_id in pairs if one.size > 1])
    Announcement.objects.filter(id__in=[one.id for one in announcements]).delete()
    return bool(announcements)


@transaction.atomic
def _fill(backlog_id: int) -> bool:
    backlog = Backlog.objects.filter(id=backlog_id).select_for_update(skip_locked=True).first()
    if backlog is None:
        return False
    end = min(backlog.position + CHUNK, backlog.size)
    insert_all([backlog.delivery(backlog.webhook_id, position) for position in range(backlog.position, end)])
    if end == backlog.size:
        backlog.delete()
    else:
        backlog.position = end
        backlog.save(update_fields=["position"])
    return True
