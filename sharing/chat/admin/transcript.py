"""Prepares messages for the one template that draws them, on the first load and on each update."""

from typing import Any

from django.db.models import QuerySet

from sharing.chat.blobs import IMAGE_TYPES
from sharing.chat.blocks import Block
from sharing.chat.messages import message_data
from sharing.chat.models import Event
from sharing.gate import Conversation
from tenancy.db.sizes import fitting
from tenancy.rest.paging import MAX_LIMIT, PageQuery
from tenancy.text.icons import icon_for

LENGTH = 50


def _part(conversation: Conversation, message: Event, part: dict[str, Any]) -> dict[str, Any]:
    if part["kind"] == "file":
        return {**part, "image": part["contentType"] in IMAGE_TYPES}
    if part["kind"] != "block":
        return part
    responses = Block(conversation, message, part).responses(PageQuery(limit=MAX_LIMIT))
    return {**part, **responses, "votes": list(responses["tally"].items())}


def entry(conversation: Conversation, message: Event) -> dict[str, Any]:
    data = message_data(message, with_threads=conversation.owned)
    sender = data["sender"]
    return {
        **data,
        "number": message.number,
        "mine": message.person == conversation.person,
        "icon": icon_for(message.person, sender["name"]),
        "parts": [_part(conversation, message, part) for part in data["parts"]],
    }


def transcript(
    conversation: Conversation, rows: QuerySet[Event], *, before: int | None = None, after: int | None = None
) -> dict[str, Any]:
    """The messages just after a number, or else the latest before one. Oldest first."""
    if after is not None:
        rows = rows.filter(number__gt=after).order_by("number")
    else:
        rows = (rows if before is None else rows.filter(number__lt=before)).order_by("-number")
    length = fitting(rows, LENGTH)
    fetched = list(rows[: length + 1])
    shown = sorted(fetched[:length], key=lambda message: message.number)
    return {"entries": [entry(conversation, message) for message in shown], "more": len(fetched) > length}
