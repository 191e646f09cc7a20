"""The AuthZEN decision point: what the working group's Basic Core, Batch Core and Discovery levels ask for."""

from urllib.parse import urlsplit

import pytest
from django.test import Client

from tenancy.models import User
from tests.support.api import Api, refusal
from tests.support.groups import make_group, put_in

ONE, MANY = "tenants/acme/access/v1/evaluation", "tenants/acme/access/v1/evaluations"
APPROVE, READ = {"name": "approve"}, {"name": "read"}


def invoice(number):
    return {"type": "invoice", "id": str(number)}


@pytest.fixture
def asked(cast):
    """Whether Cy may approve invoice 1, which she may. She may approve no other."""
    make_group(cast.acme, "Billing", "allow approve invoice:1", members=[cast.cy])
    return {"subject": {"type": "user", "id": cast.cy.id}, "action": APPROVE, "resource": invoice(1)}


def decisions(cast, body):
    return [each["decision"] for each in cast.partner.post(MANY, body, 200)["evaluations"]]


def test_a_denial_is_an_ordinary_answer(cast, asked):
    assert cast.partner.post(ONE, asked, 200) == {"decision": True}
    assert cast.partner.post(ONE, asked | {"resource": invoice(2)}, 200) == {"decision": False}


def test_a_subject_is_an_external_id_or_a_principal(cast, asked):
    User.objects.filter(id=cast.cy.id).update(external_id="crm-7")
    put_in(make_group(cast.acme, "Bots", "allow approve *"), cast.agent.member)
    subjects = [("user", "crm-7"), ("principal", cast.agent.member.id), ("user", "crm-8"), ("robot", cast.cy.id)]
    items = [{"subject": {"type": type_, "id": id_}} for type_, id_ in subjects]
    assert decisions(cast, asked | {"evaluations": items}) == [True, True, False, False]


def test_an_external_id_cannot_stand_in_for_another_account(cast, asked):
    User.objects.filter(id=cast.ada.id).update(external_id=cast.ben.id)
    assert not cast.partner.post(ONE, asked | {"subject": {"type": "user", "id": cast.ben.id}}, 200)["decision"]


def test_a_member_cannot_tell_which_external_ids_exist(cast, asked):
    User.objects.filter(id=cast.gus.id).update(external_id="taken")
    for id_ in "taken", "free":
        assert refusal(cast.cy.api.post(ONE, asked | {"subject": {"type": "user", "id": id_}})) == (403, "forbidden")


def test_context_properties_and_unknown_fields_are_ignored(cast, asked):
    padded = {name: part | {"properties": {"tier": [1]}, "later": True} for name, part in asked.items()}
    assert cast.partner.post(ONE, padded | {"context": {"hour": 9}, "extra": {}}, 200) == {"decision": True}


@pytest.mark.parametrize("path", [ONE, MANY])
def test_an_incomplete_or_mistyped_request_is_a_400(cast, asked, path):
    bodies = [None, b"{", b"[]", asked | {"subject": "cy"}, asked | {"action": {"name": 5}}]
    bodies.append(asked | {"resource": invoice("9" * 250)})
    for name, part in asked.items():
        bodies.append({key: value for key, value in asked.items() if key != name})
        bodies += [asked | {name: {key: value for key, value in part.items() if key != left}} for left in part]
    assert {cast.partner.post(path, body).status_code for body in bodies} == {400}


def test_another_content_type_is_a_400(cast):
    response = Client().post(f"/api/{ONE}", "{}", content_type="text/plain", headers=cast.partner.headers)
    assert refusal(response) == (400, "unsupported_media_type")


@pytest.mark.parametrize("given", ["7", "bfe9eb29-ab87-4ca3-be83-a1d5d8305716", "gateway:req_42.1"])
def test_the_request_id_comes_back(cast, asked, given):
    assert Api(cast.partner_token.secret, headers={"X-Request-ID": given}).post(ONE, asked)["X-Request-ID"] == given


def test_an_item_replaces_whole_defaults(cast, asked):
    items = [{}, {"resource": invoice(2)}, {"resource": invoice(2), "action": READ}, {"resource": {"id": "1"}}]
    assert decisions(cast, asked | {"evaluations": items}) == [True, False, True, False]


def test_an_incomplete_item_is_denied_with_its_reason(cast, asked):
    resource = asked.pop("resource")
    broken, whole = cast.partner.post(MANY, asked | {"evaluations": [{}, {"resource": resource}]}, 200)["evaluations"]
    assert (broken["decision"], broken["context"]["error"]["status"], whole) == (False, 400, {"decision": True})


@pytest.mark.parametrize("more", [{}, {"evaluations": []}])
def test_a_batch_of_nothing_is_a_single_evaluation(cast, asked, more):
    assert cast.partner.post(MANY, asked | more, 200) == {"decision": True}


@pytest.mark.parametrize(
    ("semantic", "numbers", "expected"),
    [("deny_on_first_deny", [1, 2, 1], [True, False]), ("permit_on_first_permit", [2, 1, 2], [False, True])],
)
def test_a_batch_can_stop_early(cast, asked, semantic, numbers, expected):
    items = [{"resource": invoice(number)} for number in numbers]
    assert decisions(cast, asked | {"evaluations": items, "options": {"evaluations_semantic": semantic}}) == expected


def test_discovery_leads_to_the_endpoints(cast, asked):
    found = Client().get("/.well-known/authzen-configuration/api/tenants/acme").json()
    assert urlsplit(found.pop("policy_decision_point")).path == "/api/tenants/acme"
    assert found.keys() == {"access_evaluation_endpoint", "access_evaluations_endpoint"}
    for url in found.values():
        assert cast.partner.post(urlsplit(url).path.removeprefix("/api/"), asked, 200) == {"decision": True}


def test_discovery_answers_alike_for_any_name(cast):
    real, missing = (Client().get(f"/.well-known/authzen-configuration/api/tenants/{n}") for n in ("acme", "none"))
    assert missing.content == real.content.replace(b"acme", b"none")
