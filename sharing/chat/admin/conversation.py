"""The conversation page: in a bench's site for its members, and at /w/<id>/ for a guest."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from sharing.actions.participants import leave_as_guest
from sharing.actions.shares import remove_share_member
from sharing.addresses import link_to, page_of
from sharing.chat import messages
from sharing.chat.admin.transcript import transcript
from sharing.chat.audience import audience_of
from sharing.chat.listing import describe_one, liveliest
from sharing.chat.read_state import position_read
from sharing.chat.unread_replies import unread_threads
from sharing.gate import Conversation, Path, conversation_as, conversations, open_conversation, way_in
from tenancy.errors import NotFound, found
from tenancy.sites import bench_site
from tenancy.sites.pages import FormPage, Page

SIDEBAR_LENGTH = 8


class ConversationPage(Page):
    conversation: Conversation

    def open(self, room_id: str) -> Conversation:
        return open_conversation(self.access, room_id)

    def prepare(self) -> None:
        self.conversation = self.open(self.kwargs["workbench_id"])

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        conversation = self.conversation
        return super().get_context_data(
            **kwargs,
            conversation=conversation,
            api=f"/api/tenants/{conversation.access.tenant_id}/workbenches/{conversation.id}",
            writable=conversation.writable,
            manages=conversation.rank is not None,
        )


@bench_site.page
class ConversationStatus(ConversationPage):
    """What can change with no event in the room's own stream, and so is polled: its readers, and unread counts."""

    route = "workbenches/<workbench_id>/status/"
    name = "conversation_status"
    template_name = "chat/status.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        conversation = self.conversation
        room, audience = describe_one(conversation), audience_of(conversation)
        self.title = room["name"]
        threads = unread_threads(conversation.person).filter(workbench_id=conversation.id).order_by("id")
        rooms = [] if conversation.path == Path.GUEST else conversations(conversation.access)
        return super().get_context_data(
            **kwargs,
            room=room,
            audience=audience,
            unnamed_shares=audience["shares"] - len(audience["sharedWith"]),
            unread_thread=threads.first() if room["unreadReplies"] else None,
            rail=liveliest(rooms, 0, SIDEBAR_LENGTH),
        )


@bench_site.page
class WholeConversation(ConversationStatus):
    route = "workbenches/<workbench_id>/"
    name = "conversation"
    template_name = "chat/conversation.html"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return super().dispatch(request, *args, **kwargs)
        except NotFound:
            # They may reach the room through another bench than the one in this address.
            if (page := page_of(way_in(self.actor, kwargs["workbench_id"]))) == request.path:
                raise
            return redirect(page)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        conversation = self.conversation
        return super().get_context_data(
            purpose=conversation.workbench.purpose if conversation.owned else "",
            link=link_to(conversation.id),
            position_read=position_read(conversation),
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


@bench_site.page
class LeaveConversation(ConversationPage, FormPage):
    """For a share member. The owning bench's people leave from the workbench's settings."""

    route = "workbenches/<workbench_id>/leave/"
    name = "leave_conversation"
    template_name = "sharing/form.html"
    intro = "What you wrote stays. To come back, an owner or admin of this bench must add you again."
    submit = "Leave"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        if self.conversation.owned:
            raise NotFound
        self.title, self.back = f"Leave {self.conversation.name}?", ("Conversation", page_of(self.conversation))

    def perform(self) -> HttpResponse:
        remove_share_member(self.access, self.conversation.id, found(self.access.principal_id))
        return self.done(f"You left {self.conversation.name}.")


class GuestPage(ConversationPage):
    # Open to a sign-in through a bench's provider, since it asks the gate about all that it shows.
    within_reach = True

    def open(self, room_id: str) -> Conversation:
        return conversation_as(self.actor.credential, room_id, room_id)


class GuestMessages(GuestPage, SomeMessages):
    pass


class GuestStatus(GuestPage, ConversationStatus):
    pass


class GuestLeave(GuestPage, LeaveConversation):
    intro = "What you wrote stays. To come back, you will need a new invite."

    def perform(self) -> HttpResponse:
        leave_as_guest(self.conversation)
        return self.done(f"You left {self.conversation.name}.", "/account/")


class GuestConversation(GuestPage, WholeConversation):
    """Also the one address of a room that works for everyone: others are sent on to their own bench's page."""

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        room = way_in(self.actor, kwargs["workbench_id"])
        return super().dispatch(request, *args, **kwargs) if room.path == Path.GUEST else redirect(page_of(room))
