from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import enter
from tenancy.outbox.actions.webhooks import create_webhook, send_test
from tenancy.outbox.models import Webhook
from tests.permissions import OPERATORS, OWNERS, Route


def furnish(cast):
    hook = create_webhook(COMMAND_LINE, url="https://app.example.com/hook", events=["tenant.expired"]).webhook
    acme = cast.ada.access(cast.acme)
    own = create_webhook(acme, url="https://acme.example.com/hook", events=["tenant.expired"]).webhook
    # Some tests put a real server on these rows, and it must send nothing.
    Webhook.objects.update(paused=True)
    return {
        "webhook_id": hook.id,
        "delivery_id": send_test(COMMAND_LINE, hook.id).id,
        "own_webhook_id": own.id,
        "own_delivery_id": send_test(acme, own.id).id,
    }


def plant(cast, marker):
    marked = {"url": f"https://example.com/{marker}", "name": marker, "events": ["tenant.expired"]}
    create_webhook(COMMAND_LINE, **marked, tenant_id="globex")
    globex = enter(COMMAND_LINE, "globex")
    send_test(globex, create_webhook(globex, **marked).webhook.id)
    # Of the whole hub: a delivery's page shows the body as it was sent, and a bench's would hold that bench's id.
    send_test(COMMAND_LINE, create_webhook(COMMAND_LINE, **marked).webhook.id)


T = "tenants/<tenant>"
B = "t/<tenant>/"
OWN = {"webhook_id": "<own_webhook_id>", "delivery_id": "<own_delivery_id>"}

API = {
    f"GET {T}/webhooks/event-types": Route(OWNERS),
    f"GET {T}/webhooks": Route(OWNERS),
    f"POST {T}/webhooks": Route(OWNERS, {"url": "https://acme.example.com/other"}),
    f"GET {T}/webhooks/<webhook_id>": Route(OWNERS, params=OWN),
    f"PATCH {T}/webhooks/<webhook_id>": Route(OWNERS, {"paused": True}, params=OWN),
    f"DELETE {T}/webhooks/<webhook_id>": Route(OWNERS, params=OWN),
    f"POST {T}/webhooks/<webhook_id>/secret": Route(OWNERS, params=OWN),
    f"POST {T}/webhooks/<webhook_id>/test": Route(OWNERS, params=OWN),
    f"GET {T}/webhooks/deliveries": Route(OWNERS),
    f"POST {T}/webhooks/deliveries/replay": Route(OWNERS, {"to": "<own_webhook_id>"}),
    f"GET {T}/webhooks/deliveries/<delivery_id>": Route(OWNERS, params=OWN),
    f"POST {T}/webhooks/deliveries/<delivery_id>/replay": Route(OWNERS, params=OWN),
    "POST mail/test": Route(OPERATORS, {"to": "someone@example.com"}),
    "GET webhooks/event-types": Route(OPERATORS),
    "GET webhooks": Route(OPERATORS),
    "POST webhooks": Route(OPERATORS, {"url": "https://app.example.com/other"}),
    "GET webhooks/<webhook_id>": Route(OPERATORS),
    "PATCH webhooks/<webhook_id>": Route(OPERATORS, {"paused": True}),
    "DELETE webhooks/<webhook_id>": Route(OPERATORS),
    "POST webhooks/<webhook_id>/secret": Route(OPERATORS),
    "POST webhooks/<webhook_id>/test": Route(OPERATORS),
    "GET webhooks/deliveries": Route(OPERATORS),
    "POST webhooks/deliveries/replay": Route(OPERATORS, {"to": "<webhook_id>"}),
    "GET webhooks/deliveries/<delivery_id>": Route(OPERATORS),
    "POST webhooks/deliveries/<delivery_id>/replay": Route(OPERATORS),
}

PAGES = {
    **{f"{B}webhooks/{page}": Route(OWNERS) for page in ["", "new/"]},
    **{f"{B}webhooks/<webhook_id>/{page}": Route(OWNERS, params=OWN) for page in ["", "test/", "secret/", "delete/"]},
    **{f"{B}deliveries/{page}": Route(OWNERS, params=OWN) for page in ["", "replay/", "<delivery_id>/"]},
    **{f"admin/webhooks/{page}": Route(OPERATORS) for page in ["", "new/"]},
    **{f"admin/webhooks/<webhook_id>/{page}": Route(OPERATORS) for page in ["", "test/", "secret/", "delete/"]},
    **{f"admin/deliveries/{page}": Route(OPERATORS) for page in ["", "replay/", "mail/test/", "<delivery_id>/"]},
}
