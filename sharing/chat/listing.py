"""Describes rooms as one caller sees them."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Sum
from django.db.models.functions import Coalesce
from typing_extensions import TypedDict

from sharing.chat.deleted_authors import DELETED_NAME
from sharing.chat.models import ReadState
from sharing.chat.read_state import unread_count
from sharing.chat.unread_replies import unread_threads
from sharing.gate import Path, Room
from sharing.models import Workbench
from sharing.presenters import BenchData, bench_data, member_icon, shared_label
from tenancy import directory
from tenancy.db.sql import among
from tenancy.errors import found
from tenancy.models import Membership, Tenant
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.text.icons import Icon


class WorkbenchData(TypedDict):
    id: str
    name: str
    dm: bool
    icon: Icon
    pinned: bool
    visibility: str
    owner: BenchData
    sharedLabel: str | None
    unreadCount: int
    unreadReplies: int
    lastActivityAt: datetime | None


class DmTitle(NamedTuple):
    name: str
    icon: Icon


def dm_titles(rooms: Sequence[Room]) -> dict[str, DmTitle]:
    """Each DM is named after its people, other than the caller."""
    others: dict[str, list[Membership]] = {room.id: [] for room in rooms if room.dm}
    if others:
        people = Membership.objects.filter(tenant__in=among(others), user__isnull=False).select_related("user")
        for person in people.exclude(user=rooms[0].access.actor.id).order_by("created_at"):
            others[person.tenant_id].append(person)
    deleted = DmTitle(DELETED_NAME, {"monogram": "?", "color": "gray"})
    return {
        id_: DmTitle(
            " and ".join(directory.member_label(rooms[0].access, person) for person in named), member_icon(named[0])
        )
        if named
        else deleted
        for id_, named in others.items()
    }


def describe(rooms: Sequence[Room]) -> list[WorkbenchData]:
    """For rooms of one caller, in a fixed number of statements. A room deleted meanwhile is left out."""
    if not rooms:
        return []
    access, ids, titles = rooms[0].access, among(room.id for room in rooms), dm_titles(rooms)
    workbenches = {row.pk: row for row in Workbench.objects.filter(pk__in=ids).select_related("tenant")}
    owners = Tenant.objects.select_related("parent").in_bulk({room.owner_id for room in rooms})
    states = {row.workbench_id: row for row in ReadState.objects.filter(person=access.actor.id, workbench__in=ids)}
    threads = unread_threads(access.actor.id).filter(workbench__in=ids)
    replies = dict(threads.values_list("workbench_id").annotate(Sum("unread")))

    def one(room: Room, workbench: Workbench, owner: Tenant) -> WorkbenchData:
        name, icon = titles.get(room.id) or (workbench.tenant.name, workbench.tenant.icon)
        readable = room.readable
        return {
            "id": room.id,
            "name": name,
            "dm": room.dm,
            "icon": icon,
            "pinned": workbench.pinned,
            "visibility": workbench.visibility,
            "owner": bench_data(owner),
            "sharedLabel": shared_label(owner, access.parent_id) if room.path == Path.SHARED else None,
            "unreadCount": unread_count(workbench, states.get(room.id)) if readable else 0,
            "unreadReplies": replies.get(room.id, 0) if readable and room.owned else 0,
            "lastActivityAt": (workbench.last_message_at or workbench.created_at) if readable else None,
        }

    present = [room for room in rooms if room.id in workbenches and room.owner_id in owners]
    return [one(room, workbenches[room.id], owners[room.owner_id]) for room in present]


def describe_one(room: Room) -> WorkbenchData:
    return found(next(iter(describe([room])), None))


def room_page(rooms: Sequence[Room], query: PageQuery) -> Page[WorkbenchData]:
    by_id = {room.id: room for room in rooms}
    shown = page(Workbench.objects.filter(pk__in=among(by_id)), query, lambda row: by_id[row.pk])
    return {"data": describe(shown["data"]), "nextCursor": shown["nextCursor"]}


def liveliest(rooms: Sequence[Room], start: int, stop: int) -> list[WorkbenchData]:
    """A slice of the rooms with the pinned ones first, then by their latest message."""
    by_id = {room.id: room for room in rooms}
    rows = Workbench.objects.filter(pk__in=among(by_id))
    ordered = rows.order_by("-pinned", Coalesce("last_message_at", "created_at").desc(), "pk")
    return describe([by_id[id_] for id_ in ordered.values_list("pk", flat=True)[start:stop]])
