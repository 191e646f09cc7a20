"""A stream is opened by an ordinary request, so that all the middleware and both gates see it.

The ASGI handler gives that request a ticket. The view leaves its findings under the ticket, and the handler then
keeps the response open.
"""

from django.http import HttpRequest, HttpResponse

from sharing.chat.messages import event_number
from sharing.chat.stream.reading import Position, Reader, collect
from sharing.chat.stream.reauthorization import pass_of
from sharing.gate import Conversation

TICKET_HEADER = "x-stream-ticket"
RETRY_MILLISECONDS = 1000

tickets: dict[str, Reader | None] = {}


def open_stream(request: HttpRequest, conversation: Conversation, last_event_id: str | None) -> HttpResponse:
    after = conversation.last_event
    if last_event_id is not None:
        after = min(after, event_number(last_event_id, field="Last-Event-ID"))
    reader = Reader(pass_of(request, conversation), Position(after, conversation.last_typing))
    body = b"retry: %d\n" % RETRY_MILLISECONDS
    # Without an id, a client that loses its connection before the first event would have nothing to resume from.
    body += b"id: %d\n\n" % after if last_event_id is None else b"\n"
    ticket = request.headers.get(TICKET_HEADER, "")
    if ticket in tickets:
        tickets[ticket] = reader
    elif delivery := collect(conversation.id, [reader]).get(reader):
        # Under plain WSGI the answer ends here, and the client polls by reconnecting.
        body += (delivery.frames or b"") + b"id: %d\n\n" % delivery.end.event
    headers = {"Cache-Control": "no-store, no-transform", "X-Accel-Buffering": "no"}
    return HttpResponse(body, content_type="text/event-stream", headers=headers)
