"""A bench's members as a CSV file that the import reads back."""

from django.db.models import Case, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce

from tenancy import directory
from tenancy.authz.access import Access
from tenancy.db.sizes import in_chunks
from tenancy.errors import Forbidden
from tenancy.text.downloads import Download, csv_download

_COLUMNS: dict[str, str | Combinable] = {
    "email": "user__email",
    "name": Coalesce("user__name", "agent_name"),
    "role": "role",
    "status": "status",
    "kind": Case(When(user=None, then=Value("agent")), default=Value("user")),
    "createdAt": "created_at",
    "id": "id",
}


def members_csv(access: Access) -> Download:
    if not directory.sees_addresses(access):
        raise Forbidden("forbidden", "You may not see members' addresses here. Ask an owner for access.")
    rows = directory.members(access).values_list(*_COLUMNS.values())
    return csv_download(f"{access.tenant.slug}-members.csv", list(_COLUMNS), in_chunks(rows))
