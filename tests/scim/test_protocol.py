"""SCIM as Okta and Entra send it, and as an independent client checks it."""

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from hypothesis import given, settings
from hypothesis import strategies as st
from scim2_client.engines.wsgi import WSGISCIMClient
from scim2_models import ScimFilter
from scim2_tester import Status, check_server

from accesspolicy.scim.models import ScimUser
from accesspolicy.scim.protocol.schema import WholeUser
from accesspolicy.scim.tokens import base_url
from tenancy.models import Membership
from tests.support.scim import ENTERPRISE, USER

ZOE = {
    "schemas": [USER, ENTERPRISE],
    "userName": "Zoë.Quill@ACME.test",
    "externalId": "Ext-1",
    "displayName": "Zoë Quill",
    "name": {"givenName": "Zoë", "familyName": "Quill"},
    "active": True,
    "emails": [{"value": "Zoe@ACME.test", "type": "work", "primary": True}, {"value": "z@home.test", "type": "home"}],
    ENTERPRISE: {"department": "Sales"},
}


@pytest.fixture
def zoe(okta):
    return okta.call("POST", "Users", ZOE, 201)["id"]


def test_scim2_tester_finds_no_fault(okta):
    client = WSGISCIMClient(WSGIHandler(), base_url(), headers={"Authorization": f"Bearer {okta.secret}"})
    # As Django's own test client does, or the test's transaction would end with the first request.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    try:
        results = check_server(client, seed=1)
    finally:
        for signal in (request_started, request_finished):
            signal.connect(close_old_connections)
    assert [(each.title, each.reason) for each in results if each.status in (Status.ERROR, Status.CRITICAL)] == []
    assert sum(each.status == Status.SUCCESS for each in results) > 100


def test_a_user_is_echoed_as_sent(okta, zoe):
    shown = okta.get(f"Users/{zoe}")
    assert shown.pop("meta")["location"] == f"{base_url()}/Users/{zoe}"
    assert shown == {"id": zoe, **ZOE}


def test_the_connection_test_gets_an_empty_list(okta, zoe):
    listing = okta.get("Users", filter='userName eq "3f1c9a"', startIndex=1, count=100)
    assert (listing["totalResults"], listing["Resources"]) == (0, [])


def test_filters_find_an_inactive_user(okta, zoe):
    okta.add_user("other@acme.test", displayName="Other", emails=[{"value": "z@home.test", "type": "work"}])
    okta.set(zoe, active=False)
    for finding in [
        'userName eq "ZOË.QUILL@acme.test"',
        f'{USER}:USERNAME Eq "zoë.quill@acme.test"',
        'externalId eq "Ext-1"',
        'displayName eq "zoë quill"',
        'emails[type eq "work"].value eq "zoe@acme.test"',
        'emails[type eq "home" and value eq "z@home.test"]',
        'externalId eq "Ext-1" and active eq false',
        f'{ENTERPRISE}:department eq "sales"',
        f'id eq "{zoe}" and meta.lastModified gt "2020-01-01T00:00:00Z"',
    ]:
        assert okta.found("Users", finding) == [zoe], finding
    for missing in ['externalId eq "ext-1"', 'emails[type eq "home"].value eq "zoe@acme.test"', 'userName co "%"']:
        assert okta.found("Users", missing) == [], missing


def test_sql_agrees_with_the_librarys_own_evaluator(okta):
    for name in ("a", "ab", "B", "b_"):
        emails = [{"value": name, "type": "work"}, {"value": "b", "type": "home"}] if len(name) == 1 else []
        okta.add_user(name, emails=emails, active=name != "ab", **({"title": name} if "b" in name else {}))
    users = [WholeUser.model_validate(each) for each in okta.get("Users")["Resources"]]
    terms = st.builds(
        '{} {} "{}"'.format,
        st.sampled_from(["userName", "title", "emails", "emails.type", 'emails[type eq "work"].value']),
        st.sampled_from(["eq", "co", "sw", "ew"]),
        st.sampled_from(["a", "B", "_", "home"]),
    ) | st.sampled_from(["title pr", "emails pr", "active eq true", 'title ne "ab"', "title eq null"])
    filters = st.recursive(
        terms,
        lambda inner: (
            inner.map("not ({})".format) | st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner)
        ),
        max_leaves=4,
    )

    @settings(max_examples=80)
    @given(filters)
    def agrees(text):
        assert okta.found("Users", text) == [user.id for user in users if ScimFilter[WholeUser](text).match(user)]

    agrees()


def test_pages_cover_everyone_once(okta):
    ids = [okta.add_user(f"user{number}") for number in range(5)]
    pages = [okta.get("Users", startIndex=start, count=2) for start in (1, 3, 5, 7, 10**30)]
    assert [user["id"] for page in pages for user in page["Resources"]] == ids
    assert {page["totalResults"] for page in [*pages, okta.get("Users", count=0)]} == {5}


@pytest.mark.parametrize(
    ("method", "body"),
    [
        ("PATCH", {"Operations": [{"op": "Replace", "path": "active", "value": "False"}]}),
        ("PATCH", {"Operations": [{"op": "replace", "value": {"active": False}}]}),
        ("PUT", {**ZOE, "id": "ignored", "groups": [], "meta": {"resourceType": "User"}, "active": False}),
    ],
)
def test_each_way_to_deactivate_works_twice(okta, zoe, method, body):
    for _ in range(2):
        assert okta.call(method, f"Users/{zoe}", body)["active"] is False
        assert Membership.objects.get(user__email="zoe@acme.test").status == "suspended"


def test_the_keys_of_an_operation_with_no_path_are_paths(okta, zoe):
    values = {
        "name.givenName": "Zo",
        f"{ENTERPRISE}:manager": "boss-1",
        'emails[type eq "home"].value': "new@home.test",
        "urn:example:unknown:2.0:User:shoeSize": 39,
        "not a path!": 1,
    }
    shown = okta.set(zoe, **values)
    assert shown["name"] == {"givenName": "Zo", "familyName": "Quill"}
    assert shown[ENTERPRISE] == {"department": "Sales", "manager": {"value": "boss-1"}}
    assert shown["emails"][1] == {"value": "new@home.test", "type": "home"}


def test_a_bare_manager_and_an_unknown_extension_are_accepted(okta):
    id_ = okta.add_user("kim", **{ENTERPRISE: {"manager": "boss-1"}, "urn:example:unknown:2.0:User": {"a": 1}})
    assert okta.get(f"Users/{id_}")[ENTERPRISE] == {"manager": {"value": "boss-1"}}
    shown = okta.patch(f"Users/{id_}", {"op": "Add", "path": f"{ENTERPRISE}:manager", "value": "boss-2"})
    assert shown[ENTERPRISE] == {"manager": {"value": "boss-2"}}


def test_a_password_is_discarded(okta):
    id_ = okta.add_user("kim@acme.test", password="hunter2 hunter2")
    okta.patch(f"Users/{id_}", {"op": "replace", "path": f"{USER}:password", "value": "hunter2 hunter2"})
    okta.set(id_, Password="hunter2 hunter2")
    assert "hunter2" not in str(list(ScimUser.objects.values()))
    assert not ScimUser.objects.get().member.user.has_usable_password()


@pytest.mark.parametrize("op", ["Add", "Replace"])
def test_a_work_email_is_created_where_there_is_none(okta, op):
    id_ = okta.add_user("kim")
    shown = okta.patch(f"Users/{id_}", {"op": op, "path": 'emails[type eq "work"].value', "value": "kim@acme.test"})
    assert shown["emails"] == [{"type": "work", "value": "kim@acme.test"}]
    assert okta.found("Users", 'emails eq "kim@acme.test"') == [id_]
    assert Membership.objects.active().filter(user__email="kim@acme.test").exists()


def test_a_duplicate_user_name_is_a_conflict_that_changes_nothing(okta, zoe):
    again = {"userName": ZOE["userName"].upper(), "emails": [{"value": "new@acme.test"}]}
    assert okta.call("POST", "Users", again, 409, "application/json")["scimType"] == "uniqueness"
    assert not Membership.objects.filter(user__email="new@acme.test").exists()
    okta.set(okta.add_user("kim"), userName=ZOE["userName"], status=409)


def test_bad_input_gets_an_error_in_scims_form(okta, zoe):
    user = f"Users/{zoe}"
    for method, path, body, status in [
        ("POST", "Users", b"{", 400),
        ("POST", "Users", [], 400),
        ("POST", "Users", {}, 400),
        ("POST", "Users", {"userName": " "}, 400),
        ("POST", "Users", {"userName": "a\x00"}, 400),
        ("POST", "Users", {"userName": "a" * 257}, 400),
        ("POST", "Users", {"userName": "a", "emails": "b"}, 400),
        ("POST", "Users", {"userName": "a", "title": "b" * 20_000}, 413),
        ("POST", "Groups", b" " * 2**21, 413),
        ("POST", "Groups", {"displayName": 7}, 400),
        ("POST", "Groups", {"displayName": "a", "members": [7]}, 400),
        ("PATCH", user, {"Operations": [{"op": "move", "path": "title", "value": 1}]}, 400),
        ("PATCH", user, {"Operations": [{"op": "replace", "path": "active", "value": "perhaps"}]}, 400),
        ("PATCH", user, {"Operations": [{"op": "remove", "path": "userName"}]}, 400),
        ("PATCH", user, {"Operations": [{"op": "add", "path": "title", "value": "a"}] * 101}, 400),
        ("GET", "Users?filter=userName", None, 400),
        ("GET", "Users?filter=" + "(" * 400 + "title pr" + ")" * 400, None, 400),
        ("GET", "Users?filter=" + " or ".join(["title pr"] * 11), None, 400),
        ("GET", 'Users?filter=phoneNumbers.value eq "1"', None, 400),
        ("GET", "Users?count=many", None, 400),
        ("GET", "Users/%00", None, 400),
        ("GET", "Users/none", None, 404),
        ("GET", "Devices", None, 404),
        ("GET", "Me", None, 501),
        ("POST", "Bulk", {}, 501),
        ("DELETE", "Users", None, 405),
    ]:
        assert okta.call(method, path, body, status)["status"] == str(status)
    assert okta.found("Users", r'userName eq "\u0000" or userName eq "\ud800"') == []
    assert okta.get("Users")["totalResults"] == 1
