"""Where an invite ends."""

from urllib.parse import urlsplit

import pytest
from django.test import Client

from accesspolicy.oidc.registration import delete_app
from tenancy.authz.actors import COMMAND_LINE
from tests.support.apps import HOME, Product, walk
from tests.support.cast import PASSWORD
from tests.support.signup import mailed_path, sign_up

OTHER_HOME = "https://other.test/start?from=invite"


def invite(cast, route="tenants/acme/invites", **terms):
    return urlsplit(cast.ada.api.post(route, terms, 201)["url"]).path


def accepted(cast, path):
    return cast.nia.browser.post(path)["Location"]


def test_by_default_it_ends_in_the_only_app_with_a_home(cast, product):
    path = invite(cast)
    Product(home_url=HOME)
    assert accepted(cast, path) == f"{HOME}?tenant=acme"
    assert cast.nia.browser.get(path)["Location"] == f"{HOME}?tenant=acme"


def test_of_several_apps_it_ends_in_the_one_that_it_names(cast):
    Product(home_url=HOME)
    other = Product(home_url=OTHER_HOME).app
    assert accepted(cast, invite(cast)) == "/t/acme/"
    assert accepted(cast, invite(cast, appId=other.id)) == f"{OTHER_HOME}&tenant=acme"
    assert [row["appId"] for row in cast.ada.api.rows("tenants/acme/invites")[:2]] == [other.id, None]


def test_a_newcomer_ends_there_after_verifying_in_another_browser(cast):
    Product(home_url=HOME)
    first, second = Client(), Client()
    first.get(invite(cast))
    sign_up(first, "newcomer@example.com")
    second.post(mailed_path("newcomer@example.com"))
    response = second.post("/accounts/login/", {"login": "newcomer@example.com", "password": PASSWORD})
    assert walk(second, response)["Location"] == f"{HOME}?tenant=acme"


def test_someone_who_signs_in_to_accept_ends_there(cast):
    Product(home_url=HOME)
    browser = Client()
    browser.get(invite(cast))
    response = browser.post("/accounts/login/", {"login": cast.nia.email, "password": PASSWORD})
    assert response["Location"] == f"{HOME}?tenant=acme"


def test_it_outlives_its_app_and_goes_to_no_other(cast):
    Product(home_url=HOME)
    other = Product(home_url=OTHER_HOME).app
    path = invite(cast, appId=other.id)
    delete_app(COMMAND_LINE, other.id)
    assert accepted(cast, path) == "/t/acme/"


@pytest.mark.parametrize("known", [True, False])
def test_an_app_without_a_home_is_refused(cast, product, known):
    problem = cast.ada.api.post("tenants/acme/invites", {"appId": product.app.id if known else "app_0"}, 400)
    assert (problem["code"], problem["field"]) == ("unknown_app", "appId")


def test_a_guest_of_a_workbench_ends_in_that_workbench(cast):
    app = Product(home_url=HOME).app
    room = cast.ada.api.post("tenants/acme/workbenches", {"name": "Launch"}, 201)["id"]
    route = f"tenants/acme/workbenches/{room}/invites"
    assert cast.ada.api.post(route, {"appId": app.id}, 400)["code"] == "unknown_app"
    assert accepted(cast, invite(cast, route)) == f"/w/{room}/"


def test_the_page_asks_only_when_there_are_several(cast):
    Product(home_url=HOME)
    assert "After joining" not in cast.ada.browser.get("/t/acme/invites/new/").text
    other = Product("Other", home_url=OTHER_HOME).app
    form = {"role": "member", "max_uses": 1, "expires_at": 7, "app_id": other.id}
    assert "After joining" in cast.ada.browser.get("/t/acme/invites/new/").text
    cast.ada.browser.post("/t/acme/invites/new/", form)
    assert cast.ada.api.rows("tenants/acme/invites")[0]["appId"] == other.id


def test_the_command_names_an_app(cast, command):
    app = Product(home_url=HOME).app
    assert command("invite", "create", "acme", "--app", app.id, "--json")["appId"] == app.id
