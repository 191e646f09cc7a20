"""A workbench's settings, whose changes its streams carry."""

from django.db import transaction
from typing_extensions import TypedDict

from sharing.chat.events import next_event, publish
from sharing.chat.listing import dm_titles
from sharing.chat.models import EventKind
from sharing.gate import Room, own_room_locked
from sharing.models import MAX_PURPOSE_LENGTH, Visibility
from tenancy import audit
from tenancy.text.cleaning import clean_choice, clean_line, clean_name


class SettingsData(TypedDict):
    name: str
    purpose: str
    pinned: bool
    visibility: str


def settings_of(room: Room) -> SettingsData:
    room.require_owned()
    workbench = room.workbench
    return {
        "name": dm_titles([room])[room.id].name if room.dm else workbench.tenant.name,
        "purpose": workbench.purpose,
        "pinned": workbench.pinned,
        "visibility": workbench.visibility,
    }


@transaction.atomic
def update_settings(
    room: Room,
    *,
    name: str | None = None,
    purpose: str | None = None,
    pinned: bool | None = None,
    visibility: str | None = None,
) -> SettingsData:
    room = own_room_locked(room)
    room.require_manager()
    workbench, before = room.workbench, settings_of(room)
    if name is not None:
        workbench.tenant.name = clean_name(name)
    if purpose is not None:
        workbench.purpose = clean_line(purpose, field="purpose", max_length=MAX_PURPOSE_LENGTH, required=False)
    if pinned is not None:
        workbench.pinned = pinned
    if visibility is not None:
        workbench.visibility = clean_choice(visibility, Visibility.values, field="visibility")
    after = settings_of(room)
    if after == before:
        return after
    # An expired bench may still take access away.
    if after != {**before, "visibility": Visibility.MEMBERS}:
        room.require_unexpired()
    workbench.tenant.save(update_fields=["name"])
    workbench.save(update_fields=["purpose", "pinned", "visibility"])
    audit.record_change(room.access, "workbench.updated", workbench, before, after)
    publish(next_event(room, EventKind.SETTINGS), after)
    return after
