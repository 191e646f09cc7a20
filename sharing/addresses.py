"""The addresses of a room's page."""

import re
from typing import Any

from sharing.gate import Path, Room, way_in
from tenancy.authz.credentials import session_credential
from tenancy.authz.gate import identify
from tenancy.errors import Refusal
from tenancy.text.links import absolute

_ROOM_PAGE = re.compile(r"/workbenches/(\w+)/?", re.ASCII)


def link_to(room_id: str) -> str:
    """Works for everyone who can open the room."""
    return absolute(f"/w/{room_id}/")


def page_of(room: Room) -> str:
    if room.path == Path.GUEST:
        return f"/w/{room.id}/"
    return f"{room.access.tenant.get_absolute_url()}workbenches/{room.id}/"


def page_for_outsider(request: Any, path: str) -> str | None:
    """Their own address of a room, for a guest or a share member who was sent its address in another bench."""
    if (match := _ROOM_PAGE.fullmatch(path)) is None:
        return None
    try:
        return page_of(way_in(identify(session_credential(request, request.user)), match[1]))
    except Refusal:
        return None
