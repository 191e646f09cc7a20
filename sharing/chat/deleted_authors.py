"""Takes a deleted account's name off what they wrote, where it is stored so as to outlast their membership."""

import json
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from sharing.chat.models import Answer, DeletedAuthor, Event, EventKind, Typing
from tenancy.cleanup.queue import STEP_ROWS, State, Task
from tenancy.db.sql import on_postgresql
from tenancy.models import User

DELETED_NAME = "Deleted account"
BATCH = STEP_ROWS
# Longer than any post can take that was under way as the account went.
_SETTLED_AFTER = timedelta(minutes=10)


def without_name(column: str, *path: str) -> dict[str, RawSQL]:
    """For `update`: replaces the name at this path in a JSON column, without reading the rest of it."""
    if on_postgresql():
        return {column: RawSQL(f"jsonb_set({column}, %s, %s::jsonb)", [list(path), json.dumps(DELETED_NAME)])}
    return {column: RawSQL(f"json_set({column}, %s, %s)", [".".join(["$", *path]), DELETED_NAME])}


def _rename_some(rows: QuerySet[Any], change: dict[str, RawSQL], after: str | None) -> str | None:
    """The id to go on from, or None at the end."""
    if after is None:
        return None
    ids = list(rows.filter(id__gt=after).order_by("id").values_list("id", flat=True)[:BATCH])
    rows.filter(id__in=ids).update(**change)
    return str(ids[-1]) if len(ids) == BATCH else None


def _erase_some(state: State) -> State | None:
    person = state["person"]
    messages, answers = (
        Event.objects.filter(person=person, kind=EventKind.MESSAGE),
        Answer.objects.filter(person=person),
    )
    Typing.objects.filter(person=person).delete()
    left = {
        "messages": _rename_some(messages, without_name("data", "sender", "name"), state.get("messages", "")),
        "answers": _rename_some(answers, without_name("sender", "name"), state.get("answers", "")),
    }
    return {"person": person, **left} if any(left.values()) else None


ERASE_AUTHOR = Task("erase_author", _erase_some)


def on_account_deleted(instance: User, **signal: Any) -> None:
    if instance.provisioned:
        DeletedAuthor.objects.create(person=instance.id)
        ERASE_AUTHOR.start(instance.id, {"person": instance.id})


def finish_erasing() -> None:
    """Goes over it once more, for a post that raced the deletion."""
    for author in DeletedAuthor.objects.filter(created_at__lt=timezone.now() - _SETTLED_AFTER):
        with transaction.atomic():
            ERASE_AUTHOR.queue(author.person, {"person": author.person})
            author.delete()
