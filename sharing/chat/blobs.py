"""Uploaded files, kept in Django's default storage."""

from typing import Any

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse
from typing_extensions import TypedDict

from accesspolicy.usage.holdings import LEAST_BYTES
from sharing.chat.models import Blob
from sharing.gate import Conversation
from sharing.models import Workbench
from tenancy.caps import Cap, require_under_cap
from tenancy.errors import Invalid, NotFound, TooLarge, found

MAX_BLOB_BYTES = 25 * 1024 * 1024
# The only types that are served as themselves. None of them can carry a script.
IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})


class BlobData(TypedDict):
    id: str
    name: str
    contentType: str
    size: int


def blob_data(blob: Blob) -> BlobData:
    return {"id": blob.id, "name": blob.name, "contentType": blob.content_type, "size": blob.size}


def blobs_of(conversation: Conversation) -> QuerySet[Blob]:
    rows = Blob.objects.filter(workbench_id=conversation.id)
    return rows if conversation.owned else rows.exclude(use=Blob.Use.THREAD)


def _require_space(conversation: Conversation, size: int) -> None:
    require_under_cap(conversation.owner_id, Cap.STORAGE_MB, max(size, LEAST_BYTES))


def upload(conversation: Conversation, file: "UploadedFile[Any]") -> Blob:
    conversation.require_write()
    if (file.size or 0) > MAX_BLOB_BYTES:
        raise TooLarge("too_large", "An upload is at most 25 MiB.", field="file")
    content_type = (file.content_type or "").lower()[:255]
    if not (content_type and content_type.isprintable()):
        content_type = "application/octet-stream"
    size = file.size or 0
    # Asked twice: so that a refused file is not stored first, and since others may be arriving too.
    _require_space(conversation, size)
    blob = Blob.objects.create(name=file.name or "file", content_type=content_type, size=size, use=Blob.Use.ARRIVING)
    try:
        # Outside any transaction, since the storage may be far away.
        default_storage.save(blob.path, file)
        with transaction.atomic():
            blob.workbench = found(Workbench.objects.select_for_update(no_key=True).filter(pk=conversation.id).first())
            _require_space(conversation, size)
            blob.use = Blob.Use.UNPOSTED
            blob.save(update_fields=["workbench", "use"])
    except Exception:
        discard(blob)
        raise
    return blob


def discard(blob: Blob) -> None:
    default_storage.delete(blob.path)
    blob.delete()


def attach(conversation: Conversation, blob_id: str, *, in_thread: bool) -> Blob:
    blob = blobs_of(conversation).filter(id=blob_id).select_for_update().first()
    if blob is None:
        raise Invalid("unknown_blob", "Upload the file to this conversation first.", field="parts")
    _count_use(blob, 1, in_thread=in_thread)
    return blob


def detach(blob_id: str, *, in_thread: bool) -> None:
    _count_use(Blob.objects.select_for_update().get(id=blob_id), -1, in_thread=in_thread)


def _count_use(blob: Blob, change: int, *, in_thread: bool) -> None:
    if in_thread:
        blob.in_replies += change
    else:
        blob.in_messages += change
    blob.use = Blob.Use.ROOM if blob.in_messages else Blob.Use.THREAD
    if not (blob.in_messages or blob.in_replies):
        # No route serves it now, and the worker deletes its file.
        blob.workbench = None
    blob.save(update_fields=["in_messages", "in_replies", "use", "workbench"])


def download(conversation: Conversation, blob_id: str) -> FileResponse:
    blob = found(blobs_of(conversation).filter(id=blob_id).first())
    try:
        file = default_storage.open(blob.path)
    except FileNotFoundError:
        raise NotFound from None
    return FileResponse(
        file,
        as_attachment=True,
        filename=blob.name,
        content_type=blob.content_type if blob.content_type in IMAGE_TYPES else "application/octet-stream",
        headers={"Cache-Control": "private, no-store", "Content-Security-Policy": "sandbox; default-src 'none'"},
    )
