from typing import Any, ClassVar

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse

from sharing.gate import Room, own_room
from tenancy import directory
from tenancy.models import Membership, Status
from tenancy.sites import bench_site
from tenancy.sites.pages import FormPage
from tenancy.text.icons import icon_for
from tenancy.text.search import fold

PICKER_LENGTH = 20


class RoomPage(FormPage):
    """A form about one of the bench's own workbenches."""

    template_name = "sharing/form.html"
    for_managers: ClassVar[bool] = True
    room: Room

    def prepare(self) -> None:
        self.room = own_room(self.access, self.kwargs["workbench_id"])
        if self.for_managers:
            self.room.require_manager()
        self.back = (self.room.name, bench_site.url("workbench_settings", self.room.id))

    def saved(self, message: str) -> HttpResponse:
        return self.done(message, self.back[1])


class PickForm(forms.Form):
    principal_id = forms.CharField()


class MemberPicker(FormPage):
    """A searchable list of the bench's active members, each with a button that submits their id."""

    template_name = "sharing/picker.html"
    form_class: Any = PickForm

    def narrow(self, members: QuerySet[Membership]) -> QuerySet[Membership]:
        raise NotImplementedError

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        matches = directory.members(self.access, search=self.request.GET.get("q", "").strip(), status=Status.ACTIVE)
        members = list(self.narrow(matches).order_by("created_at", "id")[: PICKER_LENGTH + 1])
        choices = [
            {
                "id": member.id,
                "name": (label := directory.member_label(self.access, member)),
                "detail": ((member.name and directory.visible_address(self.access, member)) or "")
                if member.user
                else "Agent",
                "icon": icon_for(member.user_id or member.id, label),
            }
            # Sorted only here: the database would read a whole bench to find the first names.
            for member in sorted(members[:PICKER_LENGTH], key=lambda member: fold(member.name))
        ]
        return super().get_context_data(**kwargs, choices=choices, more=len(members) > PICKER_LENGTH)
