"""What a message is made of."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from sharing.chat.models import MAX_KEY_LENGTH
from tenancy.rest.inputs import Body
from tenancy.text.cleaning import is_visible

MAX_PARTS = 20
MAX_OPTIONS = 20


def _not_blank(text: str) -> str:
    if not is_visible(text):
        raise ValueError("write something")
    return text


def _distinct(options: list[str]) -> list[str]:
    if len(set(options)) < len(options):
        raise ValueError("make each option different")
    return options


Text = Annotated[str, AfterValidator(_not_blank)]
Option = Annotated[str, Field(max_length=200), AfterValidator(_not_blank)]
BlockId = Annotated[str, Field(max_length=MAX_KEY_LENGTH, pattern=r"^[A-Za-z0-9_-]+$")]


class TextPart(Body):
    kind: Literal["text"]
    text: Text


class FilePart(Body):
    kind: Literal["file"]
    blob_id: str


class QuestionBlock(Body):
    kind: Literal["block"]
    id: BlockId
    type: Literal["question"]
    question: Text


class PollBlock(Body):
    kind: Literal["block"]
    id: BlockId
    type: Literal["poll"]
    question: Text
    options: Annotated[list[Option], Field(min_length=2, max_length=MAX_OPTIONS), AfterValidator(_distinct)]


Block = Annotated[PollBlock | QuestionBlock, Field(discriminator="type")]
Part = Annotated[TextPart | FilePart | Block, Field(discriminator="kind")]


class Draft(Body):
    parts: Annotated[list[Part], Field(min_length=1, max_length=MAX_PARTS)]
    client_id: Annotated[str, Field(min_length=1, max_length=MAX_KEY_LENGTH)] | None = None
