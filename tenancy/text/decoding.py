"""The one way in which a file that someone saved becomes text."""

from typing import NamedTuple

import chardet

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# A list of names is too little text to tell Western from Central European Windows, and allowing both misreads the
# commoner one. Other code pages have to be named.
_GUESSED = [*_UNICODE, "cp1252", "mac-roman", "cp1251", "cp932", "gb18030", "big5", "cp949"]


class Decoded(NamedTuple):
    text: str
    encoding: str

    @property
    def is_certain(self) -> bool:
        """Unicode shows in the bytes. One code page can only be guessed from another."""
        return self.encoding.lower().startswith("utf") or self.text.isascii()


def decode(content: bytes, *, encoding: str | None = None) -> Decoded:
    """Raises ValueError if the bytes are not text, or not in the encoding named."""
    found = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        prefer_superset=True,
        include_encodings=[encoding] if encoding else _GUESSED,
        # It can spell halves of characters, which nothing can store.
        exclude_encodings=["utf-7"],
        no_match_encoding=encoding,
    )["encoding"]
    if found is None:
        raise ValueError("not text")
    return Decoded(content.decode(found).removeprefix("\ufeff"), found)
