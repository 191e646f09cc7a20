"""The busiest reads skip the middleware, and checks the threads too. Nobody can tell from the answers."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from django.contrib.sessions.models import Session
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection
from django.utils import timezone

from tenancy.authz.statements import MAX_GRANTS_ON_LOOP
from tenancy.models import Grant
from workbench.admission import batching
from workbench.admission.entry import Work
from workbench.server.answers import answer_to
from workbench.server.bridge import Bridge, _environ

CHECK, QUESTION = "/api/tenants/acme/check", {"resource": "invoice:1", "action": "approve"}
CSRF = "c" * 32
on_postgresql = pytest.mark.postgres


class Server:
    """The ASGI application in this process, counting the requests that reach Django's handler, and the threads."""

    def __init__(self, monkeypatch):
        self.django, self.whole_way, self.on_threads = WSGIHandler(), 0, 0
        self.bridge, self.monkeypatch = Bridge(self.handle), monkeypatch
        self.bridge.listening = True
        for pool in self.bridge.admission.pools.values():
            pool.threads.start = self.run_job
        self.loop = asyncio.new_event_loop()

    def handle(self, environ, start_response):
        self.whole_way += 1
        return self.django(environ, start_response)

    def run_job(self, job):
        def run():
            job()
            connection.close()

        self.on_threads += 1
        self.loop.run_in_executor(None, run)

    async def exchange(self, path, headers, body):
        sent, content = [], json.dumps(body).encode() if body else b""

        received = asyncio.Queue()
        received.put_nowait({"type": "http.request", "body": content})

        async def send(message):
            sent.append(message)

        await self.bridge(scope_of(path, headers, content), received.get, send)
        return comparable(sent[0]["status"], sent[0]["headers"], sent[1]["body"])

    def together(self, *requests):
        async def all_of_them():
            return await asyncio.gather(*(self.exchange(*request) for request in requests))

        self.whole_way = self.on_threads = 0
        with self.monkeypatch.context() as patch:
            patch.delenv("DJANGO_ALLOW_ASYNC_UNSAFE")
            return in_own_thread(self.loop.run_until_complete, all_of_them())

    def ask(self, path, headers, body=None):
        return self.together((path, headers, body))[0]

    def ask_django(self, path, headers, body=None):
        content = json.dumps(body).encode() if body else b""
        answer = answer_to(self.django, {**_environ(scope_of(path, headers, content)), "wsgi.input": BytesIO(content)})
        return comparable(answer.status, answer.headers, answer.content)

    def close(self):
        in_own_thread(self.loop.run_until_complete, self.bridge.admission.batcher.close())
        self.loop.close()


def in_own_thread(function, *arguments):
    """A browser test may have left an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def scope_of(path, headers, content):
    path, _, query = path.partition("?")
    sized = {"content-type": "application/json", "content-length": str(len(content))} if content else {}
    headers = {"host": "localhost", "x-request-id": "the-same-id", **sized, **headers}
    return {
        "type": "http",
        "method": "POST" if content else "GET",
        "path": path,
        "query_string": query.encode(),
        "http_version": "1.1",
        "scheme": "http",
        "server": ("127.0.0.1", 8000),
        "client": ("127.0.0.1", 1),
        "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
    }


def comparable(status, headers, content):
    # The server adds the length, and JSON cannot be framed.
    kept = {name: value for name, value in headers if name not in (b"Content-Length", b"X-Frame-Options")}
    return status, json.loads(content), kept


@pytest.fixture
def server(committed_cast, monkeypatch):
    # A busy machine makes light work look heavy.
    monkeypatch.setattr(batching, "HEAVY_SECONDS", 10)
    monkeypatch.setattr(batching, "MAX_QUEUED_SECONDS", 10)
    server = Server(monkeypatch)
    yield server
    server.close()


def by_token(person):
    return {"authorization": f"Bearer {person.token}"}


def by_cookie(person):
    return {"cookie": f"sessionid={person.browser.session.session_key}; csrftoken={CSRF}", "x-csrftoken": CSRF}


def by_session_token(person):
    return {"x-session-token": person.browser.session.session_key}


def allow(cast, **subject):
    return cast.ada.api.post("tenants/acme/grants", {**QUESTION, "effect": "allow", **subject}, 201)


@pytest.mark.parametrize("credential", [by_token, by_cookie, by_session_token])
def test_a_shortcut_answers_as_the_whole_way_does(server, committed_cast, credential):
    headers = credential(committed_cast.ben)
    for path, body in [
        (CHECK, QUESTION),
        (CHECK, {**QUESTION, "explain": True, "userId": committed_cast.cy.id}),
        ("/api/tenants/acme/members?limit=2", None),
        ("/api/tenants/acme/members?q=cy", None),
        ("/api/tenants", None),
        ("/api/me/principals", None),
    ]:
        answer = server.ask(path, headers, body)
        assert (answer[0], server.whole_way) == (200, 0), path
        assert answer == server.ask_django(path, headers, body)


def test_what_the_whole_way_refuses_is_refused(server, committed_cast):
    cast = committed_cast
    token, cookie = by_token(cast.cy), by_cookie(cast.cy)
    for path, headers, body, status in [
        (CHECK, {}, QUESTION, 401),
        (CHECK, {**cookie, "authorization": "Bearer wrong"}, QUESTION, 401),
        (CHECK, {**cookie, "x-session-token": ""}, QUESTION, 401),
        (CHECK, {**cookie, "x-csrftoken": "d" * 32}, QUESTION, 403),
        (CHECK, {**cookie, "origin": "http://other.test"}, QUESTION, 403),
        (CHECK, by_token(cast.gus), QUESTION, 404),
        (CHECK, token, {**QUESTION, "userId": cast.ben.id}, 403),
        (CHECK, token, {**QUESTION, "user": "x"}, 400),
        (f"{CHECK}?explain=true", token, QUESTION, 400),
        (CHECK, {**token, "host": "other.test"}, QUESTION, 400),
        (CHECK, {**token, "x-forwarded-for": "127.0.0.2"}, QUESTION, 400),
        (CHECK, {**token, "content-type": "text/plain"}, QUESTION, 415),
        ("/api/tenants/<tenant>/members", token, None, 404),
        ("/api/tenants/acme/members?q=%00", token, None, 400),
    ]:
        answer = server.ask(path, headers, body)
        assert answer[0] == status, (path, headers, body)
        assert answer == server.ask_django(path, headers, body)


@pytest.mark.parametrize("credential", [by_cookie, by_session_token])
@pytest.mark.parametrize("end", ["signed out", "expired", "password changed", "account deleted"])
def test_a_remembered_session_ends_at_once(server, committed_cast, credential, end):
    user, headers = committed_cast.cy.user, credential(committed_cast.cy)
    assert server.ask(CHECK, headers, QUESTION)[0] == 200
    if end == "signed out":
        Session.objects.all().delete()
    elif end == "expired":
        Session.objects.update(expire_date=timezone.now())
    elif end == "password changed":
        user.set_password("another password")
        user.save()
    else:
        user.delete()
    assert server.ask(CHECK, headers, QUESTION)[0] == 401


@on_postgresql
def test_checks_that_wait_together_each_get_their_own_answer_with_no_thread(server, committed_cast):
    cast = committed_cast
    allow(cast, role="admin")
    people = [(cast.ada, True), (cast.cy, False), (cast.ben, True)] * 5
    requests = [(CHECK, way(person), QUESTION) for person, _ in people for way in (by_token, by_cookie)]
    requests += [(CHECK, by_token(cast.ben), {**QUESTION, "userId": person.id}) for person, _ in people]
    expected = [allowed for _, allowed in people for _ in range(2)] + [allowed for _, allowed in people]
    assert [answer[1]["allowed"] for answer in server.together(*requests)] == expected
    assert server.on_threads == 0


@on_postgresql
def test_a_check_sees_the_change_just_before_it(server, committed_cast):
    headers = by_token(committed_cast.cy)
    assert server.ask(CHECK, headers, QUESTION)[1] == {"allowed": False}
    allow(committed_cast, role="member")
    assert server.ask(CHECK, headers, QUESTION)[1] == {"allowed": True}


@on_postgresql
def test_a_bench_with_many_grants_is_answered_in_full_and_off_the_loop(server, committed_cast):
    cast = committed_cast
    Grant.objects.bulk_create(
        Grant(tenant=cast.acme, role="member", effect="deny", action="read", resource=f"invoice:{number}")
        for number in range(MAX_GRANTS_ON_LOOP + 5)
    )
    for number in (0, MAX_GRANTS_ON_LOOP + 4):
        question = {"action": "read", "resource": f"invoice:{number}"}
        assert server.ask(CHECK, by_token(cast.cy), question)[1] == {"allowed": False}
        assert server.on_threads


@on_postgresql
def test_costly_checks_queue_for_threads_while_another_bench_keeps_the_loop(server, committed_cast):
    cast = committed_cast
    costly, bystander = (
        (CHECK, by_token(cast.cy), QUESTION),
        ("/api/tenants/globex/check", by_token(cast.gus), QUESTION),
    )
    server.together(costly, bystander)
    server.bridge.admission.pools[Work.QUICK].shares[cast.acme.id].step_seconds = 100 * batching.MAX_QUEUED_SECONDS
    answers = server.together(*[costly] * 5, *[bystander] * 10)
    assert {answer[0] for answer in answers} == {200}
    assert server.on_threads == 4


@on_postgresql
def test_a_lost_connection_costs_no_answer_and_is_replaced(server, committed_cast):
    headers = by_token(committed_cast.cy)
    server.ask(CHECK, headers, QUESTION)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND application_name = %s",
            [batching.APPLICATION_NAME],
        )
    assert (server.ask(CHECK, headers, QUESTION)[0], server.on_threads) == (200, 1)
    assert (server.ask(CHECK, headers, QUESTION)[0], server.on_threads) == (200, 0)


def test_nothing_is_skipped_beside_a_teams_own_middleware(committed_cast, settings, monkeypatch):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.middleware.http.ConditionalGetMiddleware"]
    server = Server(monkeypatch)
    assert (server.ask(CHECK, by_token(committed_cast.cy), QUESTION)[0], server.whole_way) == (200, 1)
    server.close()
