"""The workbench gate: every route, page and stream of a workbench or DM gets its answer here.

It starts from the caller's `Access` to the acting tenant, and finds the path by which they reach the room.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from django.utils import timezone

from accesspolicy.joining.rooms import managing_role, resource_of
from sharing.models import ShareMember, Workbench
from sharing.sql import lineage
from tenancy import directory
from tenancy.authz.access import Access, tenant_expired
from tenancy.authz.actors import Actor, Credential
from tenancy.authz.evaluator import decide
from tenancy.authz.gate import HAS_MFA, enter_locked, look_up, look_up_other
from tenancy.db.sql import fetch_prepared
from tenancy.errors import Conflict, Forbidden, NotFound, found
from tenancy.models import Kind, Tenant

# A guest acts in the workbench itself. Nobody acts in a DM.
ACTING_KINDS = (Kind.BENCH, Kind.WORKBENCH)


class Path(StrEnum):
    OWN = "own"
    SHARED = "shared"
    GUEST = "guest"


ROOMS = "tenancy_tenant r JOIN sharing_workbench w ON w.tenant_id = r.id"

# An agent's seat opens only to the tokens that it had when it was seated. Otherwise whoever may make it another
# token could read every private room that it is in.
_ROLE_IN_ROOM = """COALESCE(
    (SELECT role FROM tenancy_membership WHERE user_id = {person} AND tenant_id = r.id AND status = 'active'),
    (SELECT p.role FROM sharing_agentseat a JOIN tenancy_membership p ON p.id = a.membership_ptr_id
        WHERE a.agent_id = {person} AND p.tenant_id = r.id
        AND p.created_at >= (SELECT created_at FROM tenancy_token WHERE digest = {digest})))"""

# One of the owning bench's own people cannot get around its need for a second factor by coming through a share.
_OWNER_WANTS_MFA = f"""CASE
    WHEN NOT EXISTS (SELECT 1 FROM tenancy_membership WHERE user_id = {{person}} AND tenant_id = r.parent_id) THEN FALSE
    WHEN {HAS_MFA.format(user="{person}")} THEN FALSE
    ELSE (SELECT TRUE FROM ({lineage("r.parent_id")}) l
        WHERE (SELECT requires_mfa FROM tenancy_tenant WHERE id = l.id) LIMIT 1) END"""

# The rule itself, for an active member of the acting tenant. Its first case shuts every path to someone whom the
# owning bench put out, and the guest's path to anyone who belongs to that bench and so answers to its grants.
PATH = f"""CASE
    WHEN (SELECT o.status <> 'active' OR r.id = {{acting}} FROM tenancy_membership o
        WHERE o.user_id = {{person}} AND o.tenant_id = r.parent_id) THEN NULL
    WHEN r.parent_id = {{acting}} THEN CASE WHEN w.visibility = 'bench' OR {_ROLE_IN_ROOM} IS NOT NULL THEN 'own' END
    WHEN r.kind <> 'workbench' THEN NULL
    WHEN r.id = {{acting}} THEN 'guest'
    WHEN {_OWNER_WANTS_MFA} THEN NULL
    WHEN (SELECT TRUE FROM sharing_share h JOIN sharing_sharemember hm ON hm.share_id = h.id
        WHERE h.workbench_id = r.id AND h.receiver_id = {{acting}} AND hm.principal_id = {{principal}}) THEN 'shared'
    END"""

_OWNER_EXPIRED = f"""CASE WHEN r.parent_id = %(acting)s THEN FALSE ELSE (
    SELECT TRUE FROM ({lineage("r.parent_id")}) l
    WHERE (SELECT expires_at FROM tenancy_tenant WHERE id = l.id) <= %(now)s LIMIT 1) END"""

_CALLER = {"acting": "%(acting)s", "person": "%(person)s", "principal": "%(principal)s", "digest": "%(digest)s"}
_FACTS = f"""
SELECT r.id, r.name, r.kind, r.parent_id, {PATH.format(**_CALLER)}, {_ROLE_IN_ROOM.format(**_CALLER)}, {_OWNER_EXPIRED},
    w.last_event, w.last_typing
FROM {ROOMS}"""

_ONE = f"{_FACTS} WHERE r.id = %(room)s"
_CANDIDATES = f"""{_FACTS} WHERE r.id IN (
    SELECT id FROM tenancy_tenant WHERE parent_id = %(acting)s AND kind = 'workbench'
    UNION SELECT tenant_id FROM tenancy_membership WHERE user_id = %(person)s AND status = 'active'
    UNION SELECT p.tenant_id FROM sharing_agentseat a JOIN tenancy_membership p ON p.id = a.membership_ptr_id
        WHERE a.agent_id = %(person)s
    UNION SELECT h.workbench_id FROM sharing_sharemember hm JOIN sharing_share h ON h.id = hm.share_id
        WHERE hm.principal_id = %(principal)s)"""


@dataclass
class Room:
    """A workbench or DM that the caller knows of: they can open it, or they manage it without being able to."""

    access: Access
    id: str
    name: str
    dm: bool
    owner_id: str
    path: Path | None
    role: str | None
    expired: bool
    last_event: int
    last_typing: int

    @cached_property
    def workbench(self) -> Workbench:
        return found(Workbench.objects.filter(pk=self.id).select_related("tenant").first())

    @property
    def owned(self) -> bool:
        return self.owner_id == self.access.tenant_id

    def _granted(self, action: str) -> bool:
        # By the member's own role: being an operator counts for nothing in a conversation.
        return decide(self.access.member_role, self.access.grants, resource_of(self.id), action).allowed

    @property
    def readable(self) -> bool:
        return self.path is not None and self._granted("read")

    @property
    def writable(self) -> bool:
        return self.readable and not self.expired and self._granted("write")

    @property
    def rank(self) -> str | None:
        """The role in which the caller manages the room, if they do."""
        if self.dm or not self.owned or not (self.access.is_owner_or_admin or self.readable):
            return None
        return managing_role(self.access, self.id, self.role)

    def require_owned(self) -> None:
        if not self.owned:
            raise Forbidden("owner_tenant_only", "Only the bench that owns this workbench can do this.")

    def require_unexpired(self) -> None:
        if self.expired:
            raise tenant_expired()

    def require_manager(self) -> Access:
        """The manager's standing in the workbench's own tenant, for the actions on members and invites."""
        if self.dm:
            raise Conflict("dm_is_fixed", "A DM cannot be changed, moved or shared. Make a workbench instead.")
        if self.rank is None:
            raise Forbidden("forbidden", "Only an owner or admin of this workbench or of its bench can do this.")
        inside = {"tenant_id": self.id, "tenant_name": self.name, "parent_id": self.owner_id}
        return replace(self.access, **inside, member_role=self.rank, grants=())  # type: ignore[arg-type]


class Conversation(Room):
    """A room that the caller may read. Only this module makes one."""

    @property
    def person(self) -> str:
        """Who they are by whichever path they came: an account's id, or an agent's."""
        return self.access.actor.id

    def require_write(self) -> None:
        if not self._granted("write"):
            raise Forbidden("forbidden", "You may read this conversation but not write in it. Ask an owner for access.")
        self.require_unexpired()


def _look(access: Access, sql: str, room_id: str = "") -> list[Room]:
    params: dict[str, Any] = {"acting": access.tenant_id, "person": access.actor.id, "principal": access.principal_id}
    rows = fetch_prepared(
        sql, {**params, "digest": access.actor.credential.key, "room": room_id, "now": timezone.now()}
    )
    takes_part = access.principal_id is not None and access.actor.conversations
    return [
        Room(
            access,
            id_,
            name,
            kind == Kind.DM,
            owner_id,
            Path(path) if path and takes_part else None,
            role,
            access.expired or bool(owner_expired),
            *counters,
        )
        for id_, name, kind, owner_id, path, role, owner_expired, *counters in rows
    ]


def _require_read(room: Room | None) -> Room:
    if room is None or room.path is None:
        raise NotFound
    if not room.readable:
        raise Forbidden("forbidden", "You may not read this conversation. Ask an owner for access.")
    return room


def open_conversation(access: Access, room_id: str) -> Conversation:
    return Conversation(**vars(_require_read(next(iter(_look(access, _ONE, room_id)), None))))


def conversations(access: Access) -> list[Conversation]:
    return [Conversation(**vars(room)) for room in _look(access, _CANDIDATES) if room.readable]


def conversation_as(credential: Credential, tenant_id: str, room_id: str) -> Conversation:
    """Passes both gates."""
    return open_conversation(found(look_up(credential, tenant_id, kinds=ACTING_KINDS)[1]), room_id)


def _readable_from(actor: Actor, tenant_id: str, room_id: str) -> list[Room]:
    # Only to point the way. A missing second factor is asked for when they arrive.
    access = look_up_other(actor.credential, tenant_id, kinds=ACTING_KINDS)[1]
    return [room for room in _look(access, _ONE, room_id) if room.readable] if access else []


def way_in(actor: Actor, room_id: str) -> Room:
    """The room from the first tenant that can act for this person in it: its bench, itself, or a receiving bench."""
    owner = Tenant.objects.filter(id=room_id, workbench__isnull=False).values_list("parent_id", flat=True)
    shared = ShareMember.objects.filter(share__workbench=room_id, principal__user=actor.id)
    acting_ids = [*owner, room_id, *shared.values_list("share__receiver_id", flat=True)]
    return found(next((room for id_ in acting_ids for room in _readable_from(actor, found(id_), room_id)), None))


def guest_rooms(actor: Actor) -> list[Room]:
    own = directory.own_tenants(actor)
    ids = own.filter(kind=Kind.WORKBENCH).exclude(parent__in=own).order_by("name").values_list("id", flat=True)
    return [room for id_ in ids for room in _readable_from(actor, id_, id_)]


def own_room(access: Access, room_id: str) -> Room:
    """For what only the owning bench may see or do. It gives no way to read the conversation."""
    room = next(iter(_look(access, _ONE, room_id)), None)
    if room is None or room.rank is None:
        room = _require_read(room)
    room.require_owned()
    return room


def managed_rooms(access: Access) -> list[Room]:
    return [room for room in _look(access, _CANDIDATES) if room.rank]


def own_room_locked(room: Room, *other_tenant_ids: str) -> Room:
    """Locks the room and its bench and asks again, since either may have changed while waiting."""
    return own_room(enter_locked(room.access, room.id, *other_tenant_ids), room.id)
