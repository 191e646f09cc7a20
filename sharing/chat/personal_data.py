"""A person's part in conversations, for their export and their erasure."""

from collections.abc import Iterable, Mapping
from typing import Any

from accesspolicy.privacy.traces import Traces
from sharing.chat.deleted_authors import ERASE_AUTHOR
from sharing.chat.messages import message_data
from sharing.chat.models import Answer, Event, EventKind
from tenancy.cleanup.queue import State
from tenancy.db.sizes import in_chunks
from tenancy.models import Cleanup, User


def export_sections(user: User, *, own: bool) -> dict[str, Iterable[Mapping[str, Any]]]:
    """Only what they wrote, and only for themselves."""
    if not own:
        return {}
    messages = in_chunks(Event.objects.filter(person=user.id, kind=EventKind.MESSAGE), "id")
    answers = in_chunks(Answer.objects.filter(person=user.id), "id")
    return {
        "messages": ({"workbenchId": row.workbench_id, **message_data(row, with_threads=False)} for row in messages),
        "answers": (
            {"messageId": row.message_id, "blockId": row.block_id, "text": row.text, "createdAt": row.created_at}
            for row in answers
        ),
    }


def _unname(traces: Traces, state: State | None) -> State | None:
    """Takes over the cleanup that the deletion queued, since an erasure answers only once the names are gone."""
    Cleanup.objects.filter(task=ERASE_AUTHOR.name, customer_id=traces.user_id).delete()
    return ERASE_AUTHOR.step(state or {"person": traces.user_id})


ERASURE_SWEEPS = {"authors": _unname}
