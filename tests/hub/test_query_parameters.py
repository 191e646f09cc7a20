import pytest
from rest_framework.filters import SearchFilter

from accesspolicy.rpc.service import METHODS
from tests.billing.urls import Customers
from tests.permissions import all_tables, body_of, path_of
from tests.support.api import Api, refusal

CUSTOMERS = "tenants/acme/customers"


@pytest.mark.parametrize("table", all_tables(), ids=lambda table: table.__name__.rpartition(".")[2])
def test_every_route_names_a_parameter_that_it_does_not_take(cast, table):
    values = {"tenant": "acme", **table.furnish(cast)}
    for operation, route in table.API.items():
        method, pattern = operation.split()
        path = path_of(pattern, route, values)
        caller = cast.ada.session if "owner" in route.allowed else cast.partner
        answer = caller.call(method, f"{path}{'&' if '?' in path else '?'}surplus=1", body_of(route, values))
        assert (answer.status_code, answer.json().get("field")) == (400, "surplus"), operation


def test_all_the_unknown_ones_are_named_even_if_empty(cast):
    detail = cast.ada.api.get("tenants/acme/members?userId=&limit=5&Role=admin", 400)["detail"]
    assert detail.startswith("Unknown in the query: userId, Role. This request takes cursor, limit, q")


def test_a_repeated_parameter_is_refused(cast):
    assert cast.ada.api.get("tenants/acme/members?role=admin&role=owner", 400)["field"] == "role"


def test_an_outsider_still_finds_nothing(cast):
    assert refusal(cast.gus.api.get("tenants/acme/members?userId=x")) == (404, "not_found")


def test_the_sign_in_routes_refuse_one_too(cast):
    assert refusal(Api().get("auth/app/v1/config?surplus=1")) == (400, "unknown_field")


def test_a_teams_view_set_takes_those_that_it_lists(cast, monkeypatch):
    monkeypatch.setattr(Customers, "query_parameters", ["tag"])
    assert cast.ada.api.rows(f"{CUSTOMERS}?tag=a&tag=b&limit=1") == []


def test_a_teams_view_set_takes_those_of_its_filters(cast, monkeypatch):
    monkeypatch.setattr(Customers, "filter_backends", [SearchFilter])
    assert cast.ada.api.rows(f"{CUSTOMERS}?search=a") == []


def test_connect_refuses_one_too(cast):
    answer = cast.partner.client.post(
        f"{METHODS['ListTenants'].path}?surplus=1", {}, "application/json", headers=cast.partner.headers
    )
    assert (answer.status_code, answer.json()["code"]) == (400, "invalid_argument")
    assert "surplus" in answer.json()["message"]
