from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.text import Truncator

from accesspolicy.admin.members import RolePage, role_badge
from accesspolicy.joining import invites, inviting
from accesspolicy.joining.invites import InviteState
from accesspolicy.joining.landing import app_homes
from accesspolicy.models import Invite
from accesspolicy.usage.quotas import foresee_seats
from tenancy.actions.group_members import givable_groups
from tenancy.actions.groups import groups_of
from tenancy.branding.sections import Section, is_shown
from tenancy.errors import Conflict, found
from tenancy.sites import Menu, bench_site
from tenancy.sites.consequences import Consequence
from tenancy.sites.fields import LifetimeField, RoleField
from tenancy.sites.lists import Button, ListAdmin, row_link, two_lines
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import badge, when
from tenancy.text.search import address_contains, name_contains


@admin.register(Invite, site=bench_site)
class InviteAdmin(ListAdmin):
    route = "invites/"
    menu = Menu("People", "group", 111, section="Settings", tab="Invites")
    title = "People"
    empty = "No invites yet. Make a link and send it any way you like: no mail server is needed."
    resource = "invites"
    search_hint = "Search by name or address"

    def rows(self, request: SiteRequest) -> QuerySet[Invite]:
        search = request.GET.get("q", "")
        return invites.invites_of(request.access).filter(
            name_contains("folded_name", search) | address_contains("email", search)
        )

    def buttons(self, request: SiteRequest) -> list[Button]:
        new = [Button("Invite people", "new/", primary=True)] if request.access.can_change("invites") else []
        return [Button("Export", "export/"), *new]

    def get_list_display(self, request: SiteRequest) -> list[Any]:
        judge = invites.InviteJudge()

        def status(invite: Invite) -> str:
            state = judge.state(invite)
            return badge(state.replace("_", " ").capitalize(), "green" if state == InviteState.PENDING else "gray")

        def actions(invite: Invite) -> str:
            live = judge.state(invite) in (InviteState.PENDING, InviteState.PAUSED)
            return row_link("Revoke", f"{invite.id}/revoke/") if live else ""

        access = request.access
        names = dict(groups_of(access).values_list("id", "name")) if access.can_see("groups") else {}

        def groups(invite: Invite) -> str:
            return Truncator(", ".join(names[id_] for id_ in invite.group_ids if id_ in names)).chars(60)

        return ["invitee", "rank", *[groups] * bool(names), status, "used", "expires", actions]

    @admin.display(description="For")
    def invitee(self, invite: Invite) -> str:
        maker = f"from {invite.maker_label}"
        return two_lines(invite.name, f"{invite} · {maker}") if invite.name else two_lines(str(invite), maker)

    @admin.display(description="Role")
    def rank(self, invite: Invite) -> str:
        return role_badge(invite.role)

    def used(self, invite: Invite) -> str:
        return f"{invite.uses} of {invite.max_uses}"

    def expires(self, invite: Invite) -> str:
        return when(invite.expires_at)


class InviteForm(forms.Form):
    email = forms.CharField(
        required=False, widget=forms.EmailInput, help_text="Leave it empty for a link that anyone can use."
    )
    name = forms.CharField(required=False, help_text="Fills their signup form.")
    send = forms.BooleanField(label="Also send the link to this address", required=False)
    role = RoleField()
    group_ids = forms.MultipleChoiceField(label="Groups", required=False, widget=forms.CheckboxSelectMultiple)
    max_uses = forms.IntegerField(
        label="How many people can use it", initial=1, min_value=1, max_value=inviting.MAX_USES
    )
    expires_at = LifetimeField(initial=7, never=False)


def lack_of_seats(tenant_id: str, uses: int) -> list[Consequence]:
    def fit(people: int) -> bool:
        try:
            foresee_seats(tenant_id, {f"newcomer {number}" for number in range(people)})
        except Conflict:
            return False
        return True

    until = "until a seat is freed or the hub's operator adds one"
    if fit(uses):
        return []
    if uses > 1 and fit(1):
        return [Consequence(f"Fewer than {uses:,} seats are free. Once they are taken, nobody new can join {until}.")]
    return [Consequence(f"No seat is free. You can make the invite, but nobody new can accept it {until}.")]


@bench_site.page
class NewInvite(RolePage):
    route = "invites/new/"
    name = "new_invite"
    title = "Invite people"
    intro = "An invite link works even while signup is closed."
    changes = "invites"
    form_class = InviteForm
    submit = "Create invite link"
    closes_on_expiry = True

    def get_form(self, form_class: Any = None) -> Any:
        form, homes = super().get_form(form_class), app_homes()
        if len(homes) > 1:
            choices = [*((app_id, name) for app_id, (name, _) in sorted(homes.items())), ("", "These pages")]
            form.fields["app_id"] = forms.ChoiceField(label="After joining, go to", choices=choices, required=False)
        if offered := givable_groups(self.access) if is_shown(self.actor, Section.GROUPS) else []:
            form.fields["group_ids"].choices = [(group.id, group.name) for group in offered]
        elif "group_ids" not in form.data:
            del form.fields["group_ids"]
        return form

    def consequences(self, max_uses: int = 1, **values: Any) -> list[Consequence]:
        return lack_of_seats(self.access.tenant_id, max_uses)

    def perform(self, email: str, **data: Any) -> HttpResponse:
        new = inviting.create_invite(self.access, email=email or None, **data)
        who = new.invite.email or "Whoever has it"
        note = f"{who} can join as {new.invite.role}. Copy it now: it will not be shown again."
        if data["send"]:
            note += (
                " The mail was printed in the server's terminal."
                if settings.HUB.mail_to_terminal
                else " It is also on its way by mail."
            )
        return self.reveal(title="Your invite link is ready", label="Invite link", secret=new.url, note=note)


@bench_site.page
class RevokeInvite(FormPage):
    route = "invites/<invite_id>/revoke/"
    name = "revoke_invite"
    title = "Revoke this invite?"
    changes = "invites"
    submit = "Revoke invite"
    dangerous = True

    def prepare(self) -> None:
        self.invite = found(invites.invites_of(self.access).filter(id=self.kwargs["invite_id"]).first())
        self.intro = f"For: {self.invite}. The link stops working at once. People who already joined by it stay."

    def perform(self) -> HttpResponse:
        invites.revoke_invite(self.access, self.invite.id)
        return self.done("Revoked the invite.")
