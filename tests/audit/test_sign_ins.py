"""Sign-ins as events, and where each event came from."""

from datetime import timedelta

import pytest
from django.core.cache import cache
from django.test import Client
from django.utils import timezone

from accesspolicy.signin.sign_in_log import MAX_FAILURES_AN_HOUR
from tenancy.models import AuditEvent
from tests.support.api import Api
from tests.support.apps import Product
from tests.support.cast import PASSWORD
from tests.support.mfa import code, give_factor


def attempt(address, password, client=None):
    client = client or Client(REMOTE_ADDR="192.0.2.7")
    client.post("/accounts/login/", {"login": address, "password": password})
    return client


def test_a_sign_in_is_an_event_of_the_account_and_of_no_bench(cast, log):
    attempt(cast.cy.email, PASSWORD)
    row = log("kind=sign-ins", cast.olga, "/admin/audit/")[0]
    assert row.startswith("Cy signed in with a password. The hub cy@example.com 192.0.2.7")
    assert log("kind=sign-ins") == []


def test_an_apps_own_form_signs_in_the_same_way(cast):
    Api().post("auth/app/v1/auth/login", {"email": cast.cy.email, "password": "wrong"}, 400)
    Api().post("auth/app/v1/auth/login", {"email": cast.cy.email, "password": PASSWORD}, 200)
    events = cast.partner.rows(f"audit-events?targetId={cast.cy.id}")[:2]
    assert [event["action"] for event in events] == ["user.signed_in", "user.sign_in_failed"]


def test_the_second_step_is_recorded_right_or_wrong(cast, log):
    give_factor(cast.cy)
    client = attempt(cast.cy.email, PASSWORD)
    for typed in ("000000", code()):
        client.post("/accounts/2fa/authenticate/", {"code": typed})
    assert [row.partition(". ")[0] for row in log("kind=sign-ins", cast.olga, "/admin/audit/")] == [
        "Cy signed in with a password and an authenticator app",
        "Someone failed to sign in as Cy, with a wrong two-step code",
    ]


def test_a_failure_keeps_no_password_and_no_unknown_address(cast):
    attempt("CY@example.com", "hunter2")
    attempt("stranger@example.com", "hunter2")
    [failure] = AuditEvent.objects.filter(action="user.sign_in_failed").values()
    assert (failure["target_id"], failure["actor_id"], failure["ip"]) == (cast.cy.id, "", "192.0.2.7")
    assert "hunter2" not in str(failure)


def test_failures_are_bounded_by_the_hour(cast):
    failures = AuditEvent.objects.filter(action="user.sign_in_failed")
    for _ in range(MAX_FAILURES_AN_HOUR + 2):
        attempt(cast.cy.email, "wrong")
        cache.clear()
    assert failures.count() == MAX_FAILURES_AN_HOUR
    failures.update(created_at=timezone.now() - timedelta(minutes=61))
    attempt(cast.cy.email, "wrong")
    assert failures.count() == MAX_FAILURES_AN_HOUR + 1


def test_a_bench_sees_sign_ins_to_its_apps_and_no_others(cast, log):
    cast.cy.join(cast.globex)
    product = Product()
    for bench in ("acme", "globex"):
        product.sign_in(cast.cy, tenant=bench)
    assert [row.partition(". ")[0] for row in log("kind=sign-ins")] == ["Cy signed in to the app Product"]


def test_an_event_carries_the_calls_address_and_id(cast):
    api = Api(cast.ada.token, Client(REMOTE_ADDR="::ffff:192.0.2.9"), {"X-Request-ID": "trace-1"})
    api.post("tenants/acme/groups", {"name": "Sales"}, 201)
    event = cast.ben.api.rows("tenants/acme/audit-events")[0]
    assert (event["ip"], event["requestId"], event["source"]) == ("192.0.2.9", "trace-1", "hub")


@pytest.mark.parametrize(
    ("proxies", "header", "ip"), [(0, "192.0.2.1", "127.0.0.1"), (1, "192.0.2.1", "192.0.2.1"), (1, "<x>", "")]
)
def test_a_forwarded_address_counts_only_from_a_trusted_proxy(cast, configure, proxies, header, ip):
    configure(trusted_proxies=proxies, base_url="http://testserver")
    Api(cast.ada.token, headers={"X-Forwarded-For": header}).post("tenants/acme/groups", {"name": "Sales"}, 201)
    assert AuditEvent.objects.get(action="group.created").ip == ip


def test_a_customer_is_not_shown_the_operators_address(cast, log):
    cast.partner.post("tenants/acme/groups", {"name": "Sales"}, 201)
    shown = [api.rows("tenants/acme/audit-events")[0]["ip"] for api in (cast.ada.api, cast.olga.api)]
    assert shown == [None, "127.0.0.1"]
    assert "127.0.0.1" not in log()[0]
    assert b"127.0.0.1" not in b"".join(cast.ada.api.get("tenants/acme/audit-events/export"))


def test_a_shortcut_of_the_real_server_carries_them_too(committed_cast, twin):
    twin.start("serve", "--workers", "1", WORKBENCH_WORKER_IN_SERVER="0")
    client = twin.client(committed_cast.ada.token)
    ids = [client.post("/api/tenants/acme/invites", json={}).headers["X-Request-ID"] for _ in range(3)]
    events = AuditEvent.objects.filter(action="invite.created").order_by("created_at")
    assert list(events.values_list("request_id", "ip")) == [(id_, "127.0.0.1") for id_ in ids]
