"""The branding in force. It is read when first needed, and at most once a request."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from typing import Any

from django.core.signals import request_started
from django.dispatch import receiver

from tenancy.models import Branding

# Workers and commands have no request after which to forget it.
_KEPT_SECONDS = 10

# With the time until which it holds.
_kept: ContextVar[tuple[Branding, float] | None] = ContextVar("branding", default=None)
_last_read: Branding | None = None


def stored_branding() -> Branding:
    return Branding.objects.defer("logo").first() or Branding()


def current_branding() -> Branding:
    global _last_read
    kept = _kept.get()
    if kept is None or kept[1] < time.monotonic():
        _last_read = stored_branding()
        _kept.set(kept := (_last_read, time.monotonic() + _KEPT_SECONDS))
    return kept[0]


def last_read_branding() -> Branding:
    """For when the database may be away."""
    return _last_read or Branding()


@receiver(request_started)
def forget_branding(**signal: Any) -> None:
    _kept.set(None)


@contextmanager
def branded_as(branding: Branding) -> Iterator[None]:
    token = _kept.set((branding, inf))
    try:
        yield
    finally:
        _kept.reset(token)
