"""Under random grants, routes, checks, a team's own lists and streams all give one answer."""

from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from sharing.chat.stream.reauthorization import Holder, Pass, check
from sharing.gate import caller_of
from tenancy.authz.credentials import bearer_credential
from tenancy.authz.gate import look_up
from tenancy.models import Tenant
from tests.permissions.tables.billing import add_invoice
from tests.support.grants import store_grants
from tests.support.rooms import text

T = "tenants/acme"
READS = {
    "settings": "access-policy",
    "members": "members",
    "groups": "groups",
    "invites": "invites",
    "tokens": "tokens",
    "audit": "audit-events",
    "grants": "grants",
    "catalog": "providers",
    "credentials": "credentials",
    "federation": "federation",
}


def requests(cast, rooms, invoices):
    """(action, resource, method, path, body) for a route that each question decides."""
    yield from (("read", resource, "GET", f"{T}/{route}", None) for resource, route in READS.items())
    yield "manage", "settings", "PATCH", T, {"name": "Acme"}
    yield "manage", "members", "PATCH", f"{T}/members/{cast.agent.member.id}", {"role": "member"}
    yield "manage", "invites", "POST", f"{T}/invites", {}
    yield "manage", "federation", "POST", f"{T}/federation", {"targetTenantId": "initech"}
    yield (
        "manage",
        "grants",
        "POST",
        f"{T}/grants",
        {"role": "admin", "effect": "allow", "action": "a", "resource": "r"},
    )
    for room in rooms:
        yield "read", f"workbench:{room}", "GET", f"{T}/workbenches/{room}/messages", None
        yield "write", f"workbench:{room}", "POST", f"{T}/workbenches/{room}/messages", text("Hello")
        yield "manage", f"workbench:{room}", "PATCH", f"{T}/workbenches/{room}/settings", {"purpose": "Any"}
    for invoice in invoices:
        yield "read", f"invoice:{invoice}", "GET", f"{T}/invoices/{invoice}", None


def test_every_way_in_agrees(cast, launch):
    rooms = [launch.id, cast.ada.api.post(f"{T}/workbenches", {"name": "Open"}, 201)["id"]]
    invoices = [add_invoice(cast.acme, number).id for number in "AB"]
    routes = list(requests(cast, rooms, invoices))
    patterns = [*{route[1] for route in routes}, "*", "*s", "workbench:*", "invoice:*", f"invoice:{invoices[0][:12]}*"]
    patterns.sort(key=lambda pattern: (len(pattern), pattern[:10]))
    rule = st.tuples(
        st.sampled_from(["allow", "deny"]), st.sampled_from(["read", "write", "manage", "*"]), st.sampled_from(patterns)
    )
    people, streams = [cast.ben, cast.cy, cast.dee], {}
    for person in people:
        credential = bearer_credential(f"Bearer {person.token}")
        access = look_up(credential, "acme")[1]
        streams[person] = [Holder(Pass(credential, None, caller_of(access, room))) for room in rooms]

    @settings(max_examples=25)
    @given(st.sampled_from(people), st.lists(rule, max_size=4), st.lists(rule, max_size=8), st.booleans())
    def agree(person, own, of_role, expired):
        with transaction.atomic():
            check(streams[person])
            member = person.membership(cast.acme)
            store_grants(cast.acme, own, principal=member)
            store_grants(cast.acme, of_role, role=member.role)
            # An expired bench still takes changes that only reduce, which no check can tell from the others.
            asked = [route for route in routes if not (expired and route[0] == "manage")]
            Tenant.objects.filter(id=cast.acme.id).update(expires_at=timezone.now() if expired else None)
            questions = [{"action": action, "resource": resource} for action, resource, *_ in asked]
            about_them = [question | {"userId": person.id} for question in questions]

            def answers(api, checks):
                results = api.post(f"{T}/check/batch", {"checks": checks}, 200)["results"]
                return {route[:2]: result["allowed"] for route, result in zip(asked, results, strict=True)}

            verdicts = answers(person.api, questions)
            assert answers(cast.partner, about_them) == verdicts
            assert [bool(each) for each in check(streams[person])] == [
                verdicts["read", f"workbench:{r}"] for r in rooms
            ]
            listed = {row["id"] for row in person.api.get(f"{T}/invoices").json().get("data", [])}
            assert listed == {invoice for invoice in invoices if verdicts["read", f"invoice:{invoice}"]}
            statuses = {route[:2]: person.api.call(*route[2:], None).status_code for route in asked}
            assert set(statuses.values()) <= {200, 201, 403, 404}
            assert {question: status < 400 for question, status in statuses.items()} == verdicts
            transaction.set_rollback(True)

    agree()
