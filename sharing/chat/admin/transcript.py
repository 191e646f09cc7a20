"""Prepares messages for the one template that draws them, on the first load and on each update."""

from typing import Any

from django.db.models import QuerySet

from sharing.chat.blobs import IMAGE_TYPES
from sharing.chat.blocks import Block
from sharing.chat.events import UNNAMED, Sender
from sharing.chat.links import linked
from sharing.chat.messages import MessageData, messages_data
from sharing.chat.models import Event
from sharing.gate import Conversation
from tenancy import directory
from tenancy.db.sizes import fitting
from tenancy.models import Membership
from tenancy.rest.paging import MAX_LIMIT, PageQuery
from tenancy.text.icons import icon_for

LENGTH = 50


def _part(conversation: Conversation, message: Event, part: dict[str, Any]) -> dict[str, Any]:
    if part["kind"] == "file":
        return {**part, "image": part["contentType"] in IMAGE_TYPES}
    if part["kind"] == "text":
        return {**part, "html": linked(part["text"])}
    responses = Block(conversation, message, part).responses(PageQuery(limit=MAX_LIMIT))
    senders = [answer["sender"] for answer in responses.get("answers", ())]
    labels = _labels(conversation, senders)
    for sender in senders:
        sender["name"] = labels.get(sender["principalId"], sender["name"])
    return {**part, **responses, "votes": list(responses["tally"].items())}


def _labels(conversation: Conversation, senders: list[Sender]) -> dict[str, str]:
    """By principal id, what the reader may call the senders who had no name."""
    ids = {sender["principalId"] for sender in senders if sender["name"] == UNNAMED}
    # A guest's membership is the workbench's, and the owning bench's to see.
    homes = [conversation.access.tenant_id, *[conversation.id] * conversation.owned]
    members = Membership.objects.filter(id__in=ids, tenant_id__in=homes).select_related("user")
    return {member.id: directory.member_label(conversation.access, member) for member in members}


def _entry(conversation: Conversation, message: Event, data: MessageData, labels: dict[str, str]) -> dict[str, Any]:
    sender = data["sender"].copy()
    sender["name"] = labels.get(sender["principalId"], sender["name"])
    return {
        **data,
        "sender": sender,
        "number": message.number,
        "position": message.position,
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
    labels = _labels(conversation, [message.data["sender"] for message in shown])
    described = messages_data(conversation, shown)
    entries = [_entry(conversation, message, data, labels) for message, data in zip(shown, described, strict=True)]
    return {"entries": entries, "more": len(fetched) > length}
