"""The list of conversations, and a workbench's settings."""

from typing import Any

from django import forms
from django.http import HttpResponse

from accesspolicy.open_invites import unspent
from sharing.actions import participants, shares
from sharing.actions.workbenches import may_create_workbench
from sharing.addresses import link_to
from sharing.admin.base import RoomPage
from sharing.admin.workbenches import WorkbenchForm
from sharing.chat.listing import liveliest
from sharing.chat.settings import settings_of, update_settings
from sharing.gate import Room, conversations, managed_rooms, readers_among
from sharing.models import Visibility
from sharing.presenters import participant_data, share_data
from tenancy import directory
from tenancy.models import Membership
from tenancy.sites import Menu, bench_site
from tenancy.sites.pages import PAGE_LENGTH, Page


@bench_site.page
class Workbenches(Page):
    route = "workbenches/"
    name = "workbenches"
    menu = Menu("Workbenches", "forum", 10)
    title = "Workbenches"
    template_name = "chat/list.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        rooms = conversations(self.access)
        closed = [room for room in managed_rooms(self.access) if not room.readable]
        page = self.paged(range(max(len(rooms), len(closed))))
        span = ((page.number - 1) * PAGE_LENGTH, page.number * PAGE_LENGTH)
        shown = liveliest(rooms, *span)
        return super().get_context_data(
            workbenches=[room for room in shown if not room["dm"]],
            dms=[room for room in shown if room["dm"]],
            closed=liveliest(closed, *span),
            page=page,
            may_create=may_create_workbench(self.access),
        )


def _participant_rows(room: Room, people: list[Any]) -> list[dict[str, Any]]:
    """A guest comes in by their membership of the workbench, and anyone else by that of its bench."""
    rows = [participant_data(person) for person in people]
    members = Membership.objects.select_related("user").in_bulk([row["principalId"] for row in rows])
    readers = readers_among(list(members.values()), room.id)
    names = {id_: directory.member_label(room.access, member) for id_, member in members.items()}
    return [
        {**row, "name": names.get(row["principalId"], row["name"]), "hasAccess": row["principalId"] in readers}
        for row in rows
    ]


class SettingsForm(WorkbenchForm):
    purpose = forms.CharField(required=False, help_text="Shown under the name, to this bench only.")
    pinned = forms.BooleanField(label="Pin it to the top of everyone's list", required=False)
    field_order = ["name", "purpose"]


@bench_site.page
class WorkbenchSettings(RoomPage):
    route = "workbenches/<workbench_id>/settings/"
    name = "workbench_settings"
    template_name = "chat/settings.html"
    form_class = SettingsForm
    for_managers = False

    def prepare(self) -> None:
        super().prepare()
        room = self.room
        nothing_to_close = room.expired and room.workbench.visibility == Visibility.MEMBERS
        self.title, self.read_only = self.get_initial()["name"], room.rank is None or nothing_to_close
        self.back = ("Conversation", bench_site.url("conversation", room.id))
        if not room.readable:
            self.back = ("Workbenches", bench_site.url("workbenches"))
            self.intro = "You manage this workbench, but only its participants can read it."

    def get_initial(self) -> dict[str, Any]:
        return dict(settings_of(self.room))

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        for name in ("name", "purpose", "pinned"):
            form.fields[name].disabled = self.room.expired
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        room = self.room
        may_share = room.rank and self.access.may("manage", "federation") and self.access.can_see("federation")
        page = self.paged(participants.participants(room).order_by("created_at", "id"))
        invites = unspent(participants.invites_of(room)).order_by("created_at", "id") if room.rank else []
        share_page = self.paged(shares.shares_of(room).order_by("created_at", "id") if may_share else [], "shares")
        return super().get_context_data(
            **kwargs,
            room=room,
            page=page,
            participants=_participant_rows(room, list(page)),
            link=link_to(room.id),
            invites=self.paged(invites, "invites"),
            may_share=may_share,
            shares=[share_data(share) for share in share_page],
            share_page=share_page,
        )

    def perform(self, **data: Any) -> HttpResponse:
        update_settings(self.room, **self.only_changed(**data))
        return self.done("Saved.", self.request.path)
