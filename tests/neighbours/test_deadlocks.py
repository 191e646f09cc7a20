"""Races the deletion of a bench against each kind of write in it. Set DEADLOCK_ROUNDS=200 for a thorough run."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace

import pytest
from django import db
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone

from accesspolicy.actions import members
from accesspolicy.actions.account_deletion import delete_account
from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.external_accounts import set_external_id
from accesspolicy.actions.restructuring import delete_bench, move_bench
from accesspolicy.joining import invites, inviting
from accesspolicy.oidc import registration, sign_ins
from accesspolicy.oidc.protocol import grants as app_grants
from accesspolicy.scim import tokens as scim_tokens
from accesspolicy.scim.provisioning import groups as scim_groups
from accesspolicy.scim.provisioning import users as scim_users
from accesspolicy.sso import connections
from accesspolicy.sso.domains import claims, joining
from accesspolicy.sso.models import Connection, Domain, JoinRequest
from accesspolicy.sso.signin import identities
from accesspolicy.usage.actions.leases import acquire_lease
from accesspolicy.usage.actions.meters import count_use
from accesspolicy.usage.actions.plans import apply_plan
from accesspolicy.usage.actions.policies import patch_policies
from accesspolicy.usage.engine.limits import Machine
from accesspolicy.usage.models import Plan
from sharing.actions import participants, shares, trust, workbenches
from sharing.chat import blobs, editing, events
from sharing.chat.messages import post_message
from sharing.chat.parts import Draft
from sharing.gate import open_conversation, own_room
from tenancy.actions import grants, group_members, groups, tenants, tokens
from tenancy.actions.accounts import create_account
from tenancy.authz.actors import COMMAND_LINE
from tenancy.catalog.actions import create_row
from tenancy.catalog.models import Provider
from tenancy.models import Tenant
from tenancy.text.downloads import batches
from tests.support.apps import CALLBACK
from tests.support.cast import Person
from tests.support.cleanups import finish_cleanups
from tests.support.rooms import text
from tests.support.usage import at, child, entitle, limit_instances
from workbench.http.error_pages import refusal_for

ROUNDS = int(os.environ.get("DEADLOCK_ROUNDS", "1"))
# Writes that race one deletion, and so one another too.
AT_ONCE = 12
ALLOW = {"resource": "*", "action": "read", "effect": "allow"}
Change = scim_groups.GroupChange

WRITES = {
    "rename": lambda s: tenants.update_tenant(s.own, slug=f"{s.own.tenant.slug}-new"),
    "make a child": lambda s: create_bench(s.own.actor, name="Child", parent=s.own.tenant_id),
    "move it": lambda s: move_bench(s.operator, parent="globex", confirmed=True),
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
    "grant": lambda s: grants.create_grant(s.own, **ALLOW, role="member"),
    "add a provider": lambda s: create_row(s.own, Provider, name="mail", base_url="https://mail.invalid"),
    "set limits": lambda s: patch_policies(s.operator, entitlements={"seats": 9}),
    "apply a plan": lambda s: apply_plan(s.operator, Plan.objects.get_or_create(name="team", entries=[])[0].name),
    "set an external id": lambda s: set_external_id(s.operator, s.own.tenant_id),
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
    "make a group": lambda s: groups.create_group(s.own, name="New"),
    "rename a group": lambda s: groups.update_group(s.own, s.group.id, name="Renamed"),
    "delete a group": lambda s: groups.delete_group(s.own, s.group.id, confirmed=True),
    "join a group": lambda s: group_members.add_to_group(s.own, s.group.id, s.agent.member.id),
    "leave a group": lambda s: group_members.remove_from_group(s.own, s.group.id, s.member.id),
    "grant to a group": lambda s: grants.create_grant(s.own, **ALLOW, group_id=s.group.id),
    "join an inherited group": lambda s: group_members.add_to_group(s.own, s.inherited.id, s.agent.member.id),
    "stop inheriting": lambda s: groups.update_group(s.parent, s.inherited.id, inherit=False, confirmed=True),
    "delete an inherited group": lambda s: groups.delete_group(s.parent, s.inherited.id, confirmed=True),
    "add a domain": lambda s: claims.add_domain(s.own, "example.net"),
    "take its domain": lambda s: take_domain(s.other, s.domain.name),
    "open a domain": lambda s: claims.update_domain(s.own, s.domain.id, joining="automatic"),
    "remove a domain": lambda s: claims.remove_domain(s.own, s.domain.id),
    "ask to join": lambda s: joining.ask_to_join(s.colleague.actor, s.own.tenant_id),
    "approve a request": lambda s: joining.answer_request(s.own, s.request.id, approve=True),
    "add a connection": lambda s: connections.create_connection(s.own, "oidc", connections.Details(name="New")),
    "delete a connection": lambda s: connections.delete_connection(s.own, s.connection.id),
    "arrive by single sign-on": lambda s: identities.account_of(s.vouched),
    "make a SCIM token": lambda s: scim_tokens.create_token(s.operator, name="Another"),
    "revoke a SCIM token": lambda s: scim_tokens.revoke_token(s.operator, s.provider.actor.token_id),
    "push a user": lambda s: scim_users.create_user(s.provider, {"userName": s.vouched.address}),
    "deactivate a user": lambda s: scim_users.update_user(s.provider, s.pushed.id, lambda old: old | {"active": False}),
    "readdress a user": lambda s: scim_users.update_user(
        s.provider, s.pushed.id, lambda old: old | {"userName": f"renamed@{s.domain.name}"}
    ),
    "delete a user": lambda s: scim_users.delete_user(s.provider, s.pushed.id),
    "push a group": lambda s: scim_groups.create_group(s.provider, Change(name="Pushed too", added={s.pushed.id})),
    "empty a pushed group": lambda s: scim_groups.update_group(s.provider, s.pushed_group.pk, Change(exact=True)),
    "delete a pushed group": lambda s: scim_groups.delete_group(s.provider, s.pushed_group.pk),
    "sign in to an app": lambda s: code_for(s.app, s.as_member),
    "refresh": lambda s: app_grants.spend(s.sign_in, 1),
    "replay a code": lambda s: app_grants.spend(s.sign_in, 0),
    "sign out of apps": lambda s: sign_ins.end_sign_ins(s.person_actor.id),
    "delete an app": lambda s: registration.delete_app(COMMAND_LINE, s.app.id),
}


def take_domain(access, name):
    Domain.objects.filter(name=name).update(lapsed=True)
    claims.update_domain(at(access.tenant_id), claims.add_domain(access, name).id, verified=True)


def code_for(app, access):
    bound_to = {"redirect_uri": CALLBACK, "code_challenge": "", "nonce": ""}
    return app_grants.issue_code(app, access, session_key="key", at=timezone.now(), **bound_to)


def ways_in(parent, own, as_member):
    """Groups, a domain, a provider that signs people in and pushes them, and an app."""
    group, inherited = (
        groups.create_group(own, name="Own"),
        groups.create_group(parent, name=f"For {own.tenant_id}", inherit=True),
    )
    for each in (group, inherited):
        group_members.add_to_group(own, each.id, as_member.principal_id)
    name = f"{own.tenant_id.replace('_', '-')}.example.org"
    domain = Domain.objects.create(tenant=own.tenant, name=name, verified=True, vouched_for=True, joining="request")
    colleague, asker = (
        Person(create_account(COMMAND_LINE, email=f"{who}@{name}", email_verified=True)) for who in ("one", "two")
    )
    connection = Connection.objects.create(tenant=own.tenant, protocol="oidc", state="active", groups_claim="groups")
    provider = scim_tokens.authenticate(f"Bearer {scim_tokens.create_token(at(own.tenant_id)).secret}")
    pushed = scim_users.create_user(provider, {"userName": f"pushed@{name}"})
    app, _ = registration.create_app(COMMAND_LINE, name=f"For {own.tenant_id}", redirect_uris=[CALLBACK])
    sign_in, _ = app_grants.grant_behind(code_for(app, as_member))
    assert app_grants.spend(sign_in, 0)
    return {
        "group": group,
        "inherited": inherited,
        "domain": domain,
        "colleague": colleague,
        "request": JoinRequest.objects.create(tenant=own.tenant, user=asker.user),
        "connection": connection,
        "vouched": identities.Person(connection.realm, "subject", f"new@{name}", "", [group.id], int(time.time())),
        "provider": provider,
        "pushed": pushed,
        "pushed_group": scim_groups.create_group(provider, Change(name="Pushed", added={pushed.id})),
        "app": app,
        "as_member": as_member,
        "sign_in": sign_in,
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
        **ways_in(at(parent.id), own, person.access(own.tenant)),
    )


def customer(cast, name):
    parent = child(name)
    cast.ada.join(parent, "owner")
    entitle(parent.id, seats=1000, childTenants=100)
    limit_instances(parent.id, 100)
    return parent


def outcome(action, argument, delay=0):
    """The code of the refusal that its caller would get, or None. Raises where they would get a 500 or a 503."""
    time.sleep(delay)
    try:
        action(argument)
    except Exception as error:
        if (refusal := refusal_for(error)).status >= 500:
            raise
        return refusal.code
    return None


@pytest.fixture
def threads():
    """They keep their connections: a new one is so slow that it would decide each race."""
    with ThreadPoolExecutor(AT_ONCE + 1) as pool:
        yield pool
        all_busy = Barrier(AT_ONCE + 1)
        list(pool.map(lambda _: (all_busy.wait(30), db.connections.close_all()), range(AT_ONCE + 1)))


def test_each_write_goes_through_by_itself(cast):
    """Or racing it would show nothing."""
    here, refused = scene(cast, customer(cast, "customer")), {}
    for name, write in WRITES.items():
        with transaction.atomic():
            if code := outcome(write, here):
                refused[name] = code
            transaction.set_rollback(True)
    assert refused == {}


@pytest.mark.postgres
def test_deleting_a_bench_deadlocks_with_no_write(committed_cast, threads):
    """A deadlock, or any other fault, is raised out of the race."""
    dice = random.Random(ROUNDS)
    for round_ in range(ROUNDS):
        parent = customer(committed_cast, f"customer-{round_}")
        for names in batches(dice.sample(list(WRITES), len(WRITES)), AT_ONCE):
            here = scene(committed_cast, parent)
            deletion = threads.submit(outcome, delete_bench, here.own, dice.uniform(0, 0.06))
            for write in [threads.submit(outcome, WRITES[name], here, dice.uniform(0, 0.03)) for name in names]:
                write.result()
            refused = deletion.result()
            assert refused in (None, "has_children", "not_found"), names
            assert refused == "has_children" or not Tenant.objects.filter(id=here.own.tenant_id).exists(), names
    finish_cleanups()
    assert not Tenant._base_manager.filter(kind="deleted").exists()
