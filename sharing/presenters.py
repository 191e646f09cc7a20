"""The JSON shapes of trust, shares and participants."""

from datetime import datetime
from typing import Any, Literal

from typing_extensions import TypedDict

from sharing.models import Direction, Share, ShareMember
from tenancy.authz.access import Access
from tenancy.errors import found
from tenancy.models import Membership, Tenant
from tenancy.text.icons import Icon, icon_for


class BenchData(TypedDict):
    id: str
    name: str
    icon: Icon


def bench_data(bench: Tenant) -> BenchData:
    return {"id": bench.id, "name": bench.name, "icon": bench.icon}


def member_icon(member: Membership) -> Icon:
    """By the account, so that a person has one colour everywhere."""
    return icon_for(member.user_id or member.id, str(member))


def shared_label(owner: Tenant, receiver_parent_id: str | None) -> str:
    if owner.parent and owner.parent_id == receiver_parent_id:
        return f"shared via parent · {owner.parent.name}"
    return f"shared · {owner.name}"


class TrustData(TypedDict):
    targetTenantId: str
    targetSlug: str
    targetName: str | None
    icon: Icon
    direction: str | None
    mutual: bool
    status: Literal["mutual", "offered", "waiting", "declined", "one_way"]
    createdAt: datetime


def trust_data(access: Access, trust: Any) -> TrustData:
    """For a row of `connections`. Naming a bench reveals its name and icon only once it offers trust itself."""
    ours = trust.tenant_id == access.tenant_id
    other, offered = (trust.target, trust.offered) if ours else (trust.tenant, True)
    bilateral = ours and trust.direction == Direction.BILATERAL
    unanswered: Literal["declined", "waiting"] = "declined" if trust.declined else "waiting"
    return {
        "targetTenantId": other.id,
        "targetSlug": other.slug,
        "targetName": other.name if offered else None,
        "icon": other.icon if offered else icon_for(other.id, other.slug, color="gray"),
        "direction": trust.direction if ours else None,
        "mutual": bilateral and offered,
        "status": ("mutual" if bilateral else "offered") if offered else (unanswered if bilateral else "one_way"),
        "createdAt": trust.created_at,
    }


class ShareMemberData(TypedDict):
    principalId: str
    name: str
    createdAt: datetime


def share_member_data(member: ShareMember) -> ShareMemberData:
    return {"principalId": member.principal_id, "name": str(member.principal), "createdAt": member.created_at}


class ShareData(TypedDict):
    workbenchId: str
    name: str
    icon: Icon
    owner: BenchData
    projectedTenantId: str
    projectedTenant: BenchData
    sharedLabel: str
    members: list[ShareMemberData]
    createdAt: datetime


def share_data(share: Share) -> ShareData:
    room = share.workbench.tenant
    owner = found(room.parent)
    return {
        "workbenchId": room.id,
        "name": room.name,
        "icon": room.icon,
        "owner": bench_data(owner),
        "projectedTenantId": share.receiver_id,
        "projectedTenant": bench_data(share.receiver),
        "sharedLabel": shared_label(owner, share.receiver.parent_id),
        "members": [share_member_data(member) for member in share.members.all()],
        "createdAt": share.created_at,
    }


class ParticipantData(TypedDict):
    principalId: str
    name: str
    kind: Literal["user", "agent", "guest"]
    role: str
    icon: Icon
    createdAt: datetime


def participant_data(member: Any) -> ParticipantData:
    """For a row of `participants`."""
    principal_id = member.bench_principal_id or member.id
    return {
        "principalId": principal_id,
        "name": str(member),
        "kind": "agent" if member.user is None else "user" if member.bench_principal_id else "guest",
        "role": member.role,
        "icon": icon_for(member.user_id or principal_id, str(member)),
        "createdAt": member.created_at,
    }
