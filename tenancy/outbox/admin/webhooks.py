from itertools import groupby
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import F, QuerySet, Sum
from django.http import HttpResponse
from django.utils.html import format_html, format_html_join

from tenancy.audit.catalogue import event_types, family_of
from tenancy.outbox.actions import webhooks
from tenancy.outbox.admin.sites import OutboxPage, OwnersList, manager, on_both_sites
from tenancy.outbox.models import State, Webhook
from tenancy.sites import Menu, bench_site, operator_site
from tenancy.sites.lists import Button, ListAdmin, row_link, two_lines
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import badge

SECRET_NOTE = "Give it to any Standard Webhooks library to verify requests. Keep it safe: it will not be shown again."
STATUS_BADGES = {"active": ("Active", "green"), "failing": ("Failing", "red"), "paused": ("Paused",)}


def _events_help() -> str:
    rows = (
        (family, ", ".join(name.partition(".")[2] for name in names))
        for family, names in groupby(event_types(), family_of)
    )
    return format_html(
        "Types between commas, such as member.joined or invite.*, or * for all. The hub has these:<ul>{}</ul>",
        format_html_join("", "<li><code>{}.</code> {}</li>", rows),
    )


@admin.register(Webhook, site=operator_site)
class WebhookAdmin(ListAdmin):
    route = "webhooks/"
    menu = Menu("Webhooks", "webhook", 50, section="Integrations")
    title = "Webhooks"
    intro = "The hub sends each of these URLs a signed request when something changes."
    empty = "Nothing is listening yet. Add a URL to hear when people join, benches change or a quota runs low."
    list_display = ["receiver", "event_types", "scope", "status", "open"]

    def rows(self, request: SiteRequest) -> QuerySet[Webhook]:
        return webhooks.webhooks(manager(request))

    def buttons(self, request: SiteRequest) -> list[Button]:
        return [Button("New webhook", "new/", primary=True)]

    def receiver(self, hook: Webhook) -> str:
        return two_lines(str(hook), hook.url)

    @admin.display(description="Events")
    def event_types(self, hook: Webhook) -> str:
        return "All" if hook.events == "*" else format_html_join(" ", "<code>{}</code>", zip(hook.events.split()))

    @admin.display(description="From")
    def scope(self, hook: Webhook) -> str:
        return two_lines(hook.tenant.name, "and all under it") if hook.tenant else "The whole hub"

    def status(self, hook: Webhook) -> str:
        return badge(*STATUS_BADGES[hook.status])

    @admin.display(description="Actions")
    def open(self, hook: Webhook) -> str:
        return row_link("Manage", f"{hook.id}/")


@admin.register(Webhook, site=bench_site)
class BenchWebhookAdmin(OwnersList, WebhookAdmin):
    menu = Menu("Webhooks", "webhook", 185, section="Settings", tab="Webhooks")
    intro = "Each of these URLs gets a signed request when something changes in this bench, or in one under it."
    empty = "Nothing is listening yet. Add a public URL to stream this bench's audit log to your own systems."
    list_display = ["receiver", "event_types", "status", "open"]


class WebhookForm(forms.Form):
    field_order = ["url", "name", "tenant_id", "paused", "events"]
    url = forms.CharField(label="URL", widget=forms.URLInput({"placeholder": "https://app.example.com/webhooks"}))
    name = forms.CharField(required=False)
    events = forms.CharField(initial="*", help_text=_events_help())


class NewWebhookForm(WebhookForm):
    tenant_id = forms.CharField(
        label="Bench", required=False, help_text="A bench's slug, to hear only from it and all under it."
    )


class EditWebhookForm(WebhookForm):
    paused = forms.BooleanField(required=False, help_text="Deliveries wait, for up to 30 days, until you resume.")


@on_both_sites
class NewWebhook(OutboxPage):
    route = "webhooks/new/"
    name = "new_webhook"
    title = "New webhook"
    submit = "Create webhook"

    def prepare(self) -> None:
        self.form_class = NewWebhookForm
        if self.request.site is bench_site:
            self.form_class, self.closes_on_expiry = WebhookForm, True
            self.intro = (
                "It hears from the benches whose audit log you may read, and pauses if you stop being an owner."
            )

    def perform(self, url: str, name: str, events: str, tenant_id: str = "") -> HttpResponse:
        new = webhooks.create_webhook(self.manager, url=url, name=name, events=[events], tenant_id=tenant_id or None)
        return self.reveal(title="The webhook is ready", label="Signing secret", secret=new.secret, note=SECRET_NOTE)


class WebhookPage(OutboxPage):
    heading = "{}"

    def prepare(self) -> None:
        self.hook = webhooks.webhook(self.manager, self.kwargs["webhook_id"])
        self.title = self.heading.format(self.hook)


@on_both_sites
class EditWebhook(WebhookPage):
    route = "webhooks/<webhook_id>/"
    name = "webhook"
    template_name = "outbox/webhook.html"
    form_class = EditWebhookForm

    def prepare(self) -> None:
        super().prepare()
        self.intro = f"Hears from {f'{self.hook.tenant} and all under it' if self.hook.tenant else 'the whole hub'}."
        if self.hook.of_bench:
            self.intro += " It gets only what its maker may read. To redirect or resume it is to become its maker."
        self.deliveries_url = self.request.site.url("outbox_delivery_changelist")
        if waiting := self.hook.backlog.aggregate(count=Sum(F("size") - F("position")))["count"]:
            self.intro += f" {waiting:,} more events wait behind its pending deliveries."

    def get_initial(self) -> dict[str, Any]:
        hook = self.hook
        return {"url": hook.url, "name": hook.name, "events": ", ".join(hook.events.split()), "paused": hook.paused}

    def perform(self, events: str, **values: Any) -> HttpResponse:
        changes = self.only_changed(events=[events], **values)
        return self.done(f"Saved “{webhooks.update_webhook(self.manager, self.hook.id, **changes)}”.")


@on_both_sites
class SendTestEvent(WebhookPage):
    route = "webhooks/<webhook_id>/test/"
    name = "test_webhook"
    heading = "Send “{}” a test event?"
    intro = "It is signed like any other, and has the type webhook.test."
    submit = "Send test event"

    def perform(self) -> HttpResponse:
        delivery = webhooks.send_test(self.manager, self.hook.id)
        return self.done("Queued a test event.", self.request.site.url("delivery", delivery.id))


@on_both_sites
class RotateSecret(WebhookPage):
    route = "webhooks/<webhook_id>/secret/"
    name = "rotate_webhook_secret"
    heading = "Replace the secret of “{}”?"
    intro = "For 24 hours requests are signed with both the old secret and the new, so that you can switch with no gap."
    submit = "Replace secret"

    def perform(self) -> HttpResponse:
        secret = webhooks.rotate_secret(self.manager, self.hook.id).secret
        return self.reveal(title="The new secret is ready", label="Signing secret", secret=secret, note=SECRET_NOTE)


@on_both_sites
class DeleteWebhook(WebhookPage):
    route = "webhooks/<webhook_id>/delete/"
    name = "delete_webhook"
    heading = "Delete “{}”?"
    submit = "Delete webhook"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        # Not among `consequences`: on a busy hub the number would change before anyone could agree to it.
        waiting = self.hook.deliveries.filter(state=State.PENDING).count()
        self.intro = f"Its deliveries go too, {waiting:,} of them queued and not yet sent. This cannot be undone."

    def perform(self) -> HttpResponse:
        webhooks.delete_webhook(self.manager, self.hook.id)
        return self.done(f"Deleted “{self.hook}”.")
