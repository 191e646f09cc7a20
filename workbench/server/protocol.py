"""ASGI's types, and answers that need no view."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from accesspolicy.rpc import errors as connect
from tenancy.errors import Refusal
from tenancy.rest.problems import refused

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


async def send_refusal(send: Send, path: str, refusal: Refusal) -> None:
    if path.startswith(connect.PATH_PREFIX):
        response = connect.translated(refusal.status, refusal.code, refusal.detail)
    else:
        response = refused(refusal)
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
