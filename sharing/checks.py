"""Answers a check on `workbench:<id>` as the workbench's own routes would."""

from collections.abc import Sequence

from sharing.gate import Room, rooms_for
from tenancy.authz.checks import Case
from tenancy.authz.evaluator import Decision


def _allows(room: Room | None, action: str) -> bool:
    if room is None or room.access.unmet:
        return False
    manages = room.rank is not None and not room.expired
    return {"read": room.readable, "write": room.writable, "manage": manages}[action]


def decide_on_rooms(cases: Sequence[Case], by_grants: Sequence[Decision]) -> list[Decision]:
    asked = {
        place: (case.access, case.resource.removeprefix("workbench:"))
        for place, case in enumerate(cases)
        if case.access and case.action in ("read", "write", "manage")
    }
    decisions = list(by_grants)
    for place, room in zip(asked, rooms_for(list(asked.values())), strict=True):
        if (allowed := _allows(room, cases[place].action)) != decisions[place].allowed:
            decisions[place] = Decision(allowed, "workbench")
    return decisions
