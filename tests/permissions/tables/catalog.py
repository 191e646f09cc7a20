from tenancy.catalog.actions import create_row
from tenancy.catalog.models import CatalogEntry, Credential, Provider
from tests.permissions import ADMINS, MEMBERS, Route


def add_one_of_each(access, name):
    create_row(access, Provider, name=name, base_url=f"https://{name}.example.com", config={"region": name})
    create_row(access, Credential, name=name, secret=name)
    create_row(access, CatalogEntry, name=name, provider=name, data={"label": name})


def furnish(cast):
    add_one_of_each(cast.olga.access(cast.root), "shared")
    add_one_of_each(cast.ada.access(cast.acme), "own")
    return {"name": "own"}


def plant(cast, marker):
    add_one_of_each(cast.gus.access(cast.globex), marker)


T, B = "tenants/<tenant>", "t/<tenant>"
NEW = {"providers": {"baseUrl": "https://example.com"}, "credentials": {"secret": "s"}, "catalog": {"data": {}}}

API = {f"POST {T}/credentials/<name>/resolve": Route({"partner"})}
PAGES = {}
for kind, body in NEW.items():
    API |= {
        f"GET {T}/{kind}": Route(MEMBERS),
        f"POST {T}/{kind}": Route(ADMINS, {"name": "new", **body}),
        f"GET {T}/{kind}/<name>": Route(MEMBERS),
        f"PATCH {T}/{kind}/<name>": Route(ADMINS, body),
        f"DELETE {T}/{kind}/<name>": Route(ADMINS),
    }
    PAGES |= {
        f"{B}/{kind}/": Route(MEMBERS),
        f"{B}/{kind}/<name>/show/": Route(MEMBERS),
        **{f"{B}/{kind}/{page}": Route(ADMINS) for page in ["new/", "<name>/disable/", "<name>/delete/"]},
        # Acme's own row has nothing to override, so the page leads to the row itself.
        f"{B}/{kind}/<name>/override/": Route(ADMINS),
    }
