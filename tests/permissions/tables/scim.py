from tests.permissions import EVERYONE, OWNERS, Route
from tests.support.scim import Provider


def furnish(cast):
    provider = Provider(cast.acme, cast.ada)
    provider.get("Users/none", 404)
    return {"token_id": provider.token.id, "scim_user_id": provider.add_user("kim@elsewhere.test")}


def plant(cast, marker):
    provider = Provider(cast.globex, cast.gus)
    provider.add_group(f"Pushed {marker}", provider.add_user(f"{marker}@elsewhere.test", displayName=marker))
    provider.get(marker, 404)


T = "tenants/<tenant>"
API = {
    f"GET {T}/scim-tokens": Route(OWNERS),
    f"POST {T}/scim-tokens": Route(OWNERS, {}),
    f"DELETE {T}/scim-tokens/<token_id>": Route(OWNERS),
    f"GET {T}/scim-users": Route(OWNERS),
    f"POST {T}/scim-users/<scim_user_id>/invite": Route(OWNERS),
    f"GET {T}/scim-requests": Route(OWNERS),
}
S = "t/<tenant>/scim/"
PAGES = {
    "scim/v2/": Route(statuses=dict.fromkeys(EVERYONE, 401)),
    "scim/v2/<path:path>": Route(params={"path": "Users"}, statuses=dict.fromkeys(EVERYONE, 401)),
    "new-address/<key>/": Route(params={"key": "forged"}, statuses=dict.fromkeys(EVERYONE, 404)),
    S: Route(OWNERS),
    f"{S}requests/": Route(OWNERS),
    f"{S}tokens/new/": Route(OWNERS),
    f"{S}tokens/<token_id>/revoke/": Route(OWNERS),
    f"{S}users/<scim_user_id>/invite/": Route(OWNERS),
}
