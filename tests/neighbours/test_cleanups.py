import signal

import pytest
from django.utils import timezone

from accesspolicy.actions.account_deletion import delete_account
from accesspolicy.actions.members import remove_member
from accesspolicy.actions.restructuring import delete_bench
from accesspolicy.models import Invite
from sharing.chat.models import Event
from tenancy.cleanup import queue
from tenancy.models import AuditEvent, Cleanup, Membership, Tenant
from tenancy.outbox.models import Delivery
from tests.support.cleanups import finish_cleanups
from tests.support.crowds import benches_under, invites_from, people_in
from tests.support.rooms import Launch
from tests.support.usage import at

# The worker's own loop, killed when its second step has done its writing and has yet to commit.
DYING_WORKER = """
import itertools, os, signal
from django.db.models.signals import pre_delete, pre_save
from tenancy.cleanup.queue import work
from tenancy.models import Cleanup
from workbench.operations.jobs import CLEANUPS
steps = itertools.count(1)
def die(**details):
    if next(steps) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
pre_save.connect(die, sender=Cleanup)
pre_delete.connect(die, sender=Cleanup)
for shift in range(10):
    work(CLEANUPS)
"""


@pytest.fixture
def kill_then_finish(twin):
    def run():
        assert twin.attempt("shell", "-c", DYING_WORKER).returncode == -signal.SIGKILL
        assert Cleanup.objects.exists()
        finish_cleanups()

    return run


def remove_ben(cast, **options):
    remove_member(at("acme"), cast.ben.membership(cast.acme).id, **options)


def test_a_kill_while_purging_a_bench(committed_cast, kill_then_finish):
    people_in(committed_cast.acme, 1200)
    delete_bench(at("acme"))
    kill_then_finish()
    assert not Tenant._base_manager.filter(id=committed_cast.acme.id).exists()
    assert Membership._base_manager.count() == 2


def test_a_kill_while_purging_a_room(committed_cast, kill_then_finish):
    launch = Launch(committed_cast)
    Event.objects.bulk_create(Event(workbench_id=launch.id, number=number, data={}) for number in range(100, 1300))
    committed_cast.ada.api.delete(launch.own, 204)
    kill_then_finish()
    assert not Event.objects.exists()
    assert not Tenant._base_manager.filter(id=launch.id).exists()


def test_a_kill_while_marking_invites_records_each_once(committed_cast, kill_then_finish):
    invites_from(committed_cast.ben.access(committed_cast.acme), 1700)
    remove_ben(committed_cast)
    kill_then_finish()
    assert not Invite.objects.filter(revoked_at=None).exists()
    assert AuditEvent.objects.filter(action="invite.revoked").count() == 1700


def test_a_kill_while_announcing_a_cascade_queues_each_event_once(committed_cast, kill_then_finish):
    cast = committed_cast
    hook = cast.partner.post("webhooks", {"url": "https://hooks.invalid/", "events": ["member.removed"]}, 201)
    cast.partner.patch(f"webhooks/{hook['id']}", {"paused": True}, 200)
    benches_under(cast.acme, 120, owner=cast.ada, member=cast.ben)
    remove_ben(cast, cascade=True)
    kill_then_finish()
    assert Delivery.objects.filter(webhook_id=hook["id"]).count() == 121


def test_a_kill_while_erasing_a_deleted_authors_name(committed_cast, kill_then_finish):
    launch, dee = Launch(committed_cast), committed_cast.dee
    message = {"workbench_id": launch.id, "kind": "chat.message", "person": dee.id, "data": {"sender": {"name": "Dee"}}}
    Event.objects.bulk_create(Event(number=number, **message) for number in range(100, 1800))
    delete_account(dee.actor, signed_in_at=timezone.now())
    kill_then_finish()
    assert Event.objects.filter(data__sender__name="Deleted account").count() == 1700


def countdown(log):
    def step(state):
        log.append(state["who"])
        return {**state, "left": state["left"] - 1} if state["left"] > 1 else None

    return queue.Task("countdown", step)


def test_customers_take_turns_however_much_each_has_queued(db, monkeypatch):
    monkeypatch.setattr(queue, "SHIFT_SECONDS", 600)
    log = []
    task = countdown(log)
    for who in "aaab":
        task.queue(who, {"who": who, "left": 2})
    queue.work([task])
    assert "".join(log) == "ababaaaa"


def test_a_faulty_step_is_undone_kept_and_holds_up_no_other(cast):
    def fault(state):
        Tenant.objects.update(name="Wrong")
        raise ZeroDivisionError

    log = []
    tasks = [queue.Task("faulty", fault), countdown(log)]
    for task in tasks:
        task.queue("a", {"who": "a", "left": 1})
    for _ in tasks:
        queue.take_step(tasks, "a")
    assert (log, Cleanup.objects.get().task) == (["a"], "faulty")
    assert not Tenant.objects.filter(name="Wrong").exists()
