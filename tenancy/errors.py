"""Refusals: what an action raises, and what every page, API route and command turns into its own kind of answer."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

T = TypeVar("T")


class Refusal(Exception):
    """`code` is stable and meant for programs; `detail` tells a person what to do."""

    status: ClassVar[int]

    def __init__(self, code: str, detail: str, *, field: str | None = None, **facts: Any) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.field = field
        self.facts = facts


class Invalid(Refusal):
    status = 400


class Unauthenticated(Refusal):
    status = 401

    def __init__(self) -> None:
        super().__init__("unauthenticated", "Sign in, or send a valid token as `Authorization: Bearer <token>`.")


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """Takes no message, so that a hidden thing cannot be told from a missing one."""

    status = 404

    def __init__(self) -> None:
        super().__init__("not_found", "This does not exist, or you have no access to it.")


class Conflict(Refusal):
    status = 409


class Unconfirmed(Conflict):
    """A change that is allowed, but that has a consequence of which its maker must hear first."""

    def __init__(self, warning: str, **facts: Any) -> None:
        how = "To go ahead, repeat it with `?confirm=true`, or with `--yes` on the command line."
        super().__init__("confirmation_required", f"{warning} {how}", **facts)
        self.warning = warning


def confirm_together(*steps: Callable[[], None]) -> None:
    """Takes each step, and joins their warnings, since one confirmation answers them all."""
    unconfirmed = []
    for step in steps:
        try:
            step()
        except Unconfirmed as each:
            unconfirmed.append(each)
    if unconfirmed:
        facts = {name: value for each in unconfirmed for name, value in each.facts.items()}
        raise Unconfirmed(" ".join(each.warning for each in unconfirmed), **facts)


class TooLarge(Refusal):
    status = 413


class TooCostly(Invalid):
    """Legal, but more work than one request may cause."""

    def __init__(self, detail: str) -> None:
        super().__init__("too_costly", detail)


class TooFast(Refusal):
    status = 429


class DiskFull(Refusal):
    status = 507

    def __init__(self) -> None:
        super().__init__("disk_full", "The hub's disk is full, so nothing was saved. Tell its operator.")


def found(value: T | None) -> T:
    if value is None:
        raise NotFound
    return value
