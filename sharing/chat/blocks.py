"""Answers to the polls and questions in messages."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NotRequired

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone
from typing_extensions import TypedDict

from sharing.chat.events import Sender, next_event, publish, sender_of
from sharing.chat.messages import message
from sharing.chat.models import Answer, Event, EventKind
from sharing.gate import Conversation
from tenancy.errors import Invalid, found
from tenancy.rest.paging import PageQuery, page
from tenancy.text.cleaning import is_visible

MAX_ANSWER_LENGTH = 4000


class AnswerData(TypedDict):
    sender: Sender
    answer: str
    createdAt: datetime


class ResponsesData(TypedDict):
    tally: dict[str, int]
    total: int
    own: str | None
    answers: NotRequired[list[AnswerData]]
    nextCursor: NotRequired[str | None]


def answer_data(answer: Answer) -> AnswerData:
    return {"sender": answer.sender, "answer": answer.text, "createdAt": answer.created_at}


@dataclass
class Block:
    conversation: Conversation
    message: Event
    part: dict[str, Any]

    @property
    def is_poll(self) -> bool:
        return bool(self.part["type"] == "poll")

    @property
    def answers(self) -> QuerySet[Answer]:
        return Answer.objects.filter(message_id=self.message.id, block_id=self.part["id"])

    def counts(self) -> tuple[dict[str, int], int]:
        """The tally and the total. A question has no tally, which would give its answers away."""
        if not self.is_poll:
            return {}, self.answers.count()
        votes = dict(self.answers.values_list("text").annotate(Count("id")))
        return {option: votes.get(option, 0) for option in self.part["options"]}, sum(votes.values())

    def responses(self, query: PageQuery) -> ResponsesData:
        tally, total = self.counts()
        own = self.answers.filter(person=self.conversation.person).values_list("text", flat=True).first()
        data: ResponsesData = {"tally": tally, "total": total, "own": own}
        if not self.is_poll and self.message.person == self.conversation.person:
            answers = page(self.answers, query, answer_data)
            data["answers"], data["nextCursor"] = answers["data"], answers["nextCursor"]
        return data


def blocks_in(conversation: Conversation, holder: Event) -> list[Block]:
    return [Block(conversation, holder, part) for part in holder.data["parts"] if part["kind"] == "block"]


def find_block(conversation: Conversation, message_id: str, block_id: str) -> Block:
    blocks = blocks_in(conversation, message(conversation, message_id))
    return found(next((block for block in blocks if block.part["id"] == block_id), None))


@transaction.atomic
def respond(block: Block, *, answer: str) -> None:
    conversation = block.conversation
    conversation.require_write()
    if block.is_poll and answer not in block.part["options"]:
        raise Invalid("invalid_answer", "Choose one of the poll's options.", field="answer")
    if not is_visible(answer) or len(answer) > MAX_ANSWER_LENGTH:
        raise Invalid("invalid_answer", f"Write an answer of up to {MAX_ANSWER_LENGTH:,} characters.", field="answer")
    # Under the room's lock, so that tallies reach the stream in the order in which they were true.
    event = next_event(conversation, EventKind.BLOCK_RESPONSE)
    # Its message may have been deleted while this waited for the lock.
    find_block(conversation, block.message.id, block.part["id"])
    Answer.objects.update_or_create(
        workbench_id=conversation.id,
        message_id=block.message.id,
        block_id=block.part["id"],
        person=conversation.person,
        defaults={"sender": sender_of(conversation), "text": answer, "created_at": timezone.now()},
    )
    tally, total = block.counts()
    event.message_id, event.thread_id = block.message.id, block.message.thread_id
    publish(event, {"messageId": block.message.id, "blockId": block.part["id"], "tally": tally, "total": total})
