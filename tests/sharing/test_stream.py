"""Streams on the real server, with two workers."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import psutil
import pytest
from django.db import connection
from django.utils import timezone

from accesspolicy.actions.account_deletion import delete_account
from tenancy.models import Grant, Tenant, Token
from tests.support.cast import Person
from tests.support.rooms import POLL, text, trust_each_other
from tests.support.server import eventually
from tests.support.streams import CLOSED, Stream, bearer

# The promise is two seconds. The rest is for a machine that is busy with other tests.
CLOSES_WITHIN = 4


@pytest.fixture
def launch(committed_launch):
    return committed_launch


@pytest.fixture
def cast(committed_cast):
    return committed_cast


@pytest.fixture
def hub(twin, launch):
    return twin.start()


@pytest.fixture
def client(hub):
    """Each request takes a new connection, and so either worker."""
    with httpx.Client(base_url=hub.url, timeout=60, limits=httpx.Limits(max_keepalive_connections=0)) as client:
        yield client
        hub.stop()
    assert "Traceback" not in hub.log


def cookie(person):
    return {"Cookie": f"sessionid={person.browser.session.session_key}"}


def session_token(person):
    return {"X-Session-Token": person.browser.session.session_key}


def test_every_kind_of_event_reaches_every_worker_in_order_and_resumes(cast, launch, client):
    def post(route, body=None):
        return client.post(f"/api/{launch.own}/{route}", json=body, headers=ada).raise_for_status()

    ada = bearer(cast.ada)
    launch.say("Before")
    ways = [bearer(cast.val), cookie(cast.val), session_token(cast.val)]
    streams = [Stream(client, launch.shared, {**way, "Accept-Encoding": "gzip"}) for way in ways * 3]
    headers = streams[0].response.headers
    assert (headers["Content-Type"], headers["X-Accel-Buffering"]) == ("text/event-stream", "no")
    assert "Content-Encoding" not in headers

    with ThreadPoolExecutor(4) as posters:
        list(posters.map(lambda n: post("messages", text(str(n))), range(60)))
    stored = cast.val.api.rows(f"{launch.shared}/messages?limit=60")[::-1]
    for stream in streams:
        received = [stream.next() for _ in stored]
        assert [event.data for event in received] == stored
    resumed = Stream(client, launch.shared, {**ways[0], "Last-Event-ID": received[2].id})
    assert [resumed.next() for _ in received[3:]] == received[3:]

    post("typing")
    streams.append(resumed)
    for stream in streams:
        event = stream.next()
        assert (event.kind, event.id, event.data["sender"]["name"]) == ("chat.typing", None, "Ada")
    poll = post("messages", {"parts": [POLL]}).json()["id"]
    post("threads", text("Aside", messageId=poll))
    post(f"messages/{poll}/blocks/when/responses", {"answer": "Friday"})
    cast.ada.api.patch(f"{launch.own}/settings", {"name": "Lift-off"}, 200)
    for stream in streams:
        message, response, settings = (stream.next() for _ in range(3))
        assert message.data["id"] == poll
        assert (response.kind, response.data["tally"]) == ("chat.block-response", {"Monday": 0, "Friday": 1})
        assert (settings.kind, settings.data["name"]) == ("chat.settings", "Lift-off")


def causes_of_revocation(cast, launch):
    """Yields each cause's name, the path and credential of a stream, and what revokes it."""
    ada, gus = cast.ada.api, cast.gus.api
    names = (f"person{number}" for number in range(100))
    past = timezone.now() - timedelta(seconds=1)

    def visitor():
        person = Person.create(next(names))
        principal_id = person.join(cast.globex).id
        launch.let_in(person)
        return person, principal_id

    def grant(principal_id, effect, resource):
        body = {"principalId": principal_id, "effect": effect, "action": "read", "resource": resource}
        return gus.post("tenants/globex/grants", body, 201)["id"]

    def change_password(person):
        person.user.set_password("another long passphrase")
        person.user.save()

    def tokens(person):
        return Token.objects.filter(user=person.user)

    for name, credential, revoke in [
        ("share member", bearer, lambda _, id_: gus.delete(f"{launch.shared}/share-members/{id_}", 204)),
        ("removal", bearer, lambda _, id_: gus.delete(f"tenants/globex/members/{id_}", 204)),
        ("suspension", cookie, lambda _, id_: gus.patch(f"tenants/globex/members/{id_}", {"status": "suspended"}, 200)),
        ("grant", bearer, lambda _, id_: grant(id_, "deny", "workbench:*")),
        ("token", bearer, lambda who, _: who.session.delete(f"me/tokens/{tokens(who).get().id}", 204)),
        ("token's expiry", bearer, lambda who, _: tokens(who).update(expires_at=past)),
        ("sign-out", cookie, lambda who, _: who.browser.post("/accounts/logout/")),
        ("app's sign-out", session_token, lambda who, _: who.browser.logout()),
        ("new password", cookie, lambda who, _: change_password(who)),
        ("deleted account", cookie, lambda who, _: delete_account(who.actor, signed_in_at=timezone.now())),
        (
            "removal by the owning bench",
            bearer,
            lambda who, _: ada.delete(f"tenants/acme/members/{who.join(cast.acme).id}", 204),
        ),
    ]:
        who, id_ = visitor()
        yield name, launch.shared, credential(who), lambda revoke=revoke, who=who, id_=id_: revoke(who, id_)

    person, principal_id = visitor()
    grant(principal_id, "deny", "workbench:*")
    allowance = Grant.objects.filter(id=grant(principal_id, "allow", f"workbench:{launch.id}"))
    yield "grant's expiry", launch.shared, bearer(person), lambda: allowance.update(expires_at=past)

    trust_each_other(cast.ada, cast.acme, cast.ian, cast.initech)
    ada.post(f"{launch.own}/shares", {"projectedTenantId": "initech"}, 201)
    path, initech = launch.through("initech"), Tenant.objects.filter(slug="initech")
    cast.ian.api.post(f"{path}/share-members", {"principalId": cast.ian.membership(cast.initech).id}, 201)
    yield "second factor", path, bearer(cast.ian), lambda: initech.update(requires_mfa=True)

    colleague = Person.create(next(names))
    seat = ada.post(f"{launch.own}/participants", {"principalId": colleague.join(cast.acme).id}, 201)["principalId"]
    yield "participant", launch.own, bearer(colleague), lambda: ada.delete(f"{launch.own}/participants/{seat}", 204)

    guest = Person.create(next(names))
    pass_ = guest.api.post("invites/accept", {"token": launch.invite()}, 200)["id"]
    yield "guest", launch.guest, bearer(guest), lambda: ada.delete(f"{launch.own}/participants/{pass_}", 204)


def causes_for_a_whole_room(cast):
    """The same, each in a workbench of its own. Trust comes last, since it ends every share."""
    ada, gus = cast.ada.api, cast.gus.api
    for name, tenant, person, revoke in [
        ("share", "globex", cast.val, lambda own, _: ada.delete(f"{own}/shares/globex", 204)),
        ("leaving", "globex", cast.val, lambda _, id_: gus.delete(f"tenants/globex/incoming-shares/{id_}", 204)),
        ("visibility", "acme", cast.cy, lambda own, _: ada.patch(f"{own}/settings", {"visibility": "members"}, 200)),
        (
            "move",
            "acme",
            cast.cy,
            lambda own, _: cast.partner.post(f"{own}/move", {"newParentTenantId": "initech"}, 200),
        ),
        ("deletion", "acme", cast.cy, lambda own, _: ada.delete(own, 204)),
        ("trust", "globex", cast.val, lambda *_: gus.delete("tenants/globex/federation/acme", 204)),
    ]:
        id_ = ada.post("tenants/acme/workbenches", {"name": "Room"}, 201)["id"]
        own, principal = f"tenants/acme/workbenches/{id_}", {"principalId": cast.val.membership(cast.globex).id}
        ada.post(f"{own}/shares", {"projectedTenantId": "globex"}, 201)
        gus.post(f"tenants/globex/workbenches/{id_}/share-members", principal, 201)
        path = f"tenants/{tenant}/workbenches/{id_}"
        yield name, path, bearer(person), lambda revoke=revoke, own=own, id_=id_: revoke(own, id_)


def test_each_revocation_closes_a_quiet_stream(cast, launch, client):
    causes = [*causes_of_revocation(cast, launch), *causes_for_a_whole_room(cast)]
    opened = [(name, Stream(client, path, way), revoke) for name, path, way, revoke in causes]
    bystander = Stream(client, launch.own, bearer(cast.dee))
    # Long enough for each stream to have been swept once, so that only a change can close it.
    time.sleep(1.5)
    assert all(stream.received.empty() for _, stream, _ in opened)
    for group in (opened[:-1], opened[-1:]):
        for _, _, revoke in group:
            revoke()
        deadline = time.monotonic() + CLOSES_WITHIN
        for name, stream, _ in group:
            assert stream.next(max(0.01, deadline - time.monotonic())).kind == CLOSED, name
    launch.say("Still here")
    assert bystander.next_text() == "Still here"


def test_nothing_published_after_a_revocation_is_delivered(cast, launch, client):
    causes = [*causes_of_revocation(cast, launch), *causes_for_a_whole_room(cast)]
    for name, path, way, revoke in causes:
        own = f"/api/tenants/acme/workbenches/{path.rpartition('/')[2]}"
        stream = Stream(client, path, way)
        client.post(f"{own}/messages", json=text("Before"), headers=bearer(cast.ada))
        assert stream.next_text() == "Before", name
        revoke()
        client.post(f"{own}/typing", headers=bearer(cast.ada))
        client.post(f"{own}/messages", json=text("After"), headers=bearer(cast.ada))
        assert stream.next().kind == CLOSED, name


def test_a_stream_is_refused_like_any_other_request(cast, launch, client):
    url, ada = f"/api/{launch.own}/stream", bearer(cast.ada)
    for headers, status, code in [
        ({}, 401, "unauthenticated"),
        ({**cookie(cast.ada), "Authorization": "Bearer wrong"}, 401, "unauthenticated"),
        (bearer(cast.cy), 404, "not_found"),
        ({**ada, "Host": "other.example"}, 400, "bad_request"),
        ({**ada, "X-Forwarded-For": "192.0.2.1"}, 400, "forwarded_request"),
        ({**ada, "Last-Event-ID": "soon"}, 400, "invalid_cursor"),
    ]:
        response = client.get(url, headers=headers)
        assert (response.status_code, response.json()["code"]) == (status, code)
    huge = client.post(f"/api/{launch.own}/blobs", files={"file": bytes(26 * 1024 * 1024)}, headers=ada)
    assert (huge.status_code, huge.json()["code"]) == (413, "too_large")


def servers_ends(hub, client):
    workers = psutil.Process(hub.process.pid).children()
    return [end for worker in workers for end in worker.net_connections() if end.raddr == client.getsockname()]


def test_a_subscriber_that_does_not_read_is_dropped_and_delays_nobody(cast, launch, hub, client):
    with socket.socket() as idler:
        idler.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        idler.connect(("127.0.0.1", hub.port))
        request = f"GET /api/{launch.own}/stream HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {cast.dee.token}"
        idler.sendall(f"{request}\r\n\r\n".encode())
        assert b"200" in idler.recv(12)
        assert servers_ends(hub, idler)
        reader = Stream(client, launch.shared, bearer(cast.val))
        for _ in range(50):
            launch.say("a" * 60_000)
        assert [len(reader.next_text()) for _ in range(50)] == [60_000] * 50
        # Seen at the server's end, since to read would let the stream go on.
        eventually(lambda: not servers_ends(hub, idler), 40)


def test_shutdown_is_not_held_up(cast, launch, hub, client):
    streams = [Stream(client, launch.own, bearer(cast.ada)) for _ in range(8)]
    began = time.monotonic()
    hub.stop()
    # The server would wait twenty seconds for a response that stayed open.
    assert time.monotonic() - began < 10
    assert {stream.next().kind for stream in streams} == {CLOSED}


@pytest.mark.postgres
@pytest.mark.parametrize("pooled", ["0", "1"], ids=["listening", "as behind a pooler"])
def test_streams_outlive_their_database_connections(cast, launch, twin, pooled):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    hub = twin.start(WORKBENCH_POOLED=pooled)
    with hub.client() as client, connection.cursor() as cursor:
        streams = [Stream(client, launch.shared, bearer(cast.val)) for _ in range(4)]
        for words in ("Before", "After"):
            launch.say(words)
            assert [stream.next_text() for stream in streams] == [words] * 4
            cursor.execute(f"SELECT pg_terminate_backend(pid) {others}")
        cast.ada.api.delete(f"{launch.own}/shares/globex", 204)
        assert {stream.next().kind for stream in streams} == {CLOSED}
