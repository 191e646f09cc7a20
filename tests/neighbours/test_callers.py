"""Whose share a call uses, and the one admission that every transport passes."""

import dataclasses

import pytest
from django.test import Client

from tests.support.cast import Person
from workbench.admission.callers import identify
from workbench.admission.calls import Call
from workbench.admission.entry import Work
from workbench.server.workloads import work_of

ADDRESS = "192.0.2.7"


def shares(token=None, bench=None, address=ADDRESS, **more):
    call = Call(method="GET", address=address, authorization=token and f"Bearer {token}", bench=bench, **more)
    return identify(call)[:2]


def test_a_bench_is_one_by_its_id_and_its_slug(cast):
    assert shares(cast.ada.token, "acme") == shares(cast.ada.token, cast.acme.id) == (cast.ada.id, cast.acme.id)


def test_a_persons_tokens_sessions_and_agents_are_one_caller(cast):
    agent = cast.ada.session.post("tenants/acme/agents", {"name": "Bot", "role": "member"}, 201)["token"]
    ways = [{"token": Person(cast.ada.user).token}, {"token": agent}]
    ways.append({"session_key": cast.ada.browser.session.session_key})
    assert {shares(bench="acme", **way) for way in ways} == {(cast.ada.id, cast.acme.id)}


def test_outsiders_who_name_a_bench_use_only_their_own_share(cast):
    assert shares(cast.gus.token, "acme") == shares(cast.gus.token) == (cast.gus.id, None)
    assert shares(cast.sue.token, "acme") == (cast.sue.id, None)
    assert shares(None, "acme") == shares("wbu_made_up", "acme") == (ADDRESS, None)


def test_a_partner_has_a_share_in_each_bench(cast):
    acme, globex = (shares(cast.partner_token.secret, bench) for bench in ("acme", "globex"))
    assert (acme[0] != globex[0], acme[1], globex[1]) == (True, cast.acme.id, cast.globex.id)


def test_an_ipv6_network_is_one_address():
    assert shares(address="2001:db8::1") == shares(address="2001:db8::2") != shares(address="2001:db8:0:1::1")
    assert shares(address="::ffff:192.0.2.1") != shares(address="::ffff:192.0.2.2")


@pytest.mark.parametrize(
    ("request_line", "length", "work"),
    [
        ("POST /api/tenants/acme/check/batch", 500, Work.QUICK),
        ("POST /api/tenants/acme/check/batch", 50_000, Work.BULK),
        ("GET /t/acme/audit/export/", 0, Work.BULK),
        ("GET /accounts/login/", 0, Work.QUICK),
        ("POST /accounts/login/", 50, Work.SIGN_IN),
        ("GET /accounts/oidc/corp/login/callback/", 0, Work.OUTBOUND),
        ("POST /api/auth/app/v1/auth/provider/token", 50, Work.OUTBOUND),
        ("GET /readyz", 0, Work.PROBE),
    ],
)
def test_kinds_of_work(request_line, length, work):
    method, path = request_line.split()
    assert work_of({"REQUEST_METHOD": method, "PATH_INFO": path, "CONTENT_LENGTH": str(length)}) == work


def test_the_rate_limit_counts_rest_connect_and_streams_together(cast, settings):
    room = cast.ada.api.post("tenants/acme/workbenches", {"name": "Room"}, 201)["id"]
    settings.OPERATIONS = dataclasses.replace(settings.OPERATIONS, token_rate="3/hour")
    client = Client(headers={"Authorization": f"Bearer {cast.ada.token}"})
    connect = "/namespace.cloud.iam.v1beta.TenantService/ListTenants"

    def calls():
        reads = [client.get(f"/api/tenants/acme{path}") for path in ("", f"/workbenches/{room}/stream")]
        return [*reads, client.post(connect, {}, "application/json")]

    assert [response.status_code for response in calls()] == [200, 200, 403]
    refusals = calls()
    assert [(each.status_code, int(each["Retry-After"]) > 0) for each in refusals] == [(429, True)] * 3
    assert refusals[-1].json()["code"] == "resource_exhausted"
