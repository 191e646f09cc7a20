"""Makes invites."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.core.cache import cache
from django.core.mail import send_mass_mail
from django.db import transaction
from django.template.loader import get_template
from django.utils import timezone

from accesspolicy.joining.invites import revoke_replaced_invites
from accesspolicy.joining.landing import clean_app_id
from accesspolicy.models import Invite
from tenancy import audit
from tenancy.actions.group_members import require_may_offer
from tenancy.authz.access import Access
from tenancy.caps import Cap, require_under_cap
from tenancy.db import tree
from tenancy.db.bulk import insert_all
from tenancy.db.locks import lock_names
from tenancy.errors import Invalid, TooFast
from tenancy.models import Kind, Role
from tenancy.models.token import digest_of
from tenancy.outbox.mail import mail_of
from tenancy.text.addresses import clean_address
from tenancy.text.cleaning import clean_choice, clean_expiry, clean_person_name
from tenancy.text.links import absolute

DEFAULT_LIFETIME = timedelta(days=7)
MAX_USES = 1000
MAILS_A_DAY = 100
_ROLES = Role.values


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
    name: str = "",
    group_ids: Sequence[str] = (),
    max_uses: int = 1,
    expires_at: datetime | None = None,
    app_id: str | None = None,
) -> NewInvite:
    """An invite that is not saved yet. All but its groups are checked."""
    access.require_change("invites")
    role = clean_choice(role, _ROLES, field="role")
    access.require_may_give(role)
    address = "" if email is None else clean_address(email)
    if role == Role.OWNER and not address:
        raise Invalid("email_required", "An invite for an owner must name their address.", field="email")
    if not 1 <= max_uses <= MAX_USES:
        raise Invalid("invalid_max_uses", f"An invite has between 1 and {MAX_USES:,} uses.", field="maxUses")
    if name.strip() and not address and max_uses > 1:
        raise Invalid("invalid_name", "A link for several people cannot have one person's name.", field="name")
    token = f"wbi_{secrets.token_hex(24)}"
    invite = Invite(
        tenant_id=access.tenant_id,
        digest=digest_of(token),
        role=role,
        email=address,
        name=clean_person_name(name),
        group_ids=list(dict.fromkeys(group_ids)),
        max_uses=max_uses,
        expires_at=clean_expiry(expires_at) or timezone.now() + DEFAULT_LIFETIME,
        maker_kind=access.actor.kind,
        maker_id=access.actor.id,
        maker_label=access.actor.label,
        via_id=access.actor.issuer_id,
        app_id=clean_app_id(access, app_id),
    )
    return NewInvite(invite, token)


@transaction.atomic
def save_invites(access: Access, drafts: Sequence[NewInvite], *, send: bool = False) -> None:
    """Each replaces the earlier invites to its address. No two drafts may share one."""
    if send and not all(draft.invite.email for draft in drafts):
        raise Invalid("email_required", "Enter the address to send the invite to.", field="email")
    require_may_offer(access, (draft.invite.group_ids for draft in drafts), field="groupIds")
    if send:
        _count_mail(access, len(drafts))
    invites = [draft.invite for draft in drafts]
    if addresses := [invite.email for invite in invites if invite.email]:
        if len(addresses) == 1:
            # Keeps a double click from leaving two. An import holds the whole tenant's lock.
            lock_names(f"invite {access.tenant_id} {addresses[0]}")
        revoke_replaced_invites(access, addresses, made_by=timezone.now())
    require_under_cap(access.tenant_id, Cap.INVITES, len(invites))
    insert_all(invites)
    audit.record_many(access, "invite.created", [(invite, _terms(invite)) for invite in invites])
    if send and drafts:
        template, first = get_template("invites/mail.txt"), drafts[0].invite
        subject = f"Join {first.destination} on Workbench"
        context = {"access": access, "destination": first.destination, "as_guest": first.tenant.kind != Kind.BENCH}
        with mail_of(access.tenant_id):
            send_mass_mail(
                (
                    subject,
                    template.render({**context, "invite": new.invite, "url": new.url}),
                    None,
                    [new.invite.email],
                )
                for new in drafts
            )


def _terms(invite: Invite) -> dict[str, Any]:
    groups = {"groupIds": invite.group_ids} if invite.group_ids else {}
    return {"role": invite.role, "maxUses": invite.max_uses, "expiresAt": invite.expires_at, **groups}


def _mail_counter(access: Access) -> str | None:
    """Anyone can make a bench in the landing zone and name it as they like, so its mail could be spam."""
    lander = next(filter(None, (tenant.landed_by_id for tenant in tree.chain(access.tenant_id))), None)
    return None if lander is None or access.actor.operator else f"invite-mail:{lander}:{timezone.now():%F}"


def mails_left(access: Access) -> int | None:
    """How many more invites may be mailed today, if there is a limit."""
    key = _mail_counter(access)
    return None if key is None else max(0, MAILS_A_DAY - cache.get(key, 0))


def require_mail_allowance(access: Access, count: int) -> None:
    left = mails_left(access)
    if left is not None and count > left:
        raise TooFast(
            "too_much_mail",
            f"This bench can mail {MAILS_A_DAY} invites a day, and has {left} left. Pass the links on yourself.",
            field="send",
        )


def _count_mail(access: Access, count: int) -> None:
    if key := _mail_counter(access):
        require_mail_allowance(access, count)
        cache.set(key, cache.get(key, 0) + count, timeout=24 * 3600)


def create_invite(access: Access, *, send: bool = False, **terms: Any) -> NewInvite:
    """`terms` are those of `draft_invite`."""
    draft = draft_invite(access, **terms)
    save_invites(access, [draft], send=send)
    return draft
