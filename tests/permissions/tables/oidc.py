from urllib.parse import urlsplit

from accesspolicy.oidc.models import AppSignIn
from tests.permissions import EVERYONE, OPERATORS, PEOPLE, Route
from tests.support.apps import CALLBACK, Product


def furnish(cast):
    product = Product()
    product.sign_in(cast.ada)
    return {"app_id": product.app.id, "sign_in_id": AppSignIn.objects.get().id, "ask": urlsplit(product.start()).query}


def plant(cast, marker):
    """Apps are the operator's, and no bench holds any text of theirs."""


_VISITORS = PEOPLE | {"anonymous"}


def _same_for_all(status, query=""):
    return Route(EVERYONE, query=query, statuses=dict.fromkeys(_VISITORS, status))


API = {
    "GET apps": Route(OPERATORS),
    "POST apps": Route(OPERATORS, {"name": "Other", "redirectUris": [CALLBACK]}),
    "GET apps/<app_id>": Route(OPERATORS),
    "PATCH apps/<app_id>": Route(OPERATORS, {"name": "Renamed"}),
    "DELETE apps/<app_id>": Route(OPERATORS),
    "POST apps/<app_id>/secret": Route(OPERATORS),
    "GET signing-keys": Route(OPERATORS),
    "POST signing-keys/rotate": Route(OPERATORS),
    "GET me/app-sign-ins": Route(PEOPLE),
    "DELETE me/app-sign-ins/<sign_in_id>": Route({"owner"}, statuses=dict.fromkeys(PEOPLE - {"owner"}, 404)),
}

PAGES = {
    "admin/apps/": Route(OPERATORS),
    "admin/apps/new/": Route(OPERATORS),
    "admin/apps/<app_id>/": Route(OPERATORS),
    "admin/apps/<app_id>/secret/": Route(OPERATORS),
    "admin/apps/<app_id>/delete/": Route(OPERATORS),
    "admin/signing-keys/": Route(OPERATORS),
    "admin/signing-keys/rotate/": Route(OPERATORS),
    ".well-known/openid-configuration": Route(EVERYONE),
    "oauth/jwks": Route(EVERYONE),
    "oauth/authorize": Route(EVERYONE, query="<ask>&prompt=none"),
    "oauth/logout": Route(EVERYONE),
    # A session counts for nothing at these, or they take only a POST.
    "oauth/new-organization": _same_for_all(405),
    "oauth/token": _same_for_all(405),
    "oauth/revoke": _same_for_all(405),
    "oauth/userinfo": _same_for_all(401),
}
