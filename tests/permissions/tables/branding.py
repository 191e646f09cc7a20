import io

from tenancy.actions.branding import set_logo
from tenancy.authz.actors import COMMAND_LINE
from tests.permissions import EVERYONE, OPERATORS, Route
from tests.support.branding import SVG


def furnish(cast):
    set_logo(COMMAND_LINE, io.BytesIO(SVG))
    return {}


def plant(cast, marker):
    """The branding is the operator's, and no bench holds any text of it."""


API = {
    "GET branding": Route(OPERATORS),
    "PATCH branding": Route(OPERATORS, {"name": "Orbit"}),
    "PUT branding/logo": Route(OPERATORS, statuses=dict.fromkeys(OPERATORS, 400)),
    "DELETE branding/logo": Route(OPERATORS),
}

PAGES = {
    "admin/branding/": Route(OPERATORS),
    "admin/branding/preview/": Route(OPERATORS),
    "admin/branding/sections/": Route(OPERATORS),
    "branding/logo": Route(EVERYONE),
}
