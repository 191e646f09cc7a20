from tenancy.authz.actors import COMMAND_LINE
from tenancy.outbox.actions.webhooks import create_webhook, send_test
from tenancy.outbox.models import Webhook
from tests.permissions import OPERATORS, Route


def furnish(cast):
    hook = create_webhook(COMMAND_LINE, url="https://app.example.com/hook", events=["tenant.expired"]).webhook
    # Some tests put a real server on these rows, and it must send nothing.
    Webhook.objects.update(paused=True)
    return {"webhook_id": hook.id, "delivery_id": send_test(COMMAND_LINE, hook.id).id}


def plant(cast, marker):
    marked = {"url": f"https://example.com/{marker}", "name": marker, "events": ["tenant.expired"]}
    create_webhook(COMMAND_LINE, **marked, tenant_id="globex")
    # Of the whole hub: a delivery's page shows the body as it was sent, and a bench's would hold that bench's id.
    send_test(COMMAND_LINE, create_webhook(COMMAND_LINE, **marked).webhook.id)


API = {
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
    **{f"admin/webhooks/{page}": Route(OPERATORS) for page in ["", "new/"]},
    **{f"admin/webhooks/<webhook_id>/{page}": Route(OPERATORS) for page in ["", "test/", "secret/", "delete/"]},
    **{f"admin/deliveries/{page}": Route(OPERATORS) for page in ["", "replay/", "mail/test/", "<delivery_id>/"]},
}
