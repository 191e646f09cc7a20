"""Removals, deletions and imports. They run last, since they leave the worker something to clear up."""

import time
from collections import Counter

from django.db import transaction

from benchmarks.neighbours.client import SECONDS, Client, at_once
from benchmarks.neighbours.stage import case, insert
from sharing.actions import trust, workbenches
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import Membership, User
from tenancy.outbox.actions.webhooks import create_webhook
from tests.support import crowds
from tests.support.receivers import Receiver

REMOVAL_SECONDS = 1


@case
def delete_while_sharing(stage):
    """Deletes a bench while its room is being shared, 40 times."""
    other = stage.customer()
    owner, rounds = other.owner, []
    with transaction.atomic():
        for bench in crowds.benches_under(stage.customer(owner).bench, 40, owner=owner):
            access = owner.access(bench)
            trust.set_trust(access, target=other.bench.id)
            trust.set_trust(owner.access(other.bench), target=bench.id)
            rounds.append((f"/api/tenants/{bench.id}", workbenches.create_workbench(access, name="Room").id))
    clients, statuses = stage.clients(2, owner), Counter()
    yield
    for api, room in rounds:
        share = (clients[0], f"POST {api}/workbenches/{room}/shares", {"projectedTenantId": other.bench.id})
        statuses.update(at_once(lambda step: Client.call(*step).status, [share, (clients[1], f"DELETE {api}")]))
    stage.require(statuses[204] == 40, "a deletion failed")
    yield stage.answers(statuses)


@case
def remove_everywhere(stage):
    """Removes a person from a bench and the 2,000 under it."""
    customer = stage.customer()
    person, owner = stage.member(customer.bench), stage.client(customer.owner)
    last = crowds.benches_under(customer.bench, 2000, owner=customer.owner, member=person)[-1]
    request, removed = f"DELETE {customer.api}/members/{person.membership(customer.bench).id}", stage.client(person)
    yield
    time.sleep(0.3)
    reply = owner.call(f"{request}?cascade=true").expect(204)
    stage.require(removed.call(f"GET /api/tenants/{last.id}").status == 404, "they are still in")
    yield stage.within(REMOVAL_SECONDS, reply.seconds, "Removal")


@case
def remove_an_importer(stage):
    """Removes an admin who invited 50,000 people, while 24 others accept invites."""
    customer = stage.customer()
    admin, owner = stage.member(customer.bench, "admin"), stage.client(customer.owner)
    crowds.invites_from(admin.access(customer.bench), 50_000)
    links = crowds.invites_from(customer.owner.access(customer.bench), 24)
    with transaction.atomic():
        steps = [(stage.client(stage.person()), "POST /api/invites/accept", {"token": link.token}) for link in links]
    removal, removed = (
        (owner, f"DELETE {customer.api}/members/{admin.membership(customer.bench).id}"),
        stage.client(admin),
    )
    yield
    reply, *accepted = at_once(lambda step: Client.call(*step), [removal, *steps])
    stage.require(removed.call(f"GET {customer.api}").status == 404, "they are still in")
    time.sleep(SECONDS)
    took = stage.within(REMOVAL_SECONDS, reply.expect(204).seconds, "Removal")
    yield f"{took}; {stage.answers(Counter(each.status for each in accepted))}"


@case
def delete_a_large_bench(stage):
    """Renames and deletes a bench of 20,000 members, both at once."""
    customer = stage.customer()
    people = [User(email=f"{customer.bench.slug}.{n}@example.org") for n in range(20_000)]
    insert(people)
    insert([Membership(tenant=customer.bench, user_id=each.id, role="member") for each in people])
    first, second = stage.clients(2, customer.owner)
    api = f"/api/tenants/{customer.bench.id}"
    yield
    time.sleep(0.3)
    steps = [(first, f"DELETE {api}"), (second, f"PATCH {api}", {"slug": "renamed"})]
    deleted, renamed = at_once(lambda step: Client.call(*step), steps)
    renamed.expect(200, 404)
    stage.require(first.call(f"GET {api}").status == 404, "it is still there")
    time.sleep(SECONDS)
    yield stage.within(REMOVAL_SECONDS, deleted.expect(204).seconds, "Deletion")


@case
def import_with_webhooks(stage):
    """Imports 20,000 people on a hub with 100 webhooks. The first seconds of writing and sending are watched."""
    customer, receiver = stage.customer(), Receiver()
    owner = stage.client(customer.owner)
    for _ in range(100):
        create_webhook(COMMAND_LINE, url=receiver.url, events=["invite.created"])
    rows = "".join(f"guest{n}@example.org\n" for n in range(20_000)).encode()
    yield
    reply = owner.upload(f"{customer.api}/members/import?background=true", "people.csv", rows).expect(200, 202)
    time.sleep(2 * SECONDS)
    yield f"Accepted in {reply.seconds:.1f} s; {len(receiver.requests):,} deliveries so far"
