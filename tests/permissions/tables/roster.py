import io

from accesspolicy.roster.planning import Options
from accesspolicy.roster.reading.people import read_people
from accesspolicy.roster.uploads import keep_upload
from tests.permissions import ADMINS, OPERATORS, OWNERS, Route


def upload(access, text):
    return keep_upload(access, f"{text}.csv", read_people(io.BytesIO(f"{text}@example.org".encode())), Options())


def furnish(cast):
    return {"upload_id": upload(cast.ada.access(cast.acme), "pat").id}


def plant(cast, marker):
    upload(cast.gus.access(cast.globex), marker)


T = "tenants/<tenant>"

API = {
    # Those who may import get as far as the missing file.
    f"POST {T}/members/import": Route(statuses=dict.fromkeys(ADMINS, 400)),
    f"GET {T}/members/export": Route(ADMINS),
    f"GET {T}/audit-events/export": Route(ADMINS),
    f"GET {T}/export": Route(OWNERS),
    "GET audit-events/export": Route(OPERATORS),
}

B = "t/<tenant>/"
ONLY_HER_OWN = Route({"owner"}, statuses={"admin": 404, "operator": 404})

PAGES = {
    **{B + page: Route(ADMINS) for page in ["members/import/", "members/export/", "audit/export/"]},
    f"{B}members/import/<upload_id>/": ONLY_HER_OWN,
    f"{B}members/import/<upload_id>/progress/": ONLY_HER_OWN,
    f"{B}settings/export/": Route(OWNERS),
    "admin/audit/export/": Route(OPERATORS),
}
