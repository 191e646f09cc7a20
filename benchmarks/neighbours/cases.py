"""Each case lays out its data, yields, acts as the stranger, and yields a few words on how that went.

They run in this order on one server. Those that leave the worker something to clear up come last.
"""

import contextlib
import itertools
import json
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from allauth.account.models import EmailAddress
from django.contrib.auth.hashers import make_password
from django.db import transaction

from accesspolicy.actions.members import create_agent
from benchmarks.neighbours.bystander import CHECK
from benchmarks.neighbours.client import SECONDS, Client, at_once, flood
from sharing.actions import trust, workbenches
from tenancy.authz.actors import COMMAND_LINE
from tenancy.catalog.models import CatalogEntry
from tenancy.db.bulk import insert_all
from tenancy.models import AuditEvent, Grant, Membership, Tenant, User
from tenancy.outbox.actions.webhooks import create_webhook
from tests.support import crowds
from tests.support.cast import PASSWORD
from tests.support.receivers import Receiver
from tests.support.rooms import text

CASES = {}
BATCH_SECONDS, REMOVAL_SECONDS, FIRST_BYTE_SECONDS = 0.25, 1, 1
LOGIN = "POST /api/auth/app/v1/auth/login"

insert = transaction.atomic(insert_all)


def case(function):
    CASES[function.__name__] = function
    return function


def grant(bench, resources):
    insert([Grant(tenant=bench, role="member", resource=each, action="read", effect="deny") for each in resources])


def batch_of(resource):
    return json.dumps({"checks": [{"resource": resource.format(n), "action": "read"} for n in range(1000)]}).encode()


def timed_batch(stage, client, request, batch):
    reply = client.call(request, batch).expect(200, 400)
    return stage.within(BATCH_SECONDS, reply.seconds, "A batch" if reply.status == 200 else "A batch is refused in")


def fill_catalog(bench):
    data = {"rows": [{"n": n} for n in range(5000)]}
    CatalogEntry.objects.bulk_create(CatalogEntry(tenant=bench, name=f"e{n}", data=data) for n in range(200))


def room_in(customer):
    return workbenches.create_workbench(customer.owner.access(customer.bench), name="Room").id


@case
def idle(stage):
    yield
    time.sleep(SECONDS)
    yield "Does nothing"


@case
def grant_edits(stage):
    """Adds 550 grants to a role that has 1,450, while a member makes checks."""
    customer = stage.customer()
    owner, member = stage.client(customer.owner), stage.client(stage.member(customer.bench))
    grant(customer.bench, (f"project:{n}:{'x' * 200}*" for n in range(1450)))

    def add():
        for n in range(550):
            body = {"role": "member", "resource": f"new:{n}:*", "action": "read", "effect": "deny"}
            owner.call(f"POST {customer.api}/grants", body).expect(201)

    yield
    with ThreadPoolExecutor() as thread:
        adding, checks = thread.submit(add), Counter()
        while not adding.done():
            checks[member.call(f"POST {customer.api}/check", CHECK).status] += 1
        adding.result()
    yield f"Checks: {stage.answers(checks)}"


@case
def batches(stage):
    """Has 2,000 grants that start with a star, and sends 12 batches of 1,000 at a time."""
    customer = stage.customer()
    clients = stage.clients(12, stage.member(customer.bench))
    grant(customer.bench, (f"*:project-{n}:*" for n in range(2000)))
    request, batch = f"POST {customer.api}/check/batch", batch_of("org:project-{}:doc")
    alone = timed_batch(stage, clients[0], request, batch)
    yield
    yield f"{alone}; {stage.answers(flood(clients, lambda client: client.call(request, batch)))}"


@case
def abandoned_batches(stage):
    """Has 2,000 stored patterns of 120 stars, sends 24 batches, and leaves."""
    customer = stage.customer()
    clients = stage.clients(25, stage.member(customer.bench))
    grant(customer.bench, (f"{'*a' * 120}*{n}*b" for n in range(2000)))
    request, batch = f"POST {customer.api}/check/batch", batch_of("a" * 240 + "{}")
    last = clients.pop()
    alone = timed_batch(stage, last, request, batch)
    yield
    for client in clients:
        client.begin(request, batch)
    time.sleep(0.1)
    for client in clients:
        client.close()
    yield f"{alone}; the next after they leave {last.call(request, batch).seconds:.2f} s"


@case
def unread_streams(stage):
    """Opens 150 streams at the start of a room of 60 KB messages, and reads nothing."""
    customer = stage.customer()
    room, owner = f"{customer.api}/workbenches/{room_in(customer)}", stage.client(customer.owner)
    for _ in range(60):
        owner.call(f"POST {room}/messages", text("x" * 60_000)).expect(201)
    clients = stage.clients(150, customer.owner)
    yield
    opened = [client.begin(f"GET {room}/stream?lastEventId=0").getresponse() for client in clients]
    time.sleep(SECONDS)
    for client in clients:
        client.close()
    yield stage.answers(Counter(response.status for response in opened))


@case
def uploads(stage):
    """Uploads 40 files of 25 MiB, eight at a time."""
    customer, content = stage.customer(), bytes(25 * 2**20)
    path, clients = f"{customer.api}/workbenches/{room_in(customer)}/blobs", stage.clients(8, customer.owner)
    yield
    sent = at_once(lambda client: [client.upload(path, "a.bin", content).status for _ in range(5)], clients)
    yield stage.answers(Counter(itertools.chain(*sent)))


@case
def tokens(stage):
    """Makes agents, each with a token, on 12 connections."""
    customer = stage.customer()
    clients, body = stage.clients(12, **stage.browser(customer.owner)), {"name": "Bot", "role": "member"}
    yield
    yield stage.answers(flood(clients, lambda client: client.call(f"POST {customer.api}/agents", body)))


@case
def exports(stage):
    """Starts 12 exports of 30,000 audit events, and reads them as fast as they come."""
    customer = stage.customer()
    clients = stage.clients(12, customer.owner)
    insert([AuditEvent(tenant_id=customer.bench.id, action="member.updated", after={"n": n}) for n in range(30_000)])

    def download(client):
        began = time.monotonic()
        response = client.begin(f"GET {customer.api}/audit-events/export").getresponse()
        assert response.status == 200
        assert response.read1()
        first_byte = time.monotonic() - began
        while time.monotonic() < began + SECONDS and response.read1(2**16):
            pass
        client.close()
        return first_byte

    yield
    yield stage.within(FIRST_BYTE_SECONDS, max(at_once(download, clients)), "The last starts after")


@case
def silent_provider(stage):
    """Twelve people, from as many addresses, sign in through a provider that never answers."""
    clients = [stage.client(address=f"127.0.2.{n}", **stage.browser()) for n in range(1, 13)]
    yield
    for client in clients:
        client.begin("POST /accounts/oidc/silent/login/")
    time.sleep(SECONDS)
    page = stage.client().call("GET /accounts/login/").expect(200)
    for client in clients:
        client.sock.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            stage.require(False, f"a sign-in did not wait: {client.sock.recv(12)}")
        client.close()
    yield stage.within(1, page.seconds, "The sign-in page")


@case
def large_pages(stage):
    """Lists 200 catalog entries of 60 KB, 12 times at once."""
    customer = stage.customer()
    clients = stage.clients(12, customer.owner)
    fill_catalog(customer.bench)
    yield
    yield stage.answers(flood(clients, lambda client: client.call(f"GET {customer.api}/catalog?limit=200")))


@case
def ten_benches(stage):
    """The same, through 30 agents in ten benches."""
    owner, clients = stage.person(), []
    parent = stage.customer(owner).bench
    fill_catalog(parent)
    for bench in crowds.benches_under(parent, 10, owner=owner):
        for _ in range(3):
            clients.append(
                Client(stage.hub.port, create_agent(owner.access(bench), name="Bot", role="admin").token.secret)
            )
            clients[-1].page = f"GET /api/tenants/{bench.slug}/catalog?limit=200"
    yield
    yield stage.answers(flood(clients, lambda client: client.call(client.page)))


@case
def naming_the_bystander(stage):
    """Floods the bystander's bench with an outsider's token and with made-up ones, on 60 connections."""
    clients = stage.clients(30, stage.person()) + [Client(stage.hub.port, f"wbu_{n}") for n in range(30)]
    yield
    yield stage.answers(flood(clients, lambda client: client.call(f"POST {stage.bystander.api}/check", CHECK)))


@case
def slow_senders(stage):
    """Sends all but the last byte of a 1 MiB body on each of 500 connections."""
    head = f"POST /api/tenants HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {2**20}\r\n\r\n".encode()
    yield
    with contextlib.ExitStack() as sockets:
        for _ in range(500):
            with contextlib.suppress(ConnectionError):
                sockets.enter_context(socket.create_connection(("127.0.0.1", stage.hub.port))).sendall(
                    head + bytes(2**20 - 1)
                )
        time.sleep(1)
    yield "Gets nothing"


@case
def office(stage):
    """Signs in 31 people at once, from one address."""
    password = make_password(PASSWORD)
    people = User.objects.bulk_create(User(email=f"desk{n}@example.org", password=password) for n in range(31))
    EmailAddress.objects.bulk_create(
        EmailAddress(user=each, email=each.email, verified=True, primary=True) for each in people
    )
    yield
    replies = at_once(lambda each: stage.client().call(LOGIN, {"email": each.email, "password": PASSWORD}), people)
    statuses = Counter(reply.status for reply in replies)
    stage.require(statuses == {200: 31}, "someone in the office was turned away")
    yield stage.answers(statuses)


@case
def many_benches(stage):
    """Is in 20,000 benches, and opens their account's page four times at once."""
    person, parent = stage.person(), stage.customer().bench
    benches = [Tenant(parent=parent, name=f"Team {n}", slug=f"{parent.slug}-{n}") for n in range(20_000)]
    insert(benches)
    insert([Membership(tenant_id=bench.id, user_id=person.id, role="member") for bench in benches])
    clients = stage.clients(4, **stage.browser(person))
    size = len(clients[0].call("GET /account/").expect(200).body)
    yield
    yield f"{size / 1000:.0f} kB; {stage.answers(flood(clients, lambda client: client.call('GET /account/')))}"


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
