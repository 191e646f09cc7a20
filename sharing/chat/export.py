"""What a bench stores about sharing and conversations, for its export."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson

from accesspolicy.joining.invites import InviteJudge
from accesspolicy.joining.presenters import invite_data
from sharing.actions import participants, shares, trust
from sharing.chat.blobs import blob_data, blobs_of
from sharing.chat.blocks import blocks_in
from sharing.chat.listing import describe
from sharing.chat.messages import all_messages, message_data
from sharing.chat.settings import settings_of
from sharing.gate import Conversation, Room, conversations, managed_rooms
from sharing.presenters import participant_data, share_data, trust_data
from tenancy.authz.access import Access
from tenancy.rest.paging import PageQuery
from tenancy.text.json import dumps

Row = Mapping[str, Any]
CHUNK = 1000


def _readable(access: Access) -> list[Conversation]:
    """Its own only: what another bench shares with it is that bench's to export."""
    return [conversation for conversation in conversations(access) if conversation.owned]


def _known(access: Access) -> list[Room]:
    return list({room.id: room for room in [*managed_rooms(access), *_readable(access)]}.values())


def _workbenches(access: Access) -> Iterator[Row]:
    rooms = {room.id: room for room in _known(access)}
    for data in describe(list(rooms.values())):
        yield {**data, **settings_of(rooms[data["id"]])}


def _participants(access: Access) -> Iterator[Row]:
    for room in _known(access):
        for member in participants.participants(room).order_by("created_at"):
            yield {"workbenchId": room.id, **participant_data(member)}


def _invites(access: Access) -> Iterator[Row]:
    judge = InviteJudge()
    for room in managed_rooms(access):
        yield from (
            invite_data(invite, judge.state(invite)) for invite in participants.invites_of(room).order_by("created_at")
        )


def _messages(access: Access) -> Iterator[Row]:
    for conversation in _readable(access):
        after = 0
        while chunk := list(all_messages(conversation).filter(number__gt=after).order_by("number")[:CHUNK]):
            for message in chunk:
                blocks = blocks_in(conversation, message)
                everything = PageQuery.model_construct(limit=2**31)
                responses = {block.part["id"]: block.responses(everything) for block in blocks}
                data = message_data(message, with_threads=True)
                yield {"workbenchId": conversation.id, **data, **({"responses": responses} if blocks else {})}
            after = chunk[-1].number


def _files(access: Access) -> Iterator[Row]:
    for conversation in _readable(access):
        for blob in blobs_of(conversation).order_by("created_at"):
            yield {"workbenchId": conversation.id, **blob_data(blob)}


def _trust(access: Access) -> Iterator[Row]:
    yield from (trust_data(access, row) for row in trust.connections(access).order_by("created_at"))


def _shares(access: Access) -> Iterator[Row]:
    for side in (shares.outgoing_shares(access), shares.incoming_shares(access)):
        yield from map(share_data, side.order_by("created_at"))


def export_sections(access: Access) -> dict[str, Iterable[Row]]:
    """Nothing is read until a section is iterated. Conversations that the caller cannot open are left out."""
    sections = {
        "workbenches": _workbenches,
        "participants": _participants,
        "workbenchInvites": _invites,
        "messages": _messages,
        "files": _files,
        "trust": _trust,
        "shares": _shares,
    }
    return {name: (orjson.loads(dumps(row)) for row in rows(access)) for name, rows in sections.items()}
