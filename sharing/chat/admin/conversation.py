"""The conversation page: in a bench's site for its members, and at /w/<id>/ for a guest."""

from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from sharing.chat import messages
from sharing.chat.admin.transcript import transcript
from sharing.chat.listing import describe_one, liveliest
from sharing.chat.read_state import read_state
from sharing.gate import Conversation, Path, conversation_as, conversations, open_conversation, way_in
from tenancy.sites import bench_site
from tenancy.sites.pages import Page

RAIL_LENGTH = 8


class ConversationPage(Page):
    conversation: Conversation

    def prepare(self) -> None:
        self.conversation = open_conversation(self.access, self.kwargs["workbench_id"])

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        conversation = self.conversation
        api = f"/api/tenants/{conversation.access.tenant_id}/workbenches/{conversation.id}"
        return super().get_context_data(**kwargs, conversation=conversation, api=api, writable=conversation.writable)


@bench_site.page
class WholeConversation(ConversationPage):
    route = "workbenches/<workbench_id>/"
    name = "conversation"
    template_name = "chat/conversation.html"

    def rail(self) -> list[Any]:
        return liveliest(conversations(self.conversation.access), 0, RAIL_LENGTH)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        conversation = self.conversation
        room = describe_one(conversation)
        self.title = room["name"]
        receivers = conversation.workbench.shares.select_related("receiver").order_by("created_at")
        return super().get_context_data(
            room=room,
            rail=self.rail(),
            purpose=conversation.workbench.purpose if conversation.owned else "",
            # Whoever writes should know who else is reading.
            shared_with=[share.receiver for share in receivers] if conversation.owned else [],
            read=read_state(conversation),
            **transcript(conversation, messages.messages(conversation)),
        )


@bench_site.page
class SomeMessages(ConversationPage):
    """The fragments that the page's script asks for."""

    route = "workbenches/<workbench_id>/messages/"
    name = "messages"
    template_name = "chat/fragment.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        conversation, query = self.conversation, self.request.GET
        if "only" in query:
            rows = messages.all_messages(conversation).filter(id=query["only"])
        elif "thread" in query:
            rows = messages.replies(conversation, query["thread"])
        else:
            rows = messages.messages(conversation)
        bounds = {name: messages.event_number(query[name], field=name) for name in ("before", "after") if name in query}
        return super().get_context_data(**transcript(conversation, rows, **bounds))


class GuestPage(ConversationPage):
    def prepare(self) -> None:
        room_id = self.kwargs["workbench_id"]
        self.conversation = conversation_as(self.actor.credential, room_id, room_id)


class GuestMessages(GuestPage, SomeMessages):
    pass


class GuestConversation(GuestPage, WholeConversation):
    """Also the one address of a room that works for everyone: others are sent on to their own bench's page."""

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        room = way_in(self.actor, kwargs["workbench_id"])
        if room.path != Path.GUEST:
            return redirect(f"{room.access.tenant.get_absolute_url()}workbenches/{room.id}/")
        return super().dispatch(request, *args, **kwargs)

    def rail(self) -> list[Any]:
        return []
