"""Makes invites."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.core.mail import send_mass_mail
from django.db import transaction
from django.template.loader import get_template
from django.utils import timezone

from accesspolicy.models import Invite
from tenancy import audit
from tenancy.access import Access
from tenancy.addresses import clean_address
from tenancy.bulk import insert_all
from tenancy.cleaning import clean_choice, clean_expiry
from tenancy.errors import Invalid
from tenancy.links import absolute
from tenancy.models import Role
from tenancy.models.token import digest_of

DEFAULT_LIFETIME = timedelta(days=7)
MAX_USES = 1000


class NewInvite(NamedTuple):
    invite: Invite
    token: str

    @property
    def url(self) -> str:
        return absolute(f"/invite/{self.token}/")


def draft_invite(
    access: Access,
    *,
    role: str = Role.MEMBER,
    email: str | None = None,
    max_uses: int = 1,
    expires_at: datetime | None = None,
) -> NewInvite:
    """A checked invite that is not saved yet."""
    access.require_change("invites")
    role = clean_choice(role, Role.values, field="role")
    access.require_rank(role)
    address = "" if email is None else clean_address(email)
    if role == Role.OWNER and not address:
        raise Invalid("email_required", "An invite for an owner must name their address.", field="email")
    if not 1 <= max_uses <= MAX_USES:
        raise Invalid("invalid_max_uses", f"An invite has between 1 and {MAX_USES:,} uses.", field="maxUses")
    token = f"wbi_{secrets.token_hex(24)}"
    invite = Invite(
        tenant_id=access.tenant_id,
        digest=digest_of(token),
        role=role,
        email=address,
        max_uses=max_uses,
        expires_at=clean_expiry(expires_at) or timezone.now() + DEFAULT_LIFETIME,
        maker_kind=access.actor.kind,
        maker_id=access.actor.id,
        maker_label=access.actor.label,
    )
    return NewInvite(invite, token)


@transaction.atomic
def save_invites(access: Access, drafts: Sequence[NewInvite], *, send: bool = False) -> None:
    if send and not all(draft.invite.email for draft in drafts):
        raise Invalid("email_required", "Enter the address to send the invite to.", field="email")
    invites = [draft.invite for draft in drafts]
    insert_all(invites)
    audit.record_many(
        access,
        "invite.created",
        [
            (invite, {"role": invite.role, "maxUses": invite.max_uses, "expiresAt": invite.expires_at})
            for invite in invites
        ],
    )
    if send:
        template, subject = get_template("invites/mail.txt"), f"Join {access.tenant_name} on Workbench"
        send_mass_mail(
            (
                subject,
                template.render({"access": access, "invite": new.invite, "url": new.url}),
                None,
                [new.invite.email],
            )
            for new in drafts
        )


def create_invite(access: Access, *, send: bool = False, **terms: Any) -> NewInvite:
    """`terms` are those of `draft_invite`."""
    draft = draft_invite(access, **terms)
    save_invites(access, [draft], send=send)
    return draft
