from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.utils.html import format_html
from django.utils.http import urlencode

from tenancy.outbox.actions import deliveries, webhooks
from tenancy.outbox.admin.sites import OutboxPage, OwnersList, manager, on_both_sites
from tenancy.outbox.models import Delivery, State
from tenancy.outbox.presenters import delivery_data, last_error, receiver_label
from tenancy.sites import Menu, bench_site, operator_site
from tenancy.sites.lists import Button, Choice, ListAdmin, row_link, two_lines
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import badge, when
from tenancy.text.json import dumps
from tenancy.text.search import address_contains


def state_badge(delivery: Delivery) -> str:
    if delivery.state == State.PENDING:
        return badge("Retrying", "amber") if delivery.failures else badge("Queued")
    return badge("Delivered", "green") if delivery.state == State.DELIVERED else badge("Failed", "red")


@admin.register(Delivery, site=operator_site)
class DeliveryAdmin(ListAdmin):
    route = "deliveries/"
    menu = Menu("Deliveries", "outbox", 51, section="Integrations")
    title = "Deliveries"
    intro = "Webhook events and mail, kept for up to 30 days. What fails is retried for three days."
    empty = "Nothing has been sent yet."
    search_hint = "Search by event, address or webhook-id"
    list_display = ["summary", "status", "queued", "open"]

    def rows(self, request: SiteRequest) -> QuerySet[Delivery]:
        to, state, text = (request.GET.get(name, "").strip() for name in ("to", "state", "q"))
        rows = deliveries.deliveries(manager(request), to=to or None, state=state)
        matches = Q(id=text) | Q(event_type__icontains=text) | Q(address_contains("envelope", text), webhook=None)
        return rows.filter(matches) if text else rows

    def buttons(self, request: SiteRequest) -> list[Button]:
        to = request.GET.get("to")
        replay = [Button("Replay all that failed", f"replay/?{urlencode({'to': to})}")] if to else []
        return replay if request.site is bench_site else [*replay, Button("Send a test mail", "mail/test/")]

    def changelist_view(self, request: SiteRequest, extra_context: dict[str, Any] | None = None) -> Any:
        hooks = [(hook.id, str(hook)) for hook in webhooks.webhooks(manager(request)).order_by("created_at")]
        mail = [] if request.site is bench_site else [(deliveries.MAIL, "Mail")]
        choices = [
            (choice, request.GET.get(choice.parameter, ""))
            for choice in (
                Choice("to", "Receiver", [*mail, *hooks], "Any receiver"),
                Choice("state", "State", State.choices, "Any state"),
            )
        ]
        narrowed = bool(request.GET.get("q")) or any(value for _, value in choices)
        return super().changelist_view(request, {"choices": choices, "narrowed": narrowed})

    @admin.display(description="Event")
    def summary(self, delivery: Delivery) -> str:
        return two_lines(delivery.event_type, f"to {receiver_label(delivery)}")

    def status(self, delivery: Delivery) -> str:
        return format_html("{} <small>{}</small>", state_badge(delivery), (last_error(delivery) or "")[:60])

    def queued(self, delivery: Delivery) -> str:
        return when(delivery.created_at)

    @admin.display(description="Actions")
    def open(self, delivery: Delivery) -> str:
        return row_link("Inspect", f"{delivery.id}/")


@admin.register(Delivery, site=bench_site)
class BenchDeliveryAdmin(OwnersList, DeliveryAdmin):
    menu = Menu("Webhooks", "webhook", 186, section="Settings", tab="Deliveries")
    intro = "What this bench's webhooks were sent. What fails is retried for three days."
    search_hint = "Search by event or webhook-id"


@on_both_sites
class ReplayFailed(OutboxPage):
    route = "deliveries/replay/"
    name = "replay_failed"
    intro = "Everything that gave up, or is waiting for a retry, is sent again now."
    submit = "Replay"

    def prepare(self) -> None:
        self.to = self.request.GET.get("to", deliveries.MAIL if self.request.site is operator_site else None)
        if self.to in (None, deliveries.MAIL):
            self.title = "Replay all mail that failed?" if self.to else "Replay all that failed?"
        else:
            self.title = f"Replay all for “{webhooks.webhook(self.manager, self.to)}” that failed?"

    def perform(self) -> HttpResponse:
        count = deliveries.replay_failed(self.manager, to=self.to)
        return self.done(f"Queued {count:,} again." if count else "Nothing had failed.")


@on_both_sites
class InspectDelivery(OutboxPage):
    route = "deliveries/<delivery_id>/"
    name = "delivery"
    template_name = "outbox/delivery.html"

    def prepare(self) -> None:
        self.delivery = delivery = deliveries.delivery(self.manager, self.kwargs["delivery_id"])
        self.title, self.intro = delivery.event_type, f"To {receiver_label(delivery)}"
        self.data = delivery_data(delivery)
        self.payload = dumps(self.data["payload"], indent=True).decode()
        self.badge = state_badge(delivery)
        self.read_only = delivery.webhook_id is None and delivery.state == State.DELIVERED

    def perform(self) -> HttpResponse:
        deliveries.replay(self.manager, self.delivery.id)
        return self.done("Queued it again.", self.request.path)
