from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.text import Truncator

from accesspolicy import converters  # noqa: F401
from accesspolicy.actions import members
from accesspolicy.actions.removal import last_owners_among, rows_of
from accesspolicy.admin import foresight
from accesspolicy.admin.losses import KEEP_TOKENS, in_words
from tenancy import directory
from tenancy.actions.accounts import account_by_address
from tenancy.actions.groups import groups_in
from tenancy.admin.tokens import TOKEN_NOTE
from tenancy.authz.access import Access
from tenancy.branding.phrases import reworded
from tenancy.models import Membership, Role, Status, User
from tenancy.models.membership import outranks
from tenancy.sites import Menu, bench_site
from tenancy.sites.consequences import Consequence, counted
from tenancy.sites.fields import RoleField
from tenancy.sites.lists import Button, Choice, ListAdmin, row_link, two_lines
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import avatar, badge, when
from tenancy.text.addresses import clean_address
from tenancy.text.icons import icon_for

_ROLE_COLORS: dict[str, str] = {Role.OWNER: "indigo", Role.ADMIN: "blue", Role.MEMBER: "gray"}
_STATUS_COLORS: dict[str, str] = {Status.ACTIVE: "green", Status.SUSPENDED: "amber", Status.REMOVED: "gray"}


def role_badge(role: str) -> str:
    return badge(role.title(), _ROLE_COLORS[role])


def _manageable(access: Access, member: Membership) -> bool:
    return (
        access.may("manage", "members") and member.status != Status.REMOVED and not outranks(member.role, access.role)
    )


@admin.register(Membership, site=bench_site)
class MemberAdmin(ListAdmin):
    route = "members/"
    menu = Menu("People", "group", 110, section="Settings", tab="Members")
    title = "People"
    empty = "Nobody is a member yet. Invite the first person."
    resource = "members"
    search_hint = "Search members"
    choices = [
        Choice("role", "Role", Role.choices, "Any role"),
        Choice("status", "Status", Status.choices, "Current members"),
    ]
    ordering = ("created_at", "pk")

    def rows(self, request: SiteRequest) -> QuerySet[Membership]:
        asked = request.GET
        search = asked.get("q", "").strip()
        rows = directory.members(request.access, search=search, role=asked.get("role"), status=asked.get("status"))
        return directory.with_groups(rows)

    def buttons(self, request: SiteRequest) -> list[Button]:
        access, buttons = request.access, []
        if directory.sees_addresses(access):
            buttons.append(Button("Export CSV", "export/"))
        if access.can_change("members") and (access.actor.operator or members.people_from_parent(access).exists()):
            buttons.append(Button("Add directly", "add/"))
        if access.can_change("invites"):
            buttons.append(Button("Invite people", bench_site.url("new_invite"), primary=True))
        return buttons

    def get_list_display(self, request: SiteRequest) -> list[Any]:
        access = request.access

        def name(member: Membership) -> str:
            label, address = directory.member_label(access, member), directory.visible_address(access, member)
            icon = avatar(icon_for(member.user_id or member.id, label), "wb-round" if member.user_id else "")
            detail = (address if address and address != label else "") if member.user_id else "Agent"
            return two_lines(f"{label} (you)" if member.id == access.principal_id else label, detail, icon)

        groups_of = directory.groups_reader(access)

        def groups(member: Membership) -> str:
            return Truncator(", ".join(name for _, name in groups_of(member))).chars(60)

        def actions(member: Membership) -> str:
            return row_link("Manage", f"{member.id}/") if _manageable(access, member) else ""

        has_groups = access.can_see("groups") and groups_in(access.tenant_id).exists()
        return [name, "rank", *[groups] * has_groups, "state", "joined", *[actions] * access.may("manage", "members")]

    @admin.display(description="Role")
    def rank(self, member: Membership) -> str:
        return role_badge(member.role)

    @admin.display(description="Status")
    def state(self, member: Membership) -> str:
        return badge(member.get_status_display(), _STATUS_COLORS[member.status])

    def joined(self, member: Membership) -> str:
        return when(member.created_at)


class RolePage(FormPage):
    """A form that offers only the roles that the viewer may give."""

    for_agent = False

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["role"].offer(
            [role for role in self.access.roles_to_give if role != Role.OWNER or not self.for_agent]
        )
        return form


class AddMemberForm(forms.Form):
    email = forms.CharField(widget=forms.EmailInput)
    role = RoleField()


@bench_site.page
class AddMember(RolePage):
    route = "members/add/"
    name = "add_member"
    title = "Add someone directly"
    changes = "members"
    form_class = AddMemberForm
    submit = "Add member"
    closes_on_expiry = True

    def prepare(self) -> None:
        whom = "anyone who has an account" if self.actor.operator else reworded("a member of the parent bench")
        self.intro = f"You can add {whom}, with no invite to accept."

    def perform(self, email: str, role: str) -> HttpResponse:
        if self.actor.operator:
            user_id = account_by_address(self.actor, email).id
        else:
            # An unknown address gets the same refusal as a stranger's, so that this page reveals no accounts.
            user_id = User.objects.filter(email=clean_address(email)).values_list("id", flat=True).first() or ""
        member = members.add_member(self.access, user_id=user_id, role=role)
        return self.done(f"Added {directory.member_label(self.access, member)}.")


class AgentForm(forms.Form):
    name = forms.CharField(help_text="Such as “Deploy job”. It appears in the list of members and in the audit log.")
    role = RoleField()


@bench_site.page
class NewAgent(RolePage):
    route = "tokens/new-agent/"
    name = "new_agent"
    title = "New agent"
    changes = "tokens"
    for_agent = True
    form_class = AgentForm
    submit = "Create agent"
    closes_on_expiry = True

    def perform(self, name: str, role: str) -> HttpResponse:
        agent = members.create_agent(self.access, name=name, role=role)
        return self.reveal(title=f"{agent.member} is ready", label="Token", secret=agent.token.secret, note=TOKEN_NOTE)


class MemberPage(FormPage):
    changes = "members"

    def prepare(self) -> None:
        self.member = directory.member(self.access, self.kwargs["principal_id"])
        self.label = directory.member_label(self.access, self.member)
        self.access.require_rank(self.member.role)


class MemberForm(forms.Form):
    role = RoleField()
    status = forms.ChoiceField(
        choices=[(Status.ACTIVE, "Active"), (Status.SUSPENDED, "Suspended: locked out until you restore them")],
        widget=forms.RadioSelect,
    )


@bench_site.page
class ManageMember(RolePage, MemberPage):
    route = "members/<principal:principal_id>/"
    name = "member"
    template_name = "bench/member.html"
    form_class = MemberForm

    def prepare(self) -> None:
        super().prepare()
        self.title, self.for_agent = self.label, self.member.user is None
        self.intro = "Agent" if self.for_agent else directory.visible_address(self.access, self.member) or ""
        if self.member.status == Status.REMOVED:
            self.may_invite = not self.for_agent and self.access.can_change("invites")

    def get_template_names(self) -> list[str]:
        gone = self.member.status == Status.REMOVED
        return ["bench/removed_member.html"] if gone else super().get_template_names()

    def consequences(self, role: str = "", status: str = "", **values: Any) -> list[Consequence]:
        member = self.member
        if not role or member.status == Status.REMOVED or last_owners_among(rows_of([member])).exists():
            return []
        told = in_words(self.access, member, foresight.on_demotion(member, role)) if outranks(member.role, role) else []
        if status == Status.SUSPENDED != member.status:
            losses = foresight.on_leaving(member)
            told += in_words(self.access, member, losses, paused=True) if not told else []
            if member.id == self.access.principal_id:
                told.append(Consequence("You lock yourself out, and only someone else can restore you."))
        elif member.id == self.access.principal_id and outranks(member.role, role) and not self.actor.operator:
            told.append(Consequence("You cannot take your present role back yourself."))
        return told

    def get_initial(self) -> dict[str, Any]:
        return {"role": self.member.role, "status": self.member.status}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        if self.access.expired:
            role, status = form.fields["role"], form.fields["status"]
            role.offer([offered for offered, _ in role.choices if not outranks(offered, self.member.role)])
            status.disabled = self.member.status == Status.SUSPENDED
        return form

    def perform(self, role: str, status: str) -> HttpResponse:
        changes = self.only_changed(role=role, status=status)
        members.update_member(self.access, self.member.id, keep_agent_tokens=self.chose(KEEP_TOKENS), **changes)
        locked_self_out = self.member.id == self.access.principal_id and status != Status.ACTIVE
        return self.done(f"Saved {self.label}.", "/" if locked_self_out else None)


@bench_site.page
class RemoveMember(MemberPage):
    route = "members/<principal_id>/remove/"
    name = "remove_member"
    intro = "They are out from their next request, and lose their grants. Only a new invite brings them back."
    template_name = "bench/remove_member.html"
    submit = "Remove"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        self.title = f"Remove {self.label}?"
        self.below = list(members.memberships_below(self.access, self.member.id).order_by("tenant__name")[:50])

    def get_form(self, form_class: Any = None) -> Any:
        form = forms.Form(**self.get_form_kwargs())
        if self.below and self.access.is_owner:
            label = "Remove them from the benches below too. You become the owner of any that only they own."
            form.fields["cascade"] = forms.BooleanField(label=label, required=False)
        return form

    def consequences(self, cascade: bool = False, **values: Any) -> list[Consequence]:
        below = members.memberships_below(self.access, self.member.id).values_list("tenant_id", flat=True)
        told = in_words(self.access, self.member, foresight.on_leaving(self.member, list(below) if cascade else []))
        if tokens := self.member.tokens.count():
            told.append(Consequence(f"This revokes the agent's {counted(tokens, 'token')}, for good."))
        return told

    def perform(self, **options: bool) -> HttpResponse:
        members.remove_member(self.access, self.member.id, keep_agent_tokens=self.chose(KEEP_TOKENS), **options)
        return self.done(f"Removed {self.label}.", "/" if self.member.id == self.access.principal_id else None)


@bench_site.page
class TransferOwnership(MemberPage):
    route = "members/<principal_id>/transfer/"
    name = "transfer_ownership"
    intro = "They become an owner and you become an admin. Only an owner can undo this."
    submit = "Transfer ownership"
    closes_on_expiry = True
    dangerous = True

    def prepare(self) -> None:
        self.access.require_owner()
        super().prepare()
        self.title = f"Hand {self.access.tenant_name} to {self.label}?"

    def consequences(self, **values: Any) -> list[Consequence]:
        access, told = self.access, []
        if access.principal_id and access.member_role == Role.OWNER:
            giver = directory.member(access, access.principal_id)
            told = in_words(access, giver, foresight.on_demotion(giver, Role.ADMIN))
            if access.is_root:
                told.insert(0, Consequence("They become an operator of this hub, and you stop being one."))
        if not access.is_root and (below := directory.descendants(access).count()):
            benches = counted(below, "bench", "benches")
            told.append(Consequence(f"This does not hand over the {benches} under it. Each keeps its own owners."))
        return told

    def perform(self) -> HttpResponse:
        members.transfer_ownership(self.access, self.member.id, keep_agent_tokens=self.chose(KEEP_TOKENS))
        return self.done(f"{self.label} now owns {self.access.tenant_name}.")
