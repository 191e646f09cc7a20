"""Takes a deleted account's name off what they wrote, where it is stored so as to outlast their membership."""

import json
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from sharing.chat.models import Answer, DeletedAuthor, Event, EventKind, Typing
from tenancy.db.sql import on_postgresql
from tenancy.models import User

DELETED_NAME = "Deleted account"
BATCH = 2000
# Longer than any post can take that was under way as the account went.
_SETTLED_AFTER = timedelta(minutes=10)


def without_name(column: str, *path: str) -> dict[str, RawSQL]:
    """For `update`: replaces the name at this path in a JSON column, without reading the rest of it."""
    if on_postgresql():
        return {column: RawSQL(f"jsonb_set({column}, %s, %s::jsonb)", [list(path), json.dumps(DELETED_NAME)])}
    return {column: RawSQL(f"json_set({column}, %s, %s)", [".".join(["$", *path]), DELETED_NAME])}


def _rename(rows: QuerySet[Any], change: dict[str, RawSQL], whole: bool) -> bool:
    """Whether it came to the end. Unless told to do the `whole`, it stops after one batch."""
    last = ""
    while ids := list(rows.filter(id__gt=last).order_by("id").values_list("id", flat=True)[:BATCH]):
        rows.filter(id__in=ids).update(**change)
        if len(ids) == BATCH and not whole:
            return False
        last = ids[-1]
    return True


def _erase_name(person: str, *, whole: bool) -> bool:
    messages = Event.objects.filter(person=person, kind=EventKind.MESSAGE)
    Typing.objects.filter(person=person).delete()
    return _rename(messages, without_name("data", "sender", "name"), whole) & _rename(
        Answer.objects.filter(person=person), without_name("sender", "name"), whole
    )


def on_account_deleted(instance: User, **signal: Any) -> None:
    """The deletion holds locks, so a long history waits until it has committed."""
    person = instance.id
    if instance.provisioned:
        DeletedAuthor.objects.create(person=person)
        if not _erase_name(person, whole=False):
            transaction.on_commit(lambda: _erase_name(person, whole=True), robust=True)


def finish_erasing() -> None:
    """Catches what a crash, or a post that raced the deletion, left behind."""
    for author in DeletedAuthor.objects.filter(created_at__lt=timezone.now() - _SETTLED_AFTER):
        _erase_name(author.person, whole=True)
        author.delete()
