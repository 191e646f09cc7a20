from typing import Any

from django.http import FileResponse, HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from typing_extensions import TypedDict

from sharing.api.base import ConversationView, made_or_found
from sharing.chat import blobs, blocks, editing, messages, read_state
from sharing.chat.audience import AudienceData, audience_of
from sharing.chat.blobs import BlobData
from sharing.chat.blocks import ResponsesData
from sharing.chat.events import announce_typing
from sharing.chat.messages import MessageData, message_data, message_page
from sharing.chat.parts import Draft, Text
from sharing.chat.read_state import ReadStateData
from sharing.chat.stream.opening import open_stream
from sharing.chat.unread_replies import mark_thread_read
from tenancy.errors import Invalid
from tenancy.rest.formats import JSONParser
from tenancy.rest.inputs import Body, Query
from tenancy.rest.paging import Page, PageQuery
from tenancy.rest.views import endpoint

_FILE_FORM = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}, "required": ["file"]}


class Reply(Draft):
    message_id: str


class NewText(Body):
    text: Text


class ThreadReadData(TypedDict):
    unreadReplies: int


class LastSeen(Body):
    last_seen_id: str


class NewAnswer(Body):
    answer: str


class Resumption(Query):
    last_event_id: str | None = None


class Messages(ConversationView):
    @endpoint()
    def get(self, workbench_id: str, query: PageQuery) -> Page[MessageData]:
        """List messages, newest first."""
        return message_page(self.conversation, messages.messages(self.conversation), query)

    @endpoint(status=201, or_found=True)
    def post(self, workbench_id: str, body: Draft) -> MessageData:
        """Post a message.

        Repeating a `clientId` answers 200 with the message that it first posted.
        """
        message, created = messages.post_message(self.conversation, body)
        return made_or_found(message_data(message, with_threads=self.conversation.owned), created)


class OneMessage(ConversationView):
    @endpoint()
    def get(self, workbench_id: str, message_id: str) -> MessageData:
        """Read a message or a reply."""
        return messages.messages_data(self.conversation, [messages.message(self.conversation, message_id)])[0]

    @endpoint()
    def patch(self, workbench_id: str, message_id: str, body: NewText) -> MessageData:
        """Replace the text of your own message.

        Its files and blocks stay.
        """
        edited = editing.edit_message(self.conversation, message_id, text=body.text)
        return message_data(edited, with_threads=self.conversation.owned)

    @endpoint()
    def delete(self, workbench_id: str, message_id: str) -> None:
        """Delete your own message, or any in a workbench that you manage.

        An empty message with `deletedAt` takes its place. Its replies stay.
        """
        editing.delete_message(self.conversation, message_id)


class Audience(ConversationView):
    @endpoint()
    def get(self, workbench_id: str) -> AudienceData:
        """Learn who can read a conversation."""
        return audience_of(self.conversation)


class Threads(ConversationView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.conversation.require_owned()

    @endpoint()
    def get(self, workbench_id: str, query: PageQuery) -> Page[MessageData]:
        """List the messages that have replies, newest first."""
        return message_page(self.conversation, messages.threads(self.conversation), query)

    @endpoint(status=201, or_found=True)
    def post(self, workbench_id: str, body: Reply) -> MessageData:
        """Reply to a message, where only the owning bench sees it."""
        reply, created = messages.post_message(self.conversation, body, thread_id=body.message_id)
        return made_or_found(message_data(reply, with_threads=True), created)


class Thread(ConversationView):
    @endpoint()
    def get(self, workbench_id: str, message_id: str, query: PageQuery) -> Page[MessageData]:
        """List the replies to a message, newest first."""
        return message_page(self.conversation, messages.replies(self.conversation, message_id), query)


class ThreadReadPosition(ConversationView):
    @endpoint()
    def put(self, workbench_id: str, message_id: str, body: LastSeen) -> ThreadReadData:
        """Mark a reply, and all before it in its thread, as read."""
        root = messages.thread_root(self.conversation, message_id)
        return {"unreadReplies": mark_thread_read(self.conversation, root, last_seen_id=body.last_seen_id)}


class ReadPosition(ConversationView):
    @endpoint()
    def get(self, workbench_id: str) -> ReadStateData:
        """Learn how far you have read."""
        return read_state.read_state(self.conversation)

    @endpoint()
    def put(self, workbench_id: str, body: LastSeen) -> ReadStateData:
        """Mark a message, and all before it, as read.

        It never moves backwards.
        """
        read_state.mark_read(self.conversation, last_seen_id=body.last_seen_id)
        return read_state.read_state(self.conversation)


class TypingSignal(ConversationView):
    @endpoint(status=202)
    def post(self, workbench_id: str) -> None:
        """Tell the open streams that you are typing."""
        announce_typing(self.conversation)


class Blobs(ConversationView):
    parser_classes = (MultiPartParser, JSONParser)

    @extend_schema(request={"multipart/form-data": _FILE_FORM})
    @endpoint(status=201)
    def post(self, workbench_id: str) -> BlobData:
        """Upload a file, to post as a part of a message."""
        files = self.request.FILES.getlist("file") if self.request.content_type.startswith("multipart/") else []
        if len(files) != 1:
            raise Invalid("file_required", "Send one file as multipart/form-data, in the field `file`.", field="file")
        return blobs.blob_data(blobs.upload(self.conversation, files[0]))


class OneBlob(ConversationView):
    @endpoint()
    def get(self, workbench_id: str, blob_id: str) -> FileResponse:
        """Download a file."""
        return blobs.download(self.conversation, blob_id)


class BlockResponses(ConversationView):
    @endpoint()
    def get(self, workbench_id: str, message_id: str, block_id: str, query: PageQuery) -> ResponsesData:
        """Read the responses to a poll or question.

        Only a question's author gets its `answers`.
        """
        return blocks.find_block(self.conversation, message_id, block_id).responses(query)

    @endpoint()
    def post(self, workbench_id: str, message_id: str, block_id: str, body: NewAnswer) -> ResponsesData:
        """Answer a poll or question, replacing your earlier answer."""
        block = blocks.find_block(self.conversation, message_id, block_id)
        blocks.respond(block, answer=body.answer)
        return block.responses(PageQuery())


class Stream(ConversationView):
    @endpoint(media_type="text/event-stream")
    def get(self, workbench_id: str, query: Resumption) -> HttpResponse:
        """Follow a conversation, as server-sent events.

        The `Last-Event-ID` header, or failing that `lastEventId`, resumes after that event.
        """
        last_event_id = self.request.headers.get("Last-Event-ID") or query.last_event_id
        return open_stream(self.request._request, self.conversation, last_event_id)
