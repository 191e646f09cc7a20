"""The JSON shapes of invites and verdicts."""

from datetime import datetime

from typing_extensions import TypedDict

from accesspolicy.joining.invites import InviteState
from accesspolicy.joining.inviting import NewInvite
from accesspolicy.joining.policy import Trial
from accesspolicy.joining.signup_gate import Verdict
from accesspolicy.models import Invite


class InviteData(TypedDict):
    id: str
    tenantId: str
    role: str
    email: str | None
    name: str
    groupIds: list[str]
    maxUses: int
    uses: int
    appId: str | None
    status: InviteState
    expiresAt: datetime
    createdAt: datetime


class NewInviteData(InviteData):
    url: str
    token: str


def invite_data(invite: Invite, state: InviteState) -> InviteData:
    return {
        "id": invite.id,
        "tenantId": invite.tenant_id,
        "role": invite.role,
        "email": invite.email or None,
        "name": invite.name,
        "groupIds": invite.group_ids,
        "maxUses": invite.max_uses,
        "uses": invite.uses,
        "appId": invite.app_id,
        "status": state,
        "expiresAt": invite.expires_at,
        "createdAt": invite.created_at,
    }


def new_invite_data(new: NewInvite) -> NewInviteData:
    return {**invite_data(new.invite, InviteState.PENDING), "url": new.url, "token": new.token}


class VerdictData(TypedDict):
    admitted: bool
    reason: Verdict
    canSignUp: bool
    message: str


def verdict_data(trial: Trial) -> VerdictData:
    return {
        "admitted": trial.verdict.admits,
        "reason": trial.verdict,
        "canSignUp": trial.can_sign_up,
        "message": trial.message,
    }
