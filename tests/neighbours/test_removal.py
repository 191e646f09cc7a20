"""A removal costs the same statements whatever its size, and holds before the worker has done anything."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accesspolicy.actions.account_deletion import delete_account
from accesspolicy.actions.members import remove_member
from accesspolicy.models import Invite
from accesspolicy.open_invites import unspent
from tenancy.models import AuditEvent, Grant, Membership
from tests.support.api import refusal
from tests.support.cleanups import finish_cleanups
from tests.support.crowds import benches_under, invites_from


def remove_ben(cast, **options):
    remove_member(cast.ada.access(cast.acme), cast.ben.membership(cast.acme).id, **options)


def statements(action):
    with CaptureQueriesContext(connection) as queries:
        action()
    return len(queries)


@pytest.fixture
def links(cast):
    return invites_from(cast.ben.access(cast.acme), 1200)


def test_invites_stay_dead_if_their_maker_returns_before_the_worker_has_marked_them(cast, links):
    remove_ben(cast)
    cast.ben.join(cast.acme, "admin")
    unmarked = Invite.objects.filter(revoked_at=None).first()
    [token] = [link.token for link in links if link.invite.id == unmarked.id]
    assert refusal(cast.nia.api.post("invites/accept", {"token": token})) == (409, "invite_revoked")
    assert not unspent(Invite.objects.all()).exists()


def test_the_worker_spares_an_invite_made_after_the_return(cast, links):
    remove_ben(cast)
    cast.ben.join(cast.acme, "admin")
    new = cast.ben.api.post("tenants/acme/invites", {}, 201)
    finish_cleanups()
    assert [invite.id for invite in Invite.objects.filter(revoked_at=None)] == [new["id"]]


def test_the_worker_records_each_invite_in_the_removers_name(cast, links):
    remove_ben(cast)
    finish_cleanups()
    events = AuditEvent.objects.filter(action="invite.revoked", actor_id=cast.ada.id, tenant_id=cast.acme.id)
    assert sorted(events.values_list("target_id", flat=True)) == sorted(link.invite.id for link in links)


def test_a_cascade_takes_no_statement_for_each_bench(cast):
    benches = benches_under(cast.acme, 300, owner=cast.ben)
    last = cast.ben.membership(benches[-1])
    Grant.objects.create(tenant=benches[-1], principal=last, resource="*", action="*", effect="allow")
    assert statements(lambda: remove_ben(cast, cascade=True)) < 60
    assert not Membership.objects.active().filter(user=cast.ben.user).exists()
    assert not Grant.objects.exists()
    assert Membership.objects.active().filter(user=cast.ada.user, role="owner").count() == 301
    assert AuditEvent.objects.filter(action="member.removed", target_label=cast.ben.email).count() == 301


def test_deleting_an_account_takes_no_statement_for_each_bench(cast):
    benches_under(cast.acme, 300, owner=cast.ada, member=cast.cy)
    assert statements(lambda: delete_account(cast.cy.actor, signed_in_at=timezone.now())) < 80
    assert AuditEvent.objects.filter(action="member.left", target_label=cast.cy.email).count() == 301
