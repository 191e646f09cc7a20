"""What a form will end or set off, which its page says before it acts."""

import hashlib
from typing import Any, NamedTuple

from django.http import HttpRequest
from django.utils.functional import cached_property
from django.utils.text import get_text_list


class Consequence(NamedTuple):
    text: str
    # A checkbox by which the person can avoid it: the name to ask `chose` about, and its label.
    choice: str = ""
    choice_label: str = ""


class TellsConsequences:
    """A form acts only if the rendering that was submitted showed its consequences as they now stand."""

    request: HttpRequest

    def consequences(self, **values: Any) -> list[Consequence]:
        """Called with nothing when the form opens, and with its cleaned data before `perform`. Says how many."""
        return []

    @cached_property
    def told(self) -> list[Consequence]:
        return self.consequences()

    @property
    def told_digest(self) -> str:
        return hashlib.sha256(repr(self.told).encode()).hexdigest()

    @property
    def told_choices(self) -> list[tuple[Consequence, bool]]:
        return [(each, self.chose(each.choice)) for each in self.told if each.choice]

    def was_told(self, values: dict[str, Any]) -> bool:
        self.told = self.consequences(**values)
        self.held_back = bool(self.told) and self.request.POST.get("told") != self.told_digest
        return not self.held_back

    def chose(self, choice: str) -> bool:
        return choice in self.request.POST and any(each.choice == choice for each in self.told)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def some_of(names: list[str], total: int) -> str:
    """The first few names of `total`, in a sentence."""
    others = [counted(total - len(names), "other")] if total > len(names) else []
    return str(get_text_list([*(f"“{name}”" for name in names), *others], "and"))
