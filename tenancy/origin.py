"""The call that this thread or task is serving. Every transport sets it, and events and log lines read it."""

from contextvars import ContextVar
from ipaddress import ip_address
from typing import Protocol


class Origin(Protocol):
    address: str
    request_id: str


current_origin: ContextVar[Origin | None] = ContextVar("current_origin", default=None)


def current_request_id() -> str:
    origin = current_origin.get()
    return origin.request_id if origin else ""


def current_ip() -> str:
    """Empty unless it is an address: behind a proxy it comes from a header."""
    origin = current_origin.get()
    try:
        address = ip_address(origin.address.partition("%")[0] if origin else "")
    except ValueError:
        return ""
    return str(getattr(address, "ipv4_mapped", None) or address)
