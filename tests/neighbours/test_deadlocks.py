"""Races the deletion of a bench against each kind of write in it. Set DEADLOCK_ROUNDS=200 for a thorough run."""

import os
import random
import time
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone

from accesspolicy.actions import members
from accesspolicy.actions.account_deletion import delete_account
from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.restructuring import delete_bench, move_bench
from accesspolicy.joining import invites, inviting
from accesspolicy.usage.actions.leases import acquire_lease
from accesspolicy.usage.actions.meters import count_use
from accesspolicy.usage.actions.policies import patch_policies
from accesspolicy.usage.engine.limits import Machine
from sharing.actions import participants, shares, trust, workbenches
from sharing.chat import blobs, editing, events
from sharing.chat.messages import post_message
from sharing.chat.parts import Draft
from sharing.gate import open_conversation, own_room
from tenancy.actions import grants, tenants, tokens
from tenancy.actions.accounts import create_account
from tenancy.authz.actors import COMMAND_LINE
from tenancy.catalog.actions import create_row
from tenancy.catalog.models import Provider
from tenancy.models import Tenant
from tenancy.text.downloads import batches
from tests.support.cast import Person
from tests.support.cleanups import finish_cleanups
from tests.support.racing import race
from tests.support.rooms import text
from tests.support.usage import at, child, entitle, limit_instances

ROUNDS = int(os.environ.get("DEADLOCK_ROUNDS", "2"))
# Writes that race one deletion, and so one another too.
AT_ONCE = 6

WRITES = {
    "rename": lambda s: tenants.update_tenant(s.own, slug=f"{s.own.tenant.slug}-new"),
    "make a child": lambda s: create_bench(s.own.actor, name="Child", parent=s.own.tenant_id),
    "move it": lambda s: move_bench(s.operator, parent="globex"),
    "move into it": lambda s: move_bench(s.other, parent=s.own.tenant_id),
    "delete it too": lambda s: delete_bench(s.operator),
    "delete its partner": lambda s: delete_bench(s.other),
    "add a member": lambda s: members.add_member(s.operator, user_id=s.cast.gus.id, role="member"),
    "suspend": lambda s: members.update_member(s.own, s.member.id, status="suspended"),
    "remove": lambda s: members.remove_member(s.own, s.member.id),
    "cascade": lambda s: members.remove_member(s.parent, s.in_parent.id, cascade=True),
    "delete an account": lambda s: delete_account(s.person_actor, signed_in_at=timezone.now()),
    "invite": lambda s: inviting.create_invite(s.own, email="new@example.org"),
    "accept": lambda s: invites.accept_invite(s.cast.nia.actor, s.invite),
    "accept as a guest": lambda s: invites.accept_invite(s.cast.nia.actor, s.guest_invite),
    "make a token": lambda s: tokens.create_agent_token(s.own, s.agent.member, name="Another"),
    "revoke a token": lambda s: tokens.revoke_bench_token(s.own, s.agent.token.token.id),
    "grant": lambda s: grants.create_grant(s.own, resource="*", action="read", effect="allow", role="member"),
    "add a provider": lambda s: create_row(s.own, Provider, name="mail", base_url="https://mail.invalid"),
    "set limits": lambda s: patch_policies(s.operator, entitlements={"seats": 9}),
    "limit its parent": lambda s: patch_policies(s.parent, entitlements={"childTenants": 99}),
    "lease": lambda s: acquire_lease(s.operator, Machine("linux/amd64", 1, 1024)),
    "meter": lambda s: count_use(s.operator, "calls", 1),
    "make a room": lambda s: workbenches.create_workbench(s.own, name="New"),
    "open a DM": lambda s: workbenches.open_dm(s.own, principal_id=s.member.id),
    "delete a room": lambda s: workbenches.delete_workbench(s.shared),
    "move a room out": lambda s: workbenches.move_workbench(s.shared, new_parent=s.other.tenant_id),
    "move a room in": lambda s: workbenches.move_workbench(s.theirs, new_parent=s.own.tenant_id),
    "add a participant": lambda s: participants.add_participant(s.room, principal_id=s.member.id),
    "share": lambda s: shares.create_share(s.room, receiver=s.other.tenant_id),
    "be shared with": lambda s: shares.create_share(s.theirs, receiver=s.own.tenant_id),
    "let in by a share": lambda s: shares.add_share_member(s.other, s.shared.id, principal_id=s.other.principal_id),
    "leave a share": lambda s: shares.leave_share(s.other, s.shared.id),
    "withdraw trust": lambda s: trust.withdraw_trust(s.other, s.own.tenant_id),
    "post": lambda s: s.cast.ada.api.post(f"tenants/{s.own.tenant_id}/workbenches/{s.room.id}/messages", text("Hi")),
    "edit a message": lambda s: editing.edit_message(s.conversation, s.message.id, text="Edited"),
    "delete a message": lambda s: editing.delete_message(s.conversation, s.others_message.id),
    "type": lambda s: events.announce_typing(s.conversation),
    "upload": lambda s: blobs.upload(s.conversation, SimpleUploadedFile("notes.txt", b"hello")),
}


@transaction.atomic
def scene(cast, parent):
    """Two of Ada's benches that trust each other, and one of each thing to write to."""
    own, other = (
        cast.ada.access(create_bench(cast.ada.actor, name=name, parent=parent.id)) for name in ("Own", "Other")
    )
    for one, another in ((own, other), (other, own)):
        trust.set_trust(one, target=another.tenant_id)
    room, shared, theirs = (workbenches.create_workbench(access, name="Room") for access in (own, own, other))
    shares.create_share(shared, receiver=other.tenant_id)
    person = Person(create_account(COMMAND_LINE, email=f"{own.tenant_id}@example.org", email_verified=True))
    member, hello = person.join(own.tenant), Draft.model_validate(text("Hello"))
    return SimpleNamespace(
        message=post_message(open_conversation(own, room.id), hello)[0],
        others_message=post_message(open_conversation(person.access(own.tenant), room.id), hello)[0],
        cast=cast,
        parent=at(parent.id),
        own=own,
        other=other,
        operator=at(own.tenant_id),
        room=own_room(own, room.id),
        shared=shared,
        theirs=theirs,
        conversation=open_conversation(own, room.id),
        person_actor=person.actor,
        member=member,
        in_parent=person.join(parent),
        agent=members.create_agent(own, name="Bot", role="member"),
        invite=inviting.create_invite(own).invite,
        guest_invite=participants.create_invite(room).invite,
    )


def after(delay, action, *arguments):
    def run():
        time.sleep(delay)
        return action(*arguments)

    return run


@pytest.mark.postgres
def test_deleting_a_bench_deadlocks_with_no_write(committed_cast):
    """A deadlock, or any other fault, is raised out of the race."""
    dice = random.Random(ROUNDS)
    for round_ in range(ROUNDS):
        parent = child(f"customer-{round_}")
        committed_cast.ada.join(parent, "owner")
        entitle(parent.id, seats=100, childTenants=100)
        limit_instances(parent.id, 100)
        for names in batches(dice.sample(list(WRITES), len(WRITES)), AT_ONCE):
            here = scene(committed_cast, parent)
            writes = [after(dice.uniform(0, 0.03), WRITES[name], here) for name in names]
            deleted, *_ = race(after(dice.uniform(0, 0.06), delete_bench, here.own), *writes)
            assert deleted in (None, "has_children", "not_found"), names
            assert deleted == "has_children" or not Tenant.objects.filter(id=here.own.tenant_id).exists(), names
    finish_cleanups()
    assert not Tenant._base_manager.filter(kind="deleted").exists()
