"""The hub's own resources, which grants can name beside a product's."""

from typing import NamedTuple


class HubResource(NamedTuple):
    label: str
    # Every member may `read` on `*`, so reading this takes `manage`, or a grant that names it.
    sensitive: bool = False
    # No grant lets anyone but an owner `manage` it.
    owners_only: bool = False


HUB_RESOURCES = {
    "settings": HubResource("Name, icon and who can join"),
    "members": HubResource("Members and agents"),
    "groups": HubResource("Groups, and who is in them"),
    "invites": HubResource("Invites", sensitive=True),
    "tokens": HubResource("Agents' tokens", sensitive=True),
    "audit": HubResource("The audit log", sensitive=True),
    "grants": HubResource("Grants", sensitive=True, owners_only=True),
    "catalog": HubResource("Providers and catalog entries"),
    "credentials": HubResource("Stored credentials"),
    "federation": HubResource("Trust and shares with other benches", sensitive=True),
}
HUB_ACTIONS = ("read", "manage")
# What an expired bench still permits.
READING = frozenset({"read", "view", "list", "export"})
