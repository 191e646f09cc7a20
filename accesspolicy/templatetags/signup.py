from typing import Any

from django import template
from django.template.context import RequestContext

from accesspolicy.joining.invites import InviteJudge, InviteState
from accesspolicy.signin.signup import Arrival, form_is_open
from accesspolicy.signin.visitors import arrival_of
from tenancy.models import Tenant

register = template.Library()


@register.simple_tag(takes_context=True)
def signup_door(context: RequestContext) -> dict[str, Any]:
    """What allauth's pages should tell this visitor."""
    arrival = arrival_of(context.request)
    pending = arrival.invite is not None and InviteJudge().state(arrival.invite) == InviteState.PENDING
    return {
        "open": form_is_open(arrival),
        "open_without_invite": form_is_open(Arrival(setup_link=arrival.setup_link)),
        "empty_hub": Tenant.objects.root() is None,
        "invite": arrival.invite if pending else None,
    }
