"""The route of the tenant service on the hub's own port."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt


# Only a bearer token counts here, and no browser sends one by itself.
@csrf_exempt
def call(request: HttpRequest, name: str) -> HttpResponse:
    # Commands load the URLs too, and the protocol's libraries would add a tenth of a second to each.
    from accesspolicy.rpc import connect

    return connect.answer(request)
