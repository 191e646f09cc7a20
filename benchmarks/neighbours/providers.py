"""Sign-ins and identity providers."""

import contextlib
import itertools
import select
import time
from collections import Counter
from urllib.parse import urlencode

from allauth.account.models import EmailAddress
from django.contrib.auth.hashers import make_password

from accesspolicy.sso.connections import Details, create_connection
from accesspolicy.sso.models import Connection
from benchmarks.neighbours.client import SECONDS, Client, at_once, flood
from benchmarks.neighbours.stage import case
from tenancy.models import User
from tests.support import crowds
from tests.support.cast import PASSWORD
from tests.support.oidc import provider
from tests.support.scim import USER, Provider, verify_domain

LOGIN = "POST /api/auth/app/v1/auth/login"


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
def silent_single_sign_on(stage):
    """Has three benches with a provider that never answers, and sends 20 people to each, from as many addresses."""
    owner, paths = stage.person(), []
    for bench in crowds.benches_under(stage.customer(owner).bench, 3, owner=owner):
        details = Details(name="Silent", issuer=stage.silent_issuer, client_id="hub", client_secret="secret")
        made = create_connection(owner.access(bench), "oidc", details)
        paths += [made.login_path] * 20
        Connection.objects.filter(id=made.id).update(state="active")
    clients = [stage.client(address=f"127.0.3.{n}") for n in range(1, 61)]
    with provider() as issuer:
        details = Details(name="Sound", issuer=issuer, client_id="hub", client_secret="secret")
        sound = create_connection(stage.bystander.owner.access(stage.bystander.bench), "oidc", details)
        Connection.objects.filter(id=sound.id).update(state="active")
        yield
        for client, path in zip(clients, paths, strict=True):
            client.begin(f"GET {path}")
        time.sleep(SECONDS)
        reply = stage.client().call(f"GET {sound.login_path}").expect(302)
    waiting = len(clients) - len(select.select([client.sock for client in clients], [], [], 0)[0])
    stage.require(waiting, "no sign-in waited")
    for client in clients:
        client.close()
    yield f"{waiting} wait; {stage.within(1, reply.seconds, 'the bystander reaches their own provider in')}"


def directory(stage, connections):
    """A bench that holds a domain, and its provider's connections."""
    bench = stage.customer().bench
    domain, secret = verify_domain(bench, f"{bench.slug}.example.org").name, Provider(bench).secret
    return domain, [Client(stage.hub.port, secret) for _ in range(connections)]


def push(client, user_name):
    return client.call("POST /scim/v2/Users", {"schemas": [USER], "userName": user_name})


@case
def scim_writes(stage):
    """Their provider pushes new people on 80 connections."""
    (domain, clients), numbers = directory(stage, 80), itertools.count()
    yield
    yield stage.answers(flood(clients, lambda client: push(client, f"p{next(numbers)}@{domain}")))


@case
def scim_searches(stage):
    """Their provider lists pages of 200 people of 12 KB, by a filter of ten terms, on 30 connections."""
    domain, clients = directory(stage, 30)
    for n in range(200):
        body = {"schemas": [USER], "userName": f"p{n}@{domain}", "title": "x" * 12_000}
        clients[0].call("POST /scim/v2/Users", body).expect(201)
    query = urlencode({"count": 200, "filter": " or ".join(f'userName co "p{n}"' for n in range(10))})
    clients[0].call(f"GET /scim/v2/Users?{query}").expect(200)
    yield
    yield stage.answers(flood(clients, lambda client: client.call(f"GET /scim/v2/Users?{query}")))
