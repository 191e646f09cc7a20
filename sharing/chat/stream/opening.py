"""A stream is opened by an ordinary request, so that all the middleware and both gates see it.

The ASGI handler gives that request a ticket. The view leaves its findings under the ticket, and the handler then
keeps the response open.
"""

from dataclasses import dataclass, field

from django.http import HttpRequest, HttpResponse

from accesspolicy.usage.caps import tightest_bounds
from accesspolicy.usage.engine.limits import DEFAULT_CAPS
from sharing.chat.messages import event_number
from sharing.chat.stream.counting import Limit, register
from sharing.chat.stream.reading import Position, Reader, collect
from sharing.chat.stream.reauthorization import pass_of
from sharing.gate import Conversation
from tenancy.caps import Cap

TICKET_HEADER = "x-stream-ticket"
RETRY_MILLISECONDS = 1000
# Where the server notes whose share a request uses: an agent's streams count as those of the person who made it.
CALLER = "workbench.caller"


@dataclass
class Ticket:
    reader: Reader | None = None
    # The limits that the stream counts against, until it closes.
    counted: list[Limit] = field(default_factory=list)


tickets: dict[str, Ticket] = {}


def _limits(request: HttpRequest, conversation: Conversation) -> list[Limit]:
    acting = conversation.access.tenant_id
    # A guest acts in the room itself.
    bench_id = conversation.owner_id if acting == conversation.id else acting
    caller = request.META.get(CALLER, conversation.person)
    bounds = tightest_bounds(bench_id, Cap.STREAMS, Cap.STREAMS_PER_CALLER)
    in_all, each = bounds[Cap.STREAMS], bounds[Cap.STREAMS_PER_CALLER]
    return [
        Limit(f"{caller} {each.link.id}", each.max, "You have"),
        # Or ten benches would give one caller ten times as many.
        Limit(caller, max(each.max, DEFAULT_CAPS[Cap.STREAMS_PER_CALLER]), "You have"),
        Limit(in_all.link.id, in_all.max, "This bench has"),
    ]


def open_stream(request: HttpRequest, conversation: Conversation, last_event_id: str | None) -> HttpResponse:
    after = conversation.last_event
    if last_event_id is not None:
        after = min(after, event_number(last_event_id, field="Last-Event-ID"))
    reader = Reader(pass_of(request, conversation), Position(after, conversation.last_typing), conversation.owner_id)
    body = b"retry: %d\n" % RETRY_MILLISECONDS
    # Without an id, a client that loses its connection before the first event would have nothing to resume from.
    body += b"id: %d\n\n" % after if last_event_id is None else b"\n"
    if ticket := tickets.get(request.headers.get(TICKET_HEADER, "")):
        limits = _limits(request, conversation)
        register(limits)
        ticket.reader, ticket.counted = reader, limits
    elif delivery := collect(conversation.id, [reader]).get(reader):
        # Under plain WSGI the answer ends here, and the client polls by reconnecting.
        body += (delivery.frames or b"") + b"id: %d\n\n" % delivery.end.event
    headers = {"Cache-Control": "no-store, no-transform", "X-Accel-Buffering": "no"}
    return HttpResponse(body, content_type="text/event-stream", headers=headers)
