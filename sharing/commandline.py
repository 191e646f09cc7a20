"""Lets commands name a workbench by its name as well as its id."""

from collections.abc import Iterable
from typing import Annotated

from typer import Argument

from sharing.gate import Room, managed_rooms, own_room
from tenancy.authz.access import Access
from tenancy.errors import Invalid

WorkbenchName = Annotated[str, Argument(help="The workbench's name or id.")]


def pick(reference: str, ids_and_names: Iterable[tuple[str, str]]) -> str:
    matches = [id_ for id_, name in ids_and_names if reference.strip() in (id_, name)]
    if len(matches) != 1:
        problem = "Several workbenches have that name. Use an id." if matches else "No workbench here matches that."
        raise Invalid("unknown_workbench", problem)
    return matches[0]


def room_named(access: Access, reference: str) -> Room:
    return own_room(access, pick(reference, ((room.id, room.name) for room in managed_rooms(access))))
