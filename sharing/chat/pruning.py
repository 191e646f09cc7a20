"""Deletes what no conversation needs any more."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from sharing.chat.blobs import discard
from sharing.chat.deleted_authors import finish_erasing
from sharing.chat.events import TYPING_LIFETIME
from sharing.chat.models import Blob, ReadState, ThreadState, Typing
from tenancy.actions.deletion import mark_deleted
from tenancy.models import Kind, Membership, Tenant, User

# Time for an upload to reach the storage, and then to be posted.
UPLOAD_GRACE = timedelta(hours=1)
UNPOSTED_LIFETIME = timedelta(days=7)
_FILES_A_RUN = 1000


def prune() -> int:
    """The number of rows deleted."""
    finish_erasing()
    now = timezone.now()
    people = Membership.objects.filter(tenant=OuterRef("pk"), user__isnull=False)
    has_account = Exists(User.objects.filter(id=OuterRef("person")))
    is_agent = Exists(Membership.objects.filter(id=OuterRef("person")))
    with transaction.atomic():
        count = sum(
            rows.delete()[0]
            for rows in (
                ReadState.objects.filter(~has_account, ~is_agent),
                ThreadState.objects.filter(~has_account, ~is_agent),
                Typing.objects.filter(created_at__lt=now - TYPING_LIFETIME),
            )
        )
    for dm_id in list(Tenant.objects.filter(~Exists(people), kind=Kind.DM).values_list("id", flat=True)):
        with transaction.atomic():
            mark_deleted(dm_id)
        count += 1
    # Taken from its room first, so that nobody posts it while its file goes.
    Blob.objects.filter(use=Blob.Use.UNPOSTED, created_at__lt=now - UNPOSTED_LIFETIME).update(workbench=None)
    return count + discard_orphaned_files()


def discard_orphaned_files() -> int:
    """Run often: these count against no bench's storage."""
    arriving = Q(use=Blob.Use.ARRIVING, created_at__gte=timezone.now() - UPLOAD_GRACE)
    blobs = list(Blob.objects.filter(~arriving, workbench=None)[:_FILES_A_RUN])
    for blob in blobs:
        discard(blob)
    return len(blobs)
