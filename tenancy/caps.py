"""What a bench can pile up. Actions ask here before they add, and `accesspolicy.usage.caps` answers from its plan."""

from enum import StrEnum

from django.dispatch import Signal


class Cap(StrEnum):
    """Each is the name of an entitlement."""

    STORAGE_MB = "storageMb"
    CHILD_TENANTS = "childTenants"
    ROOMS = "rooms"
    AGENTS = "agents"
    TOKENS = "tokens"
    INVITES = "invites"
    GRANTS = "grants"
    CATALOG_ROWS = "catalogRows"
    CONNECTIONS = "connections"
    DIRECTORY_USERS = "directoryUsers"
    STREAMS = "streams"
    STREAMS_PER_CALLER = "streamsPerCaller"


adding = Signal()


def require_under_cap(tenant_id: str, cap: Cap, amount: int = 1) -> None:
    """Refuses with `quota_exceeded` unless the tenant may have this many more. Storage is asked for in bytes."""
    adding.send(cap, tenant_id=tenant_id, amount=amount)
