"""What a bench stores about sharing and conversations, for its export."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson

from accesspolicy.joining.invites import InviteJudge
from accesspolicy.joining.presenters import invite_data
from sharing.actions import participants, shares, trust
from sharing.chat.blobs import blob_data, blobs_of
from sharing.chat.blocks import Block, ResponsesData, blocks_in
from sharing.chat.listing import describe
from sharing.chat.messages import all_messages, message_data
from sharing.chat.settings import settings_of
from sharing.gate import Conversation, Room, conversations, managed_rooms
from sharing.presenters import participant_data, share_data, trust_data
from tenancy.authz.access import Access
from tenancy.db.sizes import in_chunks
from tenancy.rest.paging import MAX_LIMIT, PageQuery
from tenancy.text.json import dumps

Row = Mapping[str, Any]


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
        for member in in_chunks(participants.participants(room)):
            yield {"workbenchId": room.id, **participant_data(member)}


def _invites(access: Access) -> Iterator[Row]:
    judge = InviteJudge()
    for room in managed_rooms(access):
        yield from (invite_data(invite, judge.state(invite)) for invite in in_chunks(participants.invites_of(room)))


def _responses(block: Block) -> ResponsesData:
    responses = block.responses(PageQuery(limit=MAX_LIMIT))
    while cursor := responses.get("nextCursor"):
        more = block.responses(PageQuery(limit=MAX_LIMIT, cursor=cursor))
        responses["answers"] += more["answers"]
        responses["nextCursor"] = more["nextCursor"]
    return responses


def _messages(access: Access) -> Iterator[Row]:
    for conversation in _readable(access):
        for message in in_chunks(all_messages(conversation), "number"):
            responses = {block.part["id"]: _responses(block) for block in blocks_in(conversation, message)}
            data = message_data(message, with_threads=True)
            yield {"workbenchId": conversation.id, **data, **({"responses": responses} if responses else {})}


def _files(access: Access) -> Iterator[Row]:
    for conversation in _readable(access):
        for blob in in_chunks(blobs_of(conversation)):
            yield {"workbenchId": conversation.id, **blob_data(blob)}


def _trust(access: Access) -> Iterator[Row]:
    yield from (trust_data(access, row) for row in in_chunks(trust.connections(access)))


def _shares(access: Access) -> Iterator[Row]:
    for side in (shares.outgoing_shares(access), shares.incoming_shares(access)):
        yield from map(share_data, in_chunks(side))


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
