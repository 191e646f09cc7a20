"""A customer who asks for too much, or for too much at once."""

import contextlib
import itertools
import json
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from accesspolicy.actions.members import create_agent
from benchmarks.neighbours.bystander import CHECK
from benchmarks.neighbours.client import SECONDS, Client, at_once, flood
from benchmarks.neighbours.stage import case, insert
from sharing.actions import workbenches
from tenancy.authz.statements import MAX_GRANTS_ON_LOOP
from tenancy.catalog.models import CatalogEntry
from tenancy.models import AuditEvent, Grant, Membership, Tenant
from tests.support import crowds
from tests.support.rooms import text

BATCH_SECONDS, FIRST_BYTE_SECONDS = 0.25, 1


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
def cheap_checks(stage):
    """Floods the event loop with checks, through four members on 60 connections each."""
    customer = stage.customer()
    clients = [client for _ in range(4) for client in stage.clients(60, stage.member(customer.bench))]
    yield
    yield stage.answers(flood(clients, lambda client: client.call(f"POST {customer.api}/check", CHECK)))


@case
def costly_checks(stage):
    """The same in four benches, each with the costliest grants that the event loop still evaluates."""
    owner, clients = stage.person(), []
    for bench in crowds.benches_under(stage.customer(owner).bench, 4, owner=owner):
        grant(bench, (f"{'*a' * 6}*{'a' * 200}*{n}b" for n in range(MAX_GRANTS_ON_LOOP - 1)))
        for client in stage.clients(60, stage.member(bench)):
            client.request_line = f"POST /api/tenants/{bench.slug}/check"
            clients.append(client)
    question = {"resource": "a" * 254 + "b", "action": "read"}
    yield
    yield stage.answers(flood(clients, lambda client: client.call(client.request_line, question)))


@case
def large_bodies(stage):
    """Sends bodies of 1 MiB that each hold 340,000 objects, on 12 connections."""
    customer, body = stage.customer(), b'{"name":[%s{}]}' % (b"{}," * 340_000)
    clients = stage.clients(12, customer.owner)
    yield
    yield stage.answers(flood(clients, lambda client: client.call(f"PATCH {customer.api}", body)))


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
