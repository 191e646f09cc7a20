from tests.permissions import OPERATORS, OWNERS, Route


def furnish(cast):
    return {}


def plant(cast, marker):
    """The requirement is one flag, which holds no text."""


API = {
    "GET tenants/<tenant>/mfa": Route(OWNERS),
    "PUT tenants/<tenant>/mfa": Route(OWNERS, {"required": False}),
    "GET operator-mfa": Route(OPERATORS),
    "PUT operator-mfa": Route(OPERATORS, {"required": False}),
}

PAGES = {"t/<tenant>/security/": Route(OWNERS), "admin/security/": Route(OPERATORS)}
