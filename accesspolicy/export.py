"""This app's part of a bench's export."""

from collections.abc import Iterable, Mapping
from typing import Any

from accesspolicy.joining.invites import InviteJudge, invites_of
from accesspolicy.joining.policy import read_policy
from accesspolicy.joining.presenters import invite_data
from accesspolicy.models import InviteUse
from tenancy.authz.access import Access


def export_sections(access: Access) -> dict[str, Iterable[Mapping[str, Any]]]:
    access.require_owner()
    judge = InviteJudge()
    invites = invites_of(access).order_by("created_at", "id")
    # Someone who signed up by an invite and has not joined is not yet the bench's to know of.
    uses = InviteUse.objects.filter(invite__tenant_id=access.tenant_id, stage=InviteUse.Stage.ACCEPTED).order_by("id")
    return {
        "accessPolicy": [read_policy(access)],
        "invites": (
            {**invite_data(invite, judge.state(invite)), "createdBy": invite.maker_label}
            for invite in invites.iterator()
        ),
        "acceptedInvites": ({"inviteId": use.invite_id, "userId": use.user_id} for use in uses.iterator()),
    }
