"""The one way in which a file that someone saved becomes text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import chardet

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


class Decoded(NamedTuple):
    text: str
    encoding: str

    @property
    def is_certain(self) -> bool:
        """Unicode shows in the bytes. One code page can only be guessed from another."""
        return self.encoding.lower().startswith("utf") or self.text.isascii()


def readings(content: bytes, encodings: Sequence[str]) -> Iterator[Decoded]:
    """The text in each of the encodings that fits the bytes, likeliest first. An unknown one is a ValueError."""
    guesses = chardet.detect_all(
        content,
        ignore_threshold=True,
        max_bytes=len(content) + 1,
        include_encodings=encodings,
        # It can spell halves of characters, which nothing can store.
        exclude_encodings=["utf-7"],
        no_match_encoding=encodings[0],
    )
    for guess in guesses:
        if found := guess["encoding"]:
            yield Decoded(content.decode(found).removeprefix("\ufeff"), found)


def unicode_text(content: bytes) -> str:
    """For settings, where a wrong guess would go unseen. Raises ValueError if the bytes are not Unicode text."""
    for reading in readings(content, UNICODE):
        return reading.text
    raise ValueError("not text")
