"""An invite is overtaken by whatever is decided about its person later."""

from importlib import import_module

import pytest
from django.apps import apps

from accesspolicy.joining.inviting import draft_invite, save_invites
from accesspolicy.models import Invite
from tenancy.models import AuditEvent, Membership
from tests.hub.test_invites import INVITES, accept, invite
from tests.support.api import Api, refusal
from tests.support.racing import race


def set_role(cast, person, role):
    cast.ada.api.patch(f"tenants/acme/members/{person.membership(cast.acme).id}", {"role": role}, 200)


def pending(cast):
    return [(row["email"], row["role"]) for row in cast.ada.api.rows(INVITES) if row["status"] == "pending"]


def test_a_new_invite_replaces_the_earlier_one(cast):
    first = invite(cast.ada, role="admin", email=cast.nia.email)
    invite(cast.ben, email=cast.nia.email.upper())
    assert pending(cast) == [(cast.nia.email, "member")]
    assert refusal(accept(cast.nia, first)) == (409, "invite_revoked")


def test_it_replaces_no_open_link_and_no_other_benchs_invite(cast):
    link = invite(cast.ada)
    elsewhere = cast.gus.api.post("tenants/globex/invites", {"email": cast.nia.email}, 201)
    invite(cast.ada, email=cast.nia.email)
    invite(cast.ada)
    assert [accept(cast.nia, made).status_code for made in (link, elsewhere)] == [200, 200]


def test_invites_made_in_bulk_replace_too(cast):
    access, addresses = cast.ada.access(cast.acme), ["a@example.com", "b@example.com"]
    for role in ("admin", "member"):
        save_invites(access, [draft_invite(access, role=role, email=address) for address in addresses])
    assert sorted(pending(cast)) == [(address, "member") for address in addresses]


def test_an_admins_invite_does_not_replace_one_for_an_owner(cast):
    first = invite(cast.ada, role="owner", email=cast.nia.email)
    invite(cast.ben, email=cast.nia.email)
    assert accept(cast.nia, first).json()["role"] == "owner"


def test_a_member_who_may_invite_does_not_replace_an_invite_for_an_admin(cast):
    first = invite(cast.ada, role="admin", email=cast.nia.email)
    grant = {"role": "member", "effect": "allow", "action": "manage", "resource": "invites"}
    cast.ada.api.post("tenants/acme/grants", grant, 201)
    invite(cast.cy, email=cast.nia.email)
    assert accept(cast.nia, first).json()["role"] == "admin"


def test_revoking_the_last_of_several_stored_invites_leaves_none(cast):
    invite(cast.ada, email=cast.nia.email)
    last = invite(cast.ada, email=cast.nia.email)
    Invite.objects.update(revoked_at=None)
    cast.ada.api.delete(f"{INVITES}/{last['id']}", 204)
    assert pending(cast) == []


def test_a_link_from_before_a_demotion_does_not_undo_it(cast):
    link = invite(cast.ada, role="admin")
    set_role(cast, cast.ben, "member")
    assert accept(cast.ben, link).json()["role"] == "member"


def test_an_invite_from_after_a_demotion_raises_the_role(cast):
    set_role(cast, cast.ben, "member")
    assert accept(cast.ben, invite(cast.ada, role="admin")).json()["role"] == "admin"


def test_a_change_of_role_revokes_the_persons_own_invites(cast):
    invite(cast.ada, role="admin", email=cast.ben.email)
    set_role(cast, cast.ben, "member")
    assert pending(cast) == []


def test_a_link_from_before_a_removal_does_not_raise_someone_who_was_let_back(cast):
    link = invite(cast.ada, role="admin")
    cast.ada.api.delete(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}", 204)
    accept(cast.ben, invite(cast.ada))
    assert accept(cast.ben, link).json()["role"] == "member"


@pytest.mark.parametrize("log_was_pruned", [False, True])
def test_the_upgrade_finds_demotions_that_came_after_a_stored_invite(cast, log_was_pruned):
    link = invite(cast.ada, role="admin", maxUses=2)
    set_role(cast, cast.ben, "member")
    Membership.objects.update(role_changed_at=None)
    if log_was_pruned:
        AuditEvent.objects.all().delete()
    import_module("accesspolicy.migrations.0002_replaced_invites").date_role_changes(apps, None)
    assert accept(cast.ben, link).json()["role"] == "member"
    assert accept(cast.cy, link).json()["role"] == ("member" if log_was_pruned else "admin")


def test_racing_invites_to_one_address_leave_one(committed_cast):
    clients = [Api(committed_cast.ada.token) for _ in range(4)]
    race(*(lambda api=api: api.post(INVITES, {"email": "new@example.com"}, 201) for api in clients))
    assert pending(committed_cast) == [("new@example.com", "member")]
