"""This app's part of a bench's export."""

from collections.abc import Iterable, Mapping
from typing import Any

from accesspolicy.joining.invites import InviteJudge, invites_of
from accesspolicy.joining.policy import read_policy
from accesspolicy.joining.presenters import invite_data
from accesspolicy.models import InviteUse
from tenancy.authz.access import Access
from tenancy.db.sizes import in_chunks


def export_sections(access: Access) -> dict[str, Iterable[Mapping[str, Any]]]:
    access.require_owner()
    judge = InviteJudge()
    # Someone who signed up by an invite and has not joined is not yet the bench's to know of.
    uses = InviteUse.objects.filter(invite__tenant_id=access.tenant_id, stage=InviteUse.Stage.ACCEPTED)
    return {
        "accessPolicy": [read_policy(access)],
        "invites": (
            {**invite_data(invite, judge.state(invite)), "createdBy": invite.maker_label}
            for invite in in_chunks(invites_of(access))
        ),
        "acceptedInvites": ({"inviteId": use.invite_id, "userId": use.user_id} for use in in_chunks(uses, "pk")),
    }
