"""What a webhook subscribes to: `member.joined`, a family as `member.*`, or `*`."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from django.conf import settings

from tenancy.audit.catalogue import event_types, families, family_of
from tenancy.errors import Invalid

MAX_PATTERNS = 100

_PATTERN = re.compile(r"\*|([a-z0-9_-]+\.)+([a-z0-9_-]+|\*)")


def matches(patterns: Iterable[str], event_type: str) -> bool:
    return any(
        event_type.startswith(pattern[:-1]) if pattern.endswith("*") else pattern == event_type for pattern in patterns
    )


def correction(pattern: str) -> str | None:
    """What a mistyped pattern probably means. A family unlike any that is listed is taken for a team's own."""
    if any(matches([pattern], name) for name in event_types()):
        return None
    family, listed = family_of(pattern), families()
    if family not in listed and family in (name.rpartition(".")[2] for name in settings.HUB.extra_apps):
        return None
    shuffled = [known for known in listed if sorted(known) == sorted(family)]
    meant = get_close_matches(family, listed, 1, 0.8) or shuffled
    if not meant:
        return None
    if pattern.endswith("*"):
        return f"{meant[0]}.*"
    return get_close_matches(pattern, [name for name in event_types() if family_of(name) == meant[0]], 1, 0)[0]


def clean_patterns(entries: Iterable[str], *, stored: Collection[str] = ()) -> str:
    """Between spaces. Those that are `stored` already pass, so that they never stand in the way of another change."""
    patterns = sorted({pattern for entry in entries for pattern in entry.lower().replace(",", " ").split()})
    valid = all(len(pattern) <= 64 and _PATTERN.fullmatch(pattern) for pattern in patterns)
    if not valid or not 1 <= len(patterns) <= MAX_PATTERNS:
        raise Invalid(
            "invalid_events",
            f"List 1 to {MAX_PATTERNS} event types, such as member.joined, or member.* for a family, or * for all.",
            field="events",
        )
    for pattern in patterns:
        if pattern not in stored and (meant := correction(pattern)):
            raise Invalid("invalid_events", f"No event has the type {pattern}. Did you mean {meant}?", field="events")
    return " ".join(patterns)
