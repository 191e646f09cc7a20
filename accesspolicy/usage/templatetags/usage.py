from datetime import timedelta
from typing import Any

from django import template
from django.utils import timezone

from accesspolicy.usage.engine.chain import read_chain
from tenancy.authz.access import Access

register = template.Library()

COUNTDOWN = timedelta(days=7)


@register.inclusion_tag("usage/notices.html")
def usage_notices(access: Access) -> dict[str, Any]:
    """The countdown to an expiry, the notice after it, and that of a suspension."""
    chain, now = read_chain(access.tenant_id), timezone.now()
    expiring = next((link for link in chain if link.expires_at and link.expires_at == chain.expires_at), None)
    left = chain.expires_at - now if chain.expires_at else None
    return {
        "operator": access.actor.operator,
        "expiring": expiring,
        "inherited": expiring is not chain.links[0],
        "ended": left is not None and left <= timedelta(0),
        "left": _rounded(left) if left is not None and left > timedelta(0) else None,
        "color": "indigo" if left is None or left > COUNTDOWN else "amber" if left > timedelta(0) else "red",
        "suspended": chain.suspended,
    }


def _rounded(left: timedelta) -> str:
    unit = next((unit for unit in ("day", "hour") if left >= timedelta(**{f"{unit}s": 1})), "minute")
    number = max(1, round(left / timedelta(**{f"{unit}s": 1})))
    return f"{number} {unit}{'s' * (number > 1)}"
