from typing import Any

from django import template
from django.http import HttpRequest

from accesspolicy.sso.connections import active_connections
from accesspolicy.sso.domains.joining import offer_to
from accesspolicy.sso.models import Connection, Domain
from accesspolicy.sso.people import domain_of
from accesspolicy.sso.signin.linking import safe_next, waiting_in
from accesspolicy.sso.signin.sessions import confined_person
from tenancy.text.addresses import normal_address
from tenancy.text.links import with_parameters

register = template.Library()
register.filter("join_offer", offer_to)
register.filter("sso_waiting", waiting_in)
register.filter("confined_person", confined_person)


@register.simple_tag
def ways_in(request: HttpRequest) -> dict[str, Any]:
    """What the sign-in page offers. Once any customer has a provider, it asks for the address first."""
    typed, next_url = request.POST.get("login") or request.GET.get("email", ""), safe_next(request)
    if confined := confined_person(request):
        return {"person": confined[0], "bench": confined[1], "next": next_url}
    if not typed:
        in_use = Connection.objects.filter(state=Connection.State.ACTIVE).exists()
        return {"address_first": in_use and request.method == "GET", "next": next_url}
    address = normal_address(typed) or ""
    domain = Domain.objects.filter(name=domain_of(address), verified=True).first()
    waiting = waiting_in(request)
    connections = active_connections(domain.tenant_id) if domain and not (waiting and waiting.agreed) else []
    links = [(each, with_parameters(each.login_path, email=address, next=next_url or None)) for each in connections]
    return {"links": links}
