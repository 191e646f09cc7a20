"""Revokes any number of invites at once: a few `InviteRevocation` rows decide it, and the worker marks each invite."""

from collections.abc import Callable
from typing import NamedTuple

from django.db.models import Max, QuerySet
from django.utils import timezone

from accesspolicy.models import Invite, InviteRevocation
from accesspolicy.open_invites import unmarked
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.cleanup.queue import STEP_ROWS, State, Task
from tenancy.db import tree

_GROUPS_A_STEP = 20


class InviteGroup(NamedTuple):
    """All the invites to one role in one tenant that one maker made."""

    tenant_id: str
    maker_id: str
    role: str


def revoke_groups(
    by: Access | Actor, invites: QuerySet[Invite], *, reason: str, only: Callable[[InviteGroup], bool] = bool
) -> None:
    """`invites` must hold whole groups. The caller has decided that `by` may, and has locked their benches."""
    latest = {
        group: made_until
        for *key, made_until in unmarked(invites).values_list(*InviteGroup._fields).annotate(Max("created_at"))
        if only(group := InviteGroup(*key))
    }
    if not latest:
        return
    InviteRevocation.objects.bulk_create(
        [InviteRevocation(**group._asdict(), made_until=made_until) for group, made_until in latest.items()],
        update_conflicts=True,
        unique_fields=InviteGroup._fields,
        update_fields=["made_until"],
    )
    state = {"groups": list(latest), "author": audit.author_of(by), "reason": reason}
    MARK_REVOKED_INVITES.start(tree.customer_of(next(iter(latest)).tenant_id), state)


def _mark_some(state: State) -> State | None:
    groups = list(state["groups"])
    invites: list[Invite] = []
    for key in groups[:_GROUPS_A_STEP]:
        group = InviteGroup(*key)._asdict()
        made_until = InviteRevocation.objects.filter(**group).values("made_until")
        covered = unmarked(Invite.objects.filter(**group, created_at__lte=made_until))
        invites += covered.select_for_update(of=["self"], no_key=True)[: STEP_ROWS - len(invites)]
        if len(invites) == STEP_ROWS:
            break
        groups.pop(0)
    Invite.objects.filter(id__in=[invite.id for invite in invites]).update(revoked_at=timezone.now())
    changes = [audit.Change(invite.tenant_id, invite, after={"reason": state["reason"]}) for invite in invites]
    audit.record_changes(audit.Author(*state["author"]), "invite.revoked", changes)
    return {**state, "groups": groups} if groups else None


MARK_REVOKED_INVITES = Task("mark_revoked_invites", _mark_some)
