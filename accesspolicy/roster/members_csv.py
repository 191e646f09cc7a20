"""A bench's members and invited people, as a CSV file that the import reads back."""

from collections.abc import Iterator
from itertools import chain

from django.db.models import Case, Exists, OuterRef, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce

from accesspolicy.joining.invites import InviteJudge, InviteState, invites_of
from accesspolicy.open_invites import unspent
from accesspolicy.roster.group_cells import GroupCells
from tenancy import directory
from tenancy.authz.access import Access
from tenancy.db.rows import GroupLines
from tenancy.db.sizes import in_chunks
from tenancy.errors import Forbidden
from tenancy.models import Membership, Status
from tenancy.text.downloads import Download, csv_download

_COLUMNS: dict[str, str | Combinable] = {
    "email": "user__email",
    "name": Coalesce("user__name", "agent_name"),
    "role": "role",
    "status": "status",
    "kind": Case(When(user=None, then=Value("agent")), default=Value("user")),
    "createdAt": "created_at",
    "id": "id",
    "groups": GroupLines("id"),
}


def members_csv(access: Access, *, include_invited: bool = False) -> Download:
    if not directory.sees_addresses(access):
        raise Forbidden("forbidden", "You may not see members' addresses here. Ask an owner for access.")
    cells = GroupCells(access)
    members = (
        (*columns, cells.cell(line.partition(" ")[0] for line in lines.split("\n")) if lines else "")
        for *columns, lines in in_chunks(directory.members(access).values_list(*_COLUMNS.values()))
    )
    rows = chain(members, _invited(access) if include_invited else ())
    return csv_download(f"{access.tenant.slug}-members.csv", list(_COLUMNS), rows)


def invited_csv(access: Access) -> Download:
    return csv_download(f"{access.tenant.slug}-invited.csv", list(_COLUMNS), _invited(access))


def _invited(access: Access) -> Iterator[tuple[object, ...]]:
    """Those who have a pending invite and are no members yet."""
    judge, cells = InviteJudge(), GroupCells(access)
    members = Membership.objects.filter(tenant_id=access.tenant_id, user__email=OuterRef("email"))
    invites = unspent(invites_of(access)).exclude(email="").exclude(Exists(members.exclude(status=Status.REMOVED)))
    return (
        (
            invite.email,
            invite.name,
            invite.role,
            "invited",
            "user",
            invite.created_at,
            invite.id,
            cells.cell(invite.group_ids),
        )
        for invite in in_chunks(invites)
        if judge.state(invite) == InviteState.PENDING
    )
