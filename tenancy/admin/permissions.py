from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import capfirst

from tenancy import directory
from tenancy.actions import grants, groups
from tenancy.authz import checks
from tenancy.authz.resources import HUB_RESOURCES
from tenancy.errors import found
from tenancy.extensions.scope import resource_of, team_models
from tenancy.models import Effect, Grant
from tenancy.presenters import explained
from tenancy.sites import Menu, bench_site
from tenancy.sites.fields import LifetimeField, Suggesting
from tenancy.sites.lists import Button, ListAdmin, row_link
from tenancy.sites.pages import FormPage, OwnersPage
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import badge, when
from tenancy.text.search import text_contains

MEMBER_HELP = "An email address, or the name of a member or agent."
ACTIONS = {
    "read": "Look at it",
    "manage": "Change the hub's own resources, or delete your app's rows",
    "write": "Post in a workbench, or change your app's rows",
    "create": "Add rows of your app",
}


def resources() -> dict[str, str]:
    hubs = {name: resource.label for name, resource in HUB_RESOURCES.items()}
    teams = {resource_of(model): capfirst(model._meta.verbose_name_plural) for model in team_models()}
    return {**hubs, "workbench:*": "Workbenches and DMs", **teams}


def in_plain_words(grant: Grant) -> str:
    """Such as "May read any invoice". A pattern that has no plain words is shown as it is."""
    kind, _, key = grant.resource.partition(":")
    if grant.resource == "*":
        thing = "anything"
    elif grant.resource in HUB_RESOURCES:
        thing = f"“{HUB_RESOURCES[grant.resource].label}”"
    elif key == "*" and "*" not in kind:
        thing = f"any {kind}"
    else:
        thing = f"whatever matches {grant.resource}" if "*" in grant.resource else f"{kind} {key}".strip()
    allows = grant.effect == Effect.ALLOW
    deed = f"do {'everything' if allows else 'anything'} to" if grant.action == "*" else grant.action
    words = f"{'May' if allows else 'May not'} {deed} {thing}"
    if grant.expires_at is None:
        return words
    return f"{words} (expired)" if grant.expires_at <= timezone.now() else f"{words}, until {grant.expires_at:%Y-%m-%d}"


@admin.register(Grant, site=bench_site)
class GrantAdmin(ListAdmin):
    route = "grants/"
    menu = Menu("Permissions", "shield_person", 130, section="Settings", tab="Grants")
    title = "Permissions"
    intro = "Grants refine what admins and members may do, here and in your own product. No grant limits an owner."
    empty = "Only the built-in rules apply: admins manage, members read. An owner can add a grant to go further."
    resource = "grants"
    search_hint = "Search by resource or action"
    list_display = ["verdict", "what", "on", "expires"]

    def rows(self, request: SiteRequest) -> QuerySet[Grant]:
        return grants.grants_of(request.access).filter(text_contains(request.GET.get("q", ""), "resource", "action"))

    def get_list_display(self, request: SiteRequest) -> list[Any]:
        def who(grant: Grant) -> str:
            if grant.group:
                return f"Group: {grant.group}"
            return directory.member_label(request.access, grant.principal) if grant.principal else f"All {grant.role}s"

        def actions(grant: Grant) -> str:
            stays = request.access.expired and grant.effect == Effect.DENY
            return "" if stays else row_link("Delete", f"{grant.id}/delete/")

        return [who, *self.list_display, *[actions] * request.access.is_owner]

    def buttons(self, request: SiteRequest) -> list[Button]:
        return [Button("New grant", "new/", primary=True)] if request.access.is_owner else []

    @admin.display(description="Effect")
    def verdict(self, grant: Grant) -> str:
        return badge(grant.get_effect_display(), "green" if grant.effect == Effect.ALLOW else "red")

    @admin.display(description="Action")
    def what(self, grant: Grant) -> str:
        return format_html("<code>{}</code>", grant.action)

    @admin.display(description="Resource")
    def on(self, grant: Grant) -> str:
        return format_html("<code>{}</code>", grant.resource)

    def expires(self, grant: Grant) -> str:
        return badge("Expired") if grant.expires_at and grant.expires_at <= timezone.now() else when(grant.expires_at)


class GrantForm(forms.Form):
    role = forms.ChoiceField(
        label="Who",
        choices=[
            ("member", "All members"),
            ("admin", "All admins"),
            ("group", "A group"),
            ("one", "One member or agent"),
        ],
        initial="member",
        widget=forms.RadioSelect,
    )
    group = forms.CharField(required=False, help_text="Its name.", widget=forms.TextInput({"data-when": "role=group"}))
    member = forms.CharField(required=False, help_text=MEMBER_HELP, widget=forms.TextInput({"data-when": "role=one"}))
    effect = forms.ChoiceField(choices=Effect.choices)
    action = forms.CharField(
        widget=Suggesting(lambda: ACTIONS),
        help_text="One of the hub's, or your product's, such as approve. * matches anything.",
    )
    resource = forms.CharField(
        widget=Suggesting(resources), help_text="One of the hub's, or your product's, such as invoice:42 or invoice:*."
    )
    expires_at = LifetimeField(initial=None)


@bench_site.page
class NewGrant(OwnersPage):
    route = "grants/new/"
    name = "new_grant"
    title = "New grant"
    intro = "When several grants match, the most specific resource wins, then the most specific action, then deny."
    form_class = GrantForm
    submit = "Add grant"

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        if self.access.expired:
            form.fields["effect"].choices = [(Effect.DENY, Effect.DENY.label)]
        return form

    def perform(self, **data: Any) -> HttpResponse:
        role, group, member = data.pop("role"), data.pop("group"), data.pop("member")
        if role == "group":
            subject = {"group_id": groups.group_named(self.access, group).id}
        else:
            subject = (
                {"principal_id": directory.member_named(self.access, member).id} if role == "one" else {"role": role}
            )
        return self.done(f"Added: {grants.create_grant(self.access, **{**subject, **data})}.")


@bench_site.page
class DeleteGrant(OwnersPage):
    route = "grants/<grant_id>/delete/"
    name = "delete_grant"
    title = "Delete this grant?"
    submit = "Delete grant"
    dangerous = True

    def prepare(self) -> None:
        self.grant = found(grants.grants_of(self.access).filter(id=self.kwargs["grant_id"]).first())
        self.closes_on_expiry = self.grant.effect == Effect.DENY
        self.intro = f"“{self.grant}” stops counting from the next request."

    def perform(self) -> HttpResponse:
        grants.delete_grant(self.access, self.grant.id)
        return self.done("Deleted the grant.")


class QuestionForm(forms.Form):
    member = forms.CharField(label="Can", help_text=MEMBER_HELP)
    action = forms.CharField(
        label="take the action", initial="read", max_length=255, widget=Suggesting(lambda: ACTIONS)
    )
    resource = forms.CharField(
        label="on the resource",
        help_text="Such as invoice:42 or members.",
        max_length=255,
        widget=Suggesting(resources),
    )


@bench_site.page
class CanThisPerson(FormPage):
    route = "explain/"
    name = "explain"
    menu = Menu("Permissions", "shield_person", 131, section="Settings", tab="Can this person…?")
    title = "Permissions"
    intro = "Ask what your product would ask, and see which rule decides."
    template_name = "bench/explain.html"
    form_class = QuestionForm
    submit = "Check"

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.access.is_owner_or_admin

    def perform(self, member: str, action: str, resource: str) -> HttpResponse:
        decision = checks.check_member(self.access, directory.member_named(self.access, member), action, resource)
        context = self.get_context_data(
            answer=explained(self.access, decision), because=checks.REASONS[decision.reason]
        )
        return self.render_to_response(context)
