"""Routes under `workbenches/<workbench_id>`, which pass the gate before they read any input."""

from typing import Any, TypeVar, cast

from rest_framework.request import Request

from sharing.gate import ACTING_KINDS, Conversation, Room, open_conversation, own_room
from tenancy.rest.views import TenantView
from tenancy.text.json import json_response

Data = TypeVar("Data")


def made_or_found(data: Data, created: bool) -> Data:
    """Answers 201 or 200. Typed as its data, which is what the API reference should describe."""
    return cast(Data, json_response(data, 201 if created else 200))


class OwnRoomView(TenantView):
    tenant_kinds = ACTING_KINDS
    room: Room

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.room = own_room(self.access, kwargs["workbench_id"])


class ConversationView(TenantView):
    tenant_kinds = ACTING_KINDS
    conversation: Conversation

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.conversation = open_conversation(self.access, kwargs["workbench_id"])
