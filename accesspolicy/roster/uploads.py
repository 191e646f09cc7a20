"""Keeps a file's people between the page's preview and its import, so that what was previewed is what is imported."""

import zlib
from dataclasses import asdict
from datetime import timedelta

import orjson
from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.roster.models import Upload
from accesspolicy.roster.planning import Options
from accesspolicy.roster.reading.people import Entry, People
from tenancy.authz.access import Access
from tenancy.errors import found

LIFETIME = timedelta(hours=1)
MAX_UPLOADS = 3


def keep_upload(access: Access, filename: str, people: People, options: Options) -> Upload:
    """It pushes out the person's oldest, in whichever bench."""
    user = access.actor.person()
    packed = zlib.compress(orjson.dumps(people, default=tuple), 1)
    upload = Upload.objects.create(
        tenant_id=access.tenant_id, user=user, filename=filename, options=asdict(options), people=packed
    )
    oldest = Upload.objects.filter(user=user).order_by("-created_at").values_list("id", flat=True)[MAX_UPLOADS:]
    Upload.objects.filter(id__in=list(oldest)).delete()
    return upload


def _own(access: Access, upload_id: str) -> QuerySet[Upload]:
    own = Upload.objects.filter(id=upload_id, tenant_id=access.tenant_id, user_id=access.actor.id)
    return own.filter(created_at__gte=timezone.now() - LIFETIME)


def own_upload(access: Access, upload_id: str) -> Upload:
    return found(_own(access, upload_id).first())


def people_in(upload: Upload) -> People:
    entries, notes = orjson.loads(zlib.decompress(upload.people))
    return People([Entry(*entry) for entry in entries], notes)


def discard_upload(access: Access, upload_id: str) -> None:
    _own(access, upload_id).delete()


def prune() -> None:
    Upload.objects.filter(created_at__lt=timezone.now() - LIFETIME).delete()
