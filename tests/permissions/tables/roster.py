import io

from accesspolicy.roster.importing import start_import
from accesspolicy.roster.planning import Options
from accesspolicy.roster.reading.people import read_people
from accesspolicy.roster.uploads import keep_upload
from tests.permissions import ADMINS, OPERATORS, OWNERS, Route


def upload_and_import(access, text):
    people = read_people(io.BytesIO(f"{text}@example.org".encode()))
    return {
        "upload_id": keep_upload(access, f"{text}.csv", people, Options()).id,
        "import_id": start_import(access, people, Options(), filename=f"{text}.csv").id,
    }


def furnish(cast):
    return upload_and_import(cast.ada.access(cast.acme), "pat")


def plant(cast, marker):
    upload_and_import(cast.gus.access(cast.globex), marker)


T = "tenants/<tenant>"
ONLY_ITS_MAKER = Route({"owner"}, statuses=dict.fromkeys(ADMINS - {"owner"}, 404))

API = {
    # Those who may import get as far as the missing file.
    f"POST {T}/members/import": Route(statuses=dict.fromkeys(ADMINS, 400)),
    f"GET {T}/members/imports": Route(ADMINS),
    f"GET {T}/members/imports/<import_id>": ONLY_ITS_MAKER,
    f"DELETE {T}/members/imports/<import_id>": ONLY_ITS_MAKER,
    f"GET {T}/members/export": Route(ADMINS),
    f"GET {T}/audit-events/export": Route(ADMINS),
    f"GET {T}/export": Route(OWNERS),
    "GET audit-events/export": Route(OPERATORS),
}

B = "t/<tenant>/"
ONLY_HER_OWN = Route({"owner"}, statuses={"admin": 404, "operator": 404})

PAGES = {
    **{B + page: Route(ADMINS) for page in ["members/import/", "members/export/", "invites/export/", "audit/export/"]},
    f"{B}members/import/<upload_id>/": ONLY_HER_OWN,
    **{f"{B}members/imports/<import_id>/{page}": ONLY_HER_OWN for page in ["", "progress/", "export/", "delete/"]},
    f"{B}settings/export/": Route(OWNERS),
    "admin/audit/export/": Route(OPERATORS),
}
