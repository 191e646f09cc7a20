"""The forms that make and manage a workbench."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect

from accesspolicy.actions.creation import require_may_create_workbench
from accesspolicy.admin.invites import InviteForm, lack_of_seats
from accesspolicy.open_invites import unspent
from sharing.actions import participants, shares, workbenches
from sharing.admin.base import MemberPicker, RoomPage
from sharing.models import Share, Visibility
from tenancy import directory
from tenancy.errors import Invalid, found
from tenancy.models import Membership, Role, Tenant
from tenancy.models.tenant import TenantQuerySet
from tenancy.sites import bench_site
from tenancy.sites.benches import BenchPicker
from tenancy.sites.consequences import Consequence, counted
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest


class WorkbenchForm(forms.Form):
    name = forms.CharField()
    visibility = forms.ChoiceField(
        label="Who can open it",
        choices=[(Visibility.BENCH, "Everyone in this bench"), (Visibility.MEMBERS, "Only its participants")],
        widget=forms.RadioSelect,
    )


@bench_site.page
class NewWorkbench(FormPage):
    route = "new-workbench/"
    name = "new_workbench"
    under = "workbenches"
    title = "New workbench"
    intro = "A room with a conversation. You can share it with another bench later."
    template_name = "sharing/form.html"
    form_class = WorkbenchForm
    submit = "Create workbench"
    edits_initial = False

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.access.principal_id is not None

    def prepare(self) -> None:
        require_may_create_workbench(self.access)

    def get_initial(self) -> dict[str, Any]:
        return {"visibility": workbenches.default_visibility(self.access)}

    def perform(self, **data: Any) -> HttpResponse:
        return redirect(bench_site.url("conversation", workbenches.create_workbench(self.access, **data).id))


@bench_site.page
class NewDm(MemberPicker):
    route = "new-dm/"
    name = "new_dm"
    under = "workbenches"
    title = "New message"
    intro = "Only the two of you can read a direct message."
    submit = "Message"
    closes_on_expiry = True

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.access.principal_id is not None

    def narrow(self, members: QuerySet[Membership]) -> QuerySet[Membership]:
        return members.filter(user__isnull=False).exclude(id=self.access.principal_id or "")

    def perform(self, principal_id: str) -> HttpResponse:
        dm, _ = workbenches.open_dm(self.access, principal_id=principal_id)
        return redirect(bench_site.url("conversation", dm.id))


@bench_site.page
class AddParticipant(MemberPicker, RoomPage):
    route = "workbenches/<workbench_id>/add/"
    name = "add_participant"
    title = "Add participants"
    intro = "They can read everything that was written before."
    submit = "Add"
    closes_on_expiry = True

    def narrow(self, members: QuerySet[Membership]) -> QuerySet[Membership]:
        present = participants.participants(self.room).filter(bench_principal_id__isnull=False)
        return members.exclude(id__in=present.values("bench_principal_id"))

    def perform(self, principal_id: str) -> HttpResponse:
        added = participants.add_participant(self.room, principal_id=principal_id)
        return self.done(f"Added {added}.", self.request.path)


@bench_site.page
class RemoveParticipant(RoomPage):
    route = "workbenches/<workbench_id>/participants/<principal_id>/remove/"
    name = "remove_participant"
    intro = "What they wrote stays. If the workbench is open to the whole bench, its members can still open it."
    for_managers = False
    submit = "Remove"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        self.member = participants.participant(self.room, self.kwargs["principal_id"])
        participants.require_may_remove(self.room, self.member)
        self.leaving = self.member.user_id == self.actor.id
        self.label = directory.member_label(self.access, self.member)
        self.title = f"Leave {self.room.name}?" if self.leaving else f"Remove {self.label}?"
        if self.leaving:
            self.intro, self.submit = "What you wrote stays.", "Leave"

    def perform(self) -> HttpResponse:
        participants.remove_participant(self.room, self.member.id)
        return self.done(f"You left {self.room.name}.") if self.leaving else self.saved(f"Removed {self.label}.")


class GuestInviteForm(InviteForm):
    role = group_ids = None  # type: ignore[assignment]


@bench_site.page
class InviteGuest(RoomPage):
    route = "workbenches/<workbench_id>/invites/new/"
    name = "invite_guest"
    title = "Invite a guest"
    intro = "A guest can open this workbench, and nothing else in the bench."
    form_class = GuestInviteForm
    submit = "Create invite link"
    closes_on_expiry = True

    def consequences(self, **values: Any) -> list[Consequence]:
        return lack_of_seats(self.room.id, values.get("max_uses") or 1)

    def perform(self, email: str, **data: Any) -> HttpResponse:
        new = participants.create_invite(self.room, email=email or None, role=Role.MEMBER, **data)
        note = f"{new.invite.email or 'Whoever has it'} can join {self.room.name}. It will not be shown again."
        return self.reveal(title="Your invite link is ready", label="Invite link", secret=new.url, note=note)


@bench_site.page
class RevokeGuestInvite(RoomPage):
    route = "workbenches/<workbench_id>/invites/<invite_id>/revoke/"
    name = "revoke_guest_invite"
    title = "Revoke this invite?"
    submit = "Revoke invite"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        self.invite = found(participants.invites_of(self.room).filter(id=self.kwargs["invite_id"]).first())
        self.intro = f"For: {self.invite}. The link stops working at once. Guests who already joined by it stay."

    def perform(self) -> HttpResponse:
        participants.revoke_invite(self.room, self.invite.id)
        return self.saved("Revoked the invite.")


class ShareForm(forms.Form):
    projected_tenant_id = forms.ChoiceField(label="Bench", widget=forms.RadioSelect)


@bench_site.page
class ShareWorkbench(RoomPage):
    route = "workbenches/<workbench_id>/shares/new/"
    name = "share_workbench"
    intro = "That bench chooses which of its people go in. They read the whole conversation, but no threads."
    template_name = "sharing/share.html"
    form_class = ShareForm
    submit = "Share"
    closes_on_expiry = True

    def prepare(self) -> None:
        super().prepare()
        self.title = f"Share {self.room.name}"
        trusted = shares.trusted_benches(self.access.tenant_id)
        self.benches = list(trusted.exclude(id__in=shares.shares_of(self.room).values("receiver")).order_by("name"))

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["projected_tenant_id"].choices = [(bench.id, f"{bench} ({bench.slug})") for bench in self.benches]
        return form

    def perform(self, projected_tenant_id: str) -> HttpResponse:
        share = shares.create_share(self.room, receiver=projected_tenant_id)
        return self.saved(f"Shared with {share.receiver}. Its owners and admins now choose who goes in.")


@bench_site.page
class RevokeShare(RoomPage):
    route = "workbenches/<workbench_id>/shares/<other_id>/revoke/"
    name = "revoke_share"
    intro = "Its people are out at once, and what they wrote stays. Sharing again starts with nobody."
    submit = "Stop sharing"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        self.share = shares.outgoing_share(self.room, self.kwargs["other_id"])
        self.title = f"Stop sharing {self.share}?"

    def perform(self) -> HttpResponse:
        shares.revoke_share(self.room, self.share.receiver_id)
        return self.saved(f"Stopped sharing with {self.share.receiver}.")


class MoveForm(forms.Form):
    new_parent_tenant_id = forms.CharField(label="New bench", error_messages={"required": "Choose a bench."})


@bench_site.page
class MoveWorkbench(BenchPicker, RoomPage):
    route = "workbenches/<workbench_id>/move/"
    name = "move_workbench"
    intro = "The conversation moves with it. Its shares and invites end, and participants outside that bench leave."
    form_class = MoveForm
    picked_field = "new_parent_tenant_id"
    nothing_to_pick = "You own no other bench that can take this workbench."
    submit = "Move"
    closes_on_expiry = True

    def prepare(self) -> None:
        super().prepare()
        self.access.require_owner()
        self.title = f"Move {self.room.name}"

    def candidates(self) -> TenantQuerySet:
        owned = directory.own_memberships(self.actor).filter(role=Role.OWNER).values("tenant_id")
        return super().candidates() if self.actor.operator else super().candidates().filter(id__in=owned)

    def offers(self, bench: Tenant) -> bool:
        return workbenches.may_move_to(self.room, bench.id)

    def consequences(self, **values: Any) -> list[Consequence]:
        bench = self.candidates().named(values.get(self.picked_field, "")).first()
        if bench is None or not self.offers(bench):
            return []
        losses = [
            (Share.objects.filter(workbench_id=self.room.id), "share", "will end"),
            (unspent(participants.invites_of(self.room)), "invite", "will stop working"),
            (workbenches.left_behind(self.room, bench.id), "participant", f"from outside {bench} will be removed"),
        ]
        return [Consequence(f"{counted(n, noun)} {fate}.") for rows, noun, fate in losses if (n := rows.count())]

    def perform(self, new_parent_tenant_id: str) -> HttpResponse:
        bench = workbenches.move_workbench(self.room, new_parent=new_parent_tenant_id).access.tenant
        if bench.id == self.room.owner_id:
            raise Invalid("same_bench", f"{self.room.name} is in {bench} already.", field="newParentTenantId")
        return self.done(f"Moved {self.room.name} to {bench}.", f"{bench.get_absolute_url()}workbenches/")


class DeleteForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))


@bench_site.page
class DeleteWorkbench(RoomPage):
    route = "workbenches/<workbench_id>/delete/"
    name = "delete_workbench"
    intro = (
        "This deletes its messages and files for everyone, in every bench that it is shared with. It cannot be undone."
    )
    form_class = DeleteForm
    submit = "Delete this workbench"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        self.title = f"Delete {self.room.name}?"

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["name"].label = f"Type “{self.room.name}” to confirm"
        return form

    def perform(self, name: str) -> HttpResponse:
        if name != self.room.name:
            raise Invalid("name_mismatch", "That is not this workbench's name.", field="name")
        workbenches.delete_workbench(self.room)
        return self.done(f"Deleted {self.room.name}.")
