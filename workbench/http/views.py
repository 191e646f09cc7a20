from functools import cache
from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from drf_spectacular.generators import SchemaGenerator

from accesspolicy.signin.signup import form_is_open
from accesspolicy.signin.visitors import arrival_of
from tenancy import directory
from tenancy.authz.actors import acting_as
from tenancy.models import Tenant, User
from tenancy.sites.mounting import LAST_BENCH_COOKIE, STOPPED_AT


def home(request: HttpRequest) -> HttpResponse:
    if not isinstance(request.user, User):
        first_signup = Tenant.objects.root() is None and (form_is_open(arrival_of(request)) or not settings.HUB.local)
        return redirect("account_signup" if first_signup else "account_login")
    if STOPPED_AT in request.session and is_mfa_enabled(request.user):
        return redirect(request.session.pop(STOPPED_AT))
    benches = directory.own_tenants(acting_as(request.user)).benches()
    bench = (
        benches.filter(id=request.COOKIES.get(LAST_BENCH_COOKIE, "")).first() or benches.order_by("created_at").first()
    )
    return redirect(bench or "account:index")


@cache
def _schema() -> Any:
    return SchemaGenerator().get_schema(public=True)


class KeptSchema(SchemaGenerator):
    """Anyone may ask for the API's schema, and generating it takes a second."""

    def get_schema(self, request: Any = None, public: bool = False) -> Any:
        return _schema()
