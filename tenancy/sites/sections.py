"""Which section a page of a bench is in. Its route says."""

from fnmatch import fnmatchcase

from tenancy.authz.access import Access
from tenancy.branding.sections import Section, is_shown, missing_feature

ROUTES = {
    Section.WORKBENCHES: ["workbenches/*", "new-workbench/", "new-dm/"],
    Section.CHILDREN: ["tenants/*"],
    Section.CONNECTIONS: ["connections/*", "workbenches/*/shares/*"],
    Section.CATALOG: ["catalog/*", "providers/*", "credentials/*"],
    Section.USAGE: ["usage/*"],
    Section.TOKENS: ["tokens/*", "members/*/token/"],
    Section.GROUPS: ["groups/*"],
    Section.SSO: ["sso/*", "domains/*", "join-requests/"],
    Section.SCIM: ["scim/*"],
    Section.WEBHOOKS: ["webhooks/*", "deliveries/*"],
}


def sections_at(route: str) -> list[Section]:
    """`route` is what follows `/t/<slug>/`."""
    return [section for section, patterns in ROUTES.items() if any(fnmatchcase(route, each) for each in patterns)]


def feature_missing_at(access: Access, route: str) -> str | None:
    return next(filter(None, (missing_feature(access, section) for section in sections_at(route))), None)


def is_hidden(access: Access, route: str) -> bool:
    return not all(is_shown(access.actor, section) for section in sections_at(route))
