"""The rate limit on each bearer token, if the operator sets one."""

from math import ceil
from typing import Any

from django.conf import settings
from rest_framework.throttling import SimpleRateThrottle

from tenancy.errors import TooFast
from workbench.admission import callers
from workbench.admission.calls import Call


class _TokenThrottle(SimpleRateThrottle):
    def get_rate(self) -> str:
        return settings.OPERATIONS.token_rate

    def get_cache_key(self, request: Any, view: Any) -> str:
        return f"token:{request}"


def limit_rate(call: Call) -> None:
    if not settings.OPERATIONS.token_rate or call.authorization is None:
        return
    throttle: Any = _TokenThrottle()
    if (token_id := callers.identify(call).token_id) and not throttle.allow_request(token_id, None):
        wait = ceil(throttle.wait() or 1)
        raise TooFast("throttled", f"This token is limited to {throttle.rate}. Wait {wait} s.", retryAfter=wait)
