"""Keeps a file's people between the page's preview and its import, so that what was previewed is what is imported."""

import zlib
from dataclasses import asdict
from datetime import timedelta

import orjson
from django.db.models import Q, QuerySet
from django.utils import timezone

from accesspolicy.roster.models import Upload
from accesspolicy.roster.planning import Options
from accesspolicy.roster.reading.people import Entry, People
from tenancy.authz.access import Access
from tenancy.errors import found

LIFETIME = timedelta(hours=1)


def keep_upload(access: Access, filename: str, people: People, options: Options) -> Upload:
    """A person has one at a time in each bench."""
    mine = {"tenant_id": access.tenant_id, "user": access.actor.person()}
    Upload.objects.filter(Q(**mine) | Q(created_at__lt=timezone.now() - LIFETIME)).delete()
    packed = zlib.compress(orjson.dumps(people, default=tuple), 1)
    return Upload.objects.create(**mine, filename=filename, options=asdict(options), people=packed)


def _own(access: Access, upload_id: str) -> QuerySet[Upload]:
    own = Upload.objects.filter(id=upload_id, tenant_id=access.tenant_id, user_id=access.actor.id)
    return own.filter(created_at__gte=timezone.now() - LIFETIME)


def own_upload(access: Access, upload_id: str) -> Upload:
    return found(_own(access, upload_id).defer("people").first())


def people_in(upload: Upload) -> People:
    entries, notes = orjson.loads(zlib.decompress(upload.people))
    return People([Entry(*entry) for entry in entries], notes)


def note_progress(access: Access, upload_id: str, done: int, total: int) -> None:
    _own(access, upload_id).update(percent_done=100 * done // total)


def discard_upload(access: Access, upload_id: str) -> None:
    _own(access, upload_id).delete()
