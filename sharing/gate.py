"""The workbench gate: every route, page and stream of a workbench or DM gets its answer here.

It starts from the caller's `Access` to the acting tenant, and finds the path by which they reach the room.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, cached_property
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.joining.rooms import managing_role, resource_of
from sharing.models import ShareMember, Workbench
from tenancy import directory
from tenancy.authz.access import Access, tenant_expired
from tenancy.authz.actors import Actor
from tenancy.authz.credentials import Credential, CredentialKind, naming
from tenancy.authz.evaluator import Permissions
from tenancy.authz.gate import ask_about, enter_locked, look_up
from tenancy.authz.statements import BENCHES_CLOSED_TO
from tenancy.db.sql import fetch_for_rows, fetch_prepared, for_each_row, one_row
from tenancy.db.tree import CHAIN_FROM
from tenancy.errors import Conflict, Forbidden, NotFound, found
from tenancy.models import Kind, Membership, Tenant
from tenancy.models.tenant import DELETED

# A guest acts in the workbench itself. Nobody acts in a DM.
ACTING_KINDS = (Kind.BENCH, Kind.WORKBENCH)


class Path(StrEnum):
    OWN = "own"
    SHARED = "shared"
    GUEST = "guest"


class Caller(NamedTuple):
    """The row `a` of the statements below: an active member of the acting tenant, and the room that they ask for."""

    acting: str
    person: str
    principal: str | None
    digest: str | None
    room: str


def caller_of(access: Access, room_id: str = "") -> Caller:
    credential = access.actor.credential
    digest = credential.key if credential.kind == CredentialKind.TOKEN else None
    return Caller(access.tenant_id, access.actor.id, access.principal_id, digest, room_id)


# An agent's seat opens only to the tokens that it had when it was seated. Otherwise whoever may make it another
# token could read every private room that it is in.
_ROLE_IN_ROOM = """COALESCE(
    (SELECT role FROM tenancy_membership WHERE user_id = a.person AND tenant_id = r.id AND status = 'active'),
    (SELECT p.role FROM sharing_agentseat seat JOIN tenancy_membership p ON p.id = seat.membership_ptr_id
        WHERE seat.agent_id = a.person AND p.tenant_id = r.id
        AND (a.digest IS NULL OR p.created_at >= (SELECT created_at FROM tenancy_token WHERE digest = a.digest))))"""
_OF_OWNER = "EXISTS (SELECT 1 FROM tenancy_membership WHERE user_id = a.person AND tenant_id = r.parent_id LIMIT 1)"

# The rule itself. Someone who belongs to the owning bench answers to its grants, so they cannot come as a guest.
_PATH = f"""CASE
    WHEN (SELECT TRUE FROM ({BENCHES_CLOSED_TO.format(user="a.person")}) c WHERE c.tenant_id = r.parent_id) THEN NULL
    WHEN r.parent_id = a.acting THEN CASE WHEN w.visibility = 'bench' OR {_ROLE_IN_ROOM} IS NOT NULL THEN 'own' END
    WHEN r.kind <> 'workbench' THEN NULL
    WHEN r.id = a.acting THEN CASE WHEN NOT {_OF_OWNER} THEN 'guest' END
    WHEN (SELECT TRUE FROM sharing_share h JOIN sharing_sharemember hm ON hm.share_id = h.id
        WHERE h.workbench_id = r.id AND h.receiver_id = a.acting AND hm.principal_id = a.principal) THEN 'shared'
    END"""

_OWNER_EXPIRED = f"""CASE WHEN r.parent_id = a.acting THEN FALSE ELSE (
    SELECT TRUE FROM ({CHAIN_FROM.format(start="r.parent_id")} SELECT id FROM chain) l
    WHERE (SELECT expires_at FROM tenancy_tenant WHERE id = l.id) <= %(now)s LIMIT 1) END"""


class RoomFacts(NamedTuple):
    id: str
    name: str
    kind: str
    owner_id: str
    path: str | None
    role: str | None
    owner_expired: bool | None
    # They come from another bench, but belong to the owning one too.
    also_of_owner: bool
    last_event: int
    last_typing: int


def _facts(callers: str, rooms: str = "= a.room", first_columns: str = "") -> str:
    return f"""
    SELECT {first_columns} r.id, r.name, r.kind, r.parent_id, {_PATH}, {_ROLE_IN_ROOM}, {_OWNER_EXPIRED},
        r.parent_id <> a.acting AND {_OF_OWNER}, w.last_event, w.last_typing
    FROM ({callers}) a CROSS JOIN tenancy_tenant r JOIN sharing_workbench w ON w.tenant_id = r.id
    WHERE r.id {rooms} AND r.kind <> '{DELETED}'"""


_ONE = _facts(one_row(Caller._fields))
_CANDIDATES = _facts(
    one_row(Caller._fields),
    """IN (
    SELECT id FROM tenancy_tenant WHERE parent_id = %(acting)s AND kind = 'workbench'
    UNION SELECT tenant_id FROM tenancy_membership WHERE user_id = %(person)s AND status = 'active'
    UNION SELECT p.tenant_id FROM sharing_agentseat seat JOIN tenancy_membership p ON p.id = seat.membership_ptr_id
        WHERE seat.agent_id = %(person)s
    UNION SELECT h.workbench_id FROM sharing_sharemember hm JOIN sharing_share h ON h.id = hm.share_id
        WHERE hm.principal_id = %(principal)s)""",
)


@cache
def _many() -> str:
    return for_each_row(Caller._fields, lambda callers: _facts(callers, first_columns="a.place,"))


def facts_of_rooms(callers: Sequence[Caller]) -> list[RoomFacts | None]:
    rows = fetch_for_rows(_many(), callers)
    by_place = {place: RoomFacts(*columns) for place, *columns in rows}
    return [by_place.get(place) for place in range(len(callers))]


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
        return self.access.as_member.decide(action, resource_of(self.id)).allowed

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
        """The manager's access to the workbench's own tenant, for the actions on members and invites."""
        if self.dm:
            raise Conflict("dm_is_fixed", "A DM cannot be changed, moved or shared. Make a workbench instead.")
        if self.rank is None:
            raise Forbidden("forbidden", "Only an owner or admin of this workbench or of its bench can do this.")
        inside = {"tenant_id": self.id, "tenant_name": self.name, "parent_id": self.owner_id}
        return replace(self.access, **inside, as_member=Permissions(self.rank))  # type: ignore[arg-type]


class Conversation(Room):
    """A room that the caller may read. Only this module makes one."""

    @property
    def person(self) -> str:
        """Who they are by whichever path they came: an account's id, or an agent's."""
        return self.access.actor.id

    def require_write(self, *, reducing: bool = False) -> None:
        """`reducing` marks a change that only takes something away, which an expired bench may still make."""
        if not self._granted("write"):
            raise Forbidden("forbidden", "You may read this conversation but not write in it. Ask an owner for access.")
        if not reducing:
            self.require_unexpired()


def _rooms(seen: Sequence[tuple[Access, RoomFacts]]) -> list[Room]:
    # One of the owning bench's own people cannot get around how it wants them to sign in by coming through a share.
    visits = list(
        {(access.actor.credential, facts.owner_id) for access, facts in seen if facts.path and facts.also_of_owner}
    )
    stopped = {visit for visit, there in zip(visits, ask_about(visits), strict=True) if there is None or there.unmet}

    def path(access: Access, facts: RoomFacts) -> Path | None:
        takes_part = access.principal_id is not None and access.actor.conversations
        admitted = takes_part and (access.actor.credential, facts.owner_id) not in stopped
        return Path(facts.path) if facts.path and admitted else None

    return [
        Room(
            access,
            facts.id,
            facts.name,
            facts.kind == Kind.DM,
            facts.owner_id,
            path(access, facts),
            facts.role,
            access.expired or bool(facts.owner_expired),
            facts.last_event,
            facts.last_typing,
        )
        for access, facts in seen
    ]


def _look(access: Access, sql: str, room_id: str = "") -> list[Room]:
    params: dict[str, Any] = {**caller_of(access, room_id)._asdict(), "now": timezone.now()}
    return _rooms([(access, RoomFacts(*row)) for row in fetch_prepared(sql, params)])


def rooms_for(asked: Sequence[tuple[Access, str]]) -> list[Room | None]:
    """Each room, by its id, as that access finds it."""
    facts = facts_of_rooms([caller_of(*each) for each in asked])
    rooms = iter(_rooms([(access, each) for (access, _), each in zip(asked, facts, strict=True) if each]))
    return [next(rooms) if each else None for each in facts]


def readers_among(members: Sequence[Membership], room_id: str) -> set[str]:
    """The ids of those of these memberships by which the room can be read now. Give it a page at a time."""
    visits = [(naming(member.user_id, member.id), member.tenant_id) for member in members]
    accesses = zip(members, ask_about(visits, kinds=ACTING_KINDS), strict=True)
    admitted = {member.id: access for member, access in accesses if access}
    rooms = rooms_for([(access, room_id) for access in admitted.values()])
    return {id_ for id_, room in zip(admitted, rooms, strict=True) if room and room.readable}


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
    access = ask_about([(actor.credential, tenant_id)], kinds=ACTING_KINDS)[0]
    return [room for room in _look(access, _ONE, room_id) if room.readable] if access else []


def way_in(actor: Actor, room_id: str) -> Room:
    """The room from the first tenant that can act for this person in it: its bench, itself, or a receiving bench."""
    owner = Tenant.objects.filter(id=room_id, workbench__isnull=False).values_list("parent_id", flat=True)
    shared = ShareMember.objects.filter(share__workbench=room_id, principal__user=actor.id)
    acting_ids = [*owner, room_id, *shared.values_list("share__receiver_id", flat=True)]
    return found(next((room for id_ in acting_ids for room in _readable_from(actor, found(id_), room_id)), None))


def guest_room_ids(actor: Actor) -> QuerySet[Tenant, str]:
    own = directory.own_tenants(actor)
    return own.filter(kind=Kind.WORKBENCH).exclude(parent__in=own).order_by("name", "id").values_list("id", flat=True)


def guest_rooms(actor: Actor, ids: Iterable[str]) -> list[Room]:
    """Those of them that the actor can open. It asks the gate about each, so give it a page at a time."""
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
