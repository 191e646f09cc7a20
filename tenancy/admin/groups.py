from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.utils.html import format_html

from tenancy import directory
from tenancy.actions import grants, group_members, groups
from tenancy.admin.permissions import MEMBER_HELP, DeleteGrant, NewGrant, in_plain_words
from tenancy.authz.access import Access
from tenancy.errors import found
from tenancy.models import Group, GroupMember, Status
from tenancy.models.group import MAX_DESCRIPTION_LENGTH
from tenancy.sites import Menu, bench_site
from tenancy.sites.consequences import Consequence, counted
from tenancy.sites.fields import Suggesting
from tenancy.sites.lists import Button, ListAdmin, row_link, two_lines
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import badge

MAX_SUGGESTIONS = 200


def _sees_members(access: Access) -> bool:
    return access.can_see("members") and directory.sees_others_groups(access)


@admin.register(Group, site=bench_site)
class GroupAdmin(ListAdmin):
    route = "groups/"
    menu = Menu("People", "group", 112, section="Settings", tab="Groups")
    title = "People"
    intro = "A group, such as Billing or Viewer, gives the same permissions to everyone in it."
    empty = "No groups yet."
    resource = "groups"
    search_hint = "Search groups"
    ordering = ("folded_name", "pk")

    def rows(self, request: SiteRequest) -> QuerySet[Group]:
        here = GroupMember.objects.filter(group=OuterRef("pk"), tenant_id=request.access.tenant_id)
        size = Subquery(here.values("group").annotate(count=Count("*")).values("count"))
        return groups.groups_of(request.access, request.GET.get("q", "")).annotate(size=size)

    def buttons(self, request: SiteRequest) -> list[Button]:
        return [Button("New group", "new/", primary=True)] if request.access.can_change("groups") else []

    def get_list_display(self, request: SiteRequest) -> list[Any]:
        def name(group: Group) -> str:
            return format_html('<a href="{}/">{}</a>', group.id, two_lines(group.name, group.description))

        def members(group: Any) -> str:
            return f"{group.size or 0:,}"

        def defined(group: Group) -> str:
            if group.tenant_id != request.access.tenant_id:
                return badge("Inherited", "blue")
            if group.managed_by:
                return badge("Managed by SCIM", "green")
            return badge("Here, for every bench below", "indigo") if group.inherit else badge("Here")

        def actions(group: Group) -> str:
            return row_link("Open", f"{group.id}/")

        return [name, *[members] * _sees_members(request.access), defined, actions]


class GroupForm(forms.Form):
    name = forms.CharField(help_text="Such as Billing or Viewer.")
    description = forms.CharField(required=False, max_length=MAX_DESCRIPTION_LENGTH)
    inherit = forms.BooleanField(
        label="Use it in every bench below",
        required=False,
        help_text="Each bench chooses its own members. The name and permissions are set here, for all of them.",
    )


class GroupFormPage(FormPage):
    changes = "groups"
    form_class = GroupForm
    closes_on_expiry = True

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        if not self.access.is_owner:
            del form.fields["inherit"]
        return form


def _url(group: Group) -> str:
    return f"{bench_site.url('tenancy_group_changelist')}{group.id}/"


@bench_site.page
class NewGroup(GroupFormPage):
    route = "groups/new/"
    name = "new_group"
    title = "New group"
    intro = "Next, you choose what it may do and who is in it."
    submit = "Create group"

    def perform(self, **data: Any) -> HttpResponse:
        made = groups.create_group(self.access, **data)
        return self.done(f"Created {made}.", _url(made))


class GroupPage(FormPage):
    shows = "groups"

    def prepare(self) -> None:
        self.group = groups.group(self.access, self.kwargs["group_id"])


class NewMemberForm(forms.Form):
    member = forms.CharField(label="Add a member", help_text=MEMBER_HELP)


@bench_site.page
class OneGroup(GroupPage):
    route = "groups/<group_id>/"
    name = "group"
    template_name = "bench/group.html"
    form_class = NewMemberForm
    submit = "Add to group"

    def prepare(self) -> None:
        super().prepare()
        self.title, self.intro = self.group.name, self.group.description
        self.defined_here = self.group.tenant_id == self.access.tenant_id
        self.managed = self.group.is_managed_in(self.access.tenant_id)
        self.fills = not self.managed and self.access.may("manage", "groups") and self.access.can_see("members")
        mine = self.access.is_owner or not self.group.inherit
        self.edits = self.defined_here and mine and self.access.may("manage", "groups")

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["member"].widget = Suggesting(self._outsiders)
        return form

    def _outsiders(self) -> dict[str, str]:
        members = directory.members(self.access, status=Status.ACTIVE).order_by("created_at", "id")[:MAX_SUGGESTIONS]
        rows = self.group.members.filter(principal__in=[member.id for member in members])
        inside, address_of = set(rows.values_list("principal_id", flat=True)), directory.address_reader(self.access)
        return {address_of(each) or each.name or each.id: each.name for each in members if each.id not in inside}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        access, context = self.access, super().get_context_data(**kwargs)
        if access.can_see("grants"):
            page = self.paged(grants.grants_of(access, self.group.id).order_by("created_at", "id"), "g")
            context |= {"grant_page": page, "grants": [(grant, in_plain_words(grant)) for grant in page]}
        if access.can_see("members"):
            page = self.paged(group_members.members_of(access, self.group.id).order_by("created_at", "id"))
            members = [
                (each, directory.member_label(access, each), directory.visible_address(access, each))
                for each in map(group_members.member_in, page)
            ]
            context |= {"member_page": page, "members": members}
        return context

    def perform(self, member: str) -> HttpResponse:
        self.access.require_change("groups", reducing=True)
        added = directory.member_named(self.access, member)
        group_members.add_to_group(self.access, self.group.id, added.id)
        return self.done(f"{directory.member_label(self.access, added)} is in {self.group}.", _url(self.group))


@bench_site.page
class EditGroup(GroupFormPage, GroupPage):
    route = "groups/<group_id>/edit/"
    name = "edit_group"

    def prepare(self) -> None:
        super().prepare()
        groups.require_defined_here(self.access, self.group)
        self.title = f"Edit {self.group}"

    def get_initial(self) -> dict[str, Any]:
        return {name: getattr(self.group, name) for name in GroupForm.base_fields}

    def perform(self, **data: Any) -> HttpResponse:
        changed = groups.update_group(self.access, self.group.id, **self.only_changed(**data), confirmed=self.confirmed)
        return self.done(f"Saved {changed}.", _url(changed))


@bench_site.page
class DeleteGroup(GroupPage):
    route = "groups/<group_id>/delete/"
    name = "delete_group"
    intro = "Its members stay, and its permissions stop applying from their next request. This cannot be undone."
    changes = "groups"
    submit = "Delete group"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        groups.require_defined_here(self.access, self.group)
        self.title = f"Delete {self.group}?"

    def consequences(self, **values: Any) -> list[Consequence]:
        members, grants = self.group.members.filter(tenant_id=self.access.tenant_id).count(), self.group.grants.count()
        text = f"This deletes its {counted(grants, 'permission')}, held here by {counted(members, 'member')}."
        return [Consequence(text)] if grants else []

    def perform(self) -> HttpResponse:
        groups.delete_group(self.access, self.group.id, confirmed=self.confirmed)
        return self.done(f"Deleted {self.group}.")


@bench_site.page
class LeaveGroup(GroupPage):
    route = "groups/<group_id>/members/<principal_id>/remove/"
    name = "remove_from_group"
    intro = "They stay in the bench. The group's permissions stop applying from their next request."
    changes = "groups"
    submit = "Take out"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        self.member = directory.member(self.access, self.kwargs["principal_id"])
        self.label = directory.member_label(self.access, self.member)
        self.title = f"Take {self.label} out of {self.group}?"

    def perform(self) -> HttpResponse:
        group_members.remove_from_group(self.access, self.group.id, self.member.id)
        return self.done(f"Took {self.label} out of {self.group}.", _url(self.group))


@bench_site.page
class NewGroupGrant(NewGrant):
    route = "groups/<group_id>/grants/new/"
    name = "new_group_grant"
    submit = "Add permission"

    def prepare(self) -> None:
        self.group = groups.group(self.access, self.kwargs["group_id"])
        groups.require_defined_here(self.access, self.group)
        self.title = f"What may {self.group} do?"

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        for name in ("role", "member", "group"):
            del form.fields[name]
        return form

    def perform(self, **data: Any) -> HttpResponse:
        grant = grants.create_grant(self.access, group_id=self.group.id, **data)
        return self.done(f"{self.group}: {in_plain_words(grant)}.", _url(self.group))


@bench_site.page
class DeleteGroupGrant(DeleteGrant):
    route = "groups/<group_id>/grants/<grant_id>/delete/"
    name = "delete_group_grant"
    title = "Delete this permission?"
    submit = "Delete permission"

    def prepare(self) -> None:
        super().prepare()
        self.group = found(self.grant.group if self.grant.group_id == self.kwargs["group_id"] else None)
        self.intro = f"“{in_plain_words(self.grant)}” stops counting for {self.group} from the next request."
        if self.group.inherit:
            self.intro += " That goes for every bench below too."

    def perform(self) -> HttpResponse:
        grants.delete_grant(self.access, self.grant.id)
        return self.done("Deleted the permission.", _url(self.group))
