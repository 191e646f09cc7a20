import io

import pytest
from django.core.management import call_command
from django.http import HttpResponse
from django.test import Client
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from tenancy.models import Membership
from tests.support.api import Api, refusal


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"{", (400, "invalid_json")),
        (b"\xff", (400, "invalid_json")),
        (b'{"name": "\\ud800"}', (400, "invalid_json")),
        (b'{"name": "a\\u0000"}', (400, "invalid_text")),
        (b"[]", (400, "invalid")),
        (b"null", (400, "invalid")),
        (b'{"name": 5}', (400, "invalid")),
        (b'{"name": ' + b"[" * 32 + b"]" * 32 + b"}", (400, "too_deep")),
        (b'{"name": "' + b"x" * 2**20 + b'"}', (413, "too_large")),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bad_bodies(cast, body, expected):
    assert refusal(cast.ada.api.patch("tenants/acme", body)) == expected
    assert cast.ada.api.post("auth/app/v1/auth/login", body).status_code == expected[0]


def test_an_unknown_field_is_named(cast):
    problem = cast.ada.api.post("tenants", {"nmae": "Typo"}, 400)
    assert (problem["code"], problem["field"]) == ("unknown_field", "nmae")


def test_errors_outside_views_are_problems_too(cast):
    api = cast.ada.api
    assert refusal(api.get("nowhere")) == (404, "not_found")
    assert refusal(api.put("me")) == (405, "method_not_allowed")
    assert refusal(api.get("tenants/a%00b")) == refusal(api.get("tenants?q=%00")) == (400, "invalid_text")
    assert refusal(cast.ada.browser.post("/api/tenants", {"name": "Form"})) == (415, "unsupported_media_type")


@pytest.mark.parametrize("query", ["limit=0", "limit=201", "limit=x", "cursor=x", "cursor=é", "cursor=AAAA"])
def test_bad_paging(cast, query):
    assert cast.ada.api.get(f"tenants/acme/members?{query}").status_code == 400


def test_paging_misses_and_repeats_nothing_even_among_equal_times(cast):
    now = timezone.now()
    Membership.objects.bulk_create(
        Membership(tenant=cast.acme, agent_name=f"Agent {n}", role="member", created_at=now) for n in range(120)
    )
    seen, cursor = [], ""
    while cursor is not None:
        page = cast.ada.api.get(f"tenants/acme/members?cursor={cursor}", 200)
        seen, cursor = seen + [row["id"] for row in page["data"]], page["nextCursor"]
    assert len(seen) == len(set(seen)) == 125
    pages = [cast.ada.browser.get(f"/t/acme/members/?p={number}").content for number in (1, 2, 3)]
    assert [(page.count(b"<tr>") - 1, b">Next<" in page) for page in pages] == [(50, True), (50, True), (25, False)]


def test_times_are_utc(cast):
    made = cast.ada.api.post("tenants/acme/invites", {"expiresAt": "2999-01-01T02:00:00+02:00"}, 201)
    assert made["expiresAt"] == "2999-01-01T00:00:00Z"
    for moment in ("2999-01-01T00:00:00", "soon", 99999999999, "9999-12-31T23:59:59-12:00"):
        assert cast.ada.api.post("tenants/acme/invites", {"expiresAt": moment}).status_code == 400


def test_the_schema_is_valid_and_complete():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())


def test_a_local_hub_refuses_forwarded_requests_and_other_hosts(db):
    assert refusal(Client().get("/api/auth-config", headers={"X-Forwarded-For": "192.0.2.1"})) == (
        400,
        "forwarded_request",
    )
    assert Client().get("/", headers={"Host": "rebound.example"}).status_code == 400
    assert Client().get("/readyz", headers={"Host": "node-3"}).json() == {"status": "ok"}


def test_a_look_up_of_nothing_does_not_list_everything(cast):
    assert cast.partner.rows("tenants?externalAccountId=") == []
    assert refusal(cast.partner.get("users?email=")) == (400, "invalid_email")


def test_a_token_beside_a_cookie_acts_as_the_token_alone(cast):
    both = Api(cast.olga.token, cast.ada.browser)
    assert both.get("me", 200)["email"] == cast.olga.email
    assert refusal(Api("wbu_wrong", cast.ada.browser).get("me")) == (401, "unauthenticated")


class TurnAway(MiddlewareMixin):
    def process_view(self, *_):
        return HttpResponse(status=418)


@pytest.mark.parametrize("place", [0, 99])
def test_a_token_skips_no_middleware_that_a_team_adds(cast, settings, place):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE[:place], f"{__name__}.TurnAway", *settings.MIDDLEWARE[place:]]
    assert Api(cast.ada.token).get("me").status_code == 418
