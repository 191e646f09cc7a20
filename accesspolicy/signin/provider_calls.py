"""Calls to the providers that the operator set up. Unlike a customer's, they may be private, or behind a proxy."""

import time
from concurrent.futures import Future
from threading import Thread
from typing import Any

import requests
from django.conf import settings
from django.http import HttpRequest

# For all the calls of one step of a sign-in together.
DEADLINE_SECONDS = 6


class ProviderSession(requests.Session):
    def __init__(self, step: HttpRequest) -> None:
        super().__init__()
        self.deadline: float = vars(step).setdefault("provider_deadline", time.monotonic() + DEADLINE_SECONDS)

    def request(self, *args: Any, **kwargs: Any) -> requests.Response:
        answer, call = Future[requests.Response](), super().request
        kwargs["timeout"] = settings.SOCIALACCOUNT_REQUESTS_TIMEOUT

        def fetch() -> None:
            try:
                answer.set_result(call(*args, **kwargs))
            except Exception as failure:
                answer.set_exception(failure)

        # That timeout starts anew with each byte, so a provider that trickles is left behind on a thread of its own.
        Thread(target=fetch, daemon=True).start()
        try:
            return answer.result(self.deadline - time.monotonic())
        except TimeoutError:
            raise requests.Timeout(f"No whole answer within {DEADLINE_SECONDS} seconds") from None
