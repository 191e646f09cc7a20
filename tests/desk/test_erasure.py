"""Erasure leaves a person's name, addresses and IP addresses in no table."""

import io
from datetime import UTC, datetime

import pytest
from django.core import mail
from django.core.management import CommandError
from django.db import transaction
from django.utils import timezone

from accesspolicy.privacy.actions import begin_erasure
from accesspolicy.privacy.erasure import ERASE_PERSON
from accesspolicy.privacy.traces import ERASED, Traces
from accesspolicy.roster.importing import start_import
from accesspolicy.roster.planning import Options
from accesspolicy.roster.reading.people import read_people
from accesspolicy.roster.uploads import keep_upload
from accesspolicy.usage.actions.policies import set_expiry
from tenancy.audit.indexing import index_waiting
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import AuditEvent, Cleanup
from tenancy.outbox.mail import as_delivery
from tests.permissions import all_tables
from tests.support.api import Api, refusal
from tests.support.apps import Product
from tests.support.cast import Person
from tests.support.cleanups import finish_cleanups
from tests.support.everything import places_holding
from tests.support.forms import open_form, soup
from tests.support.rooms import POLL, QUESTION, text
from tests.support.scim import Provider
from tests.support.signup import ask_for_address, mailed_path
from tests.support.sso import Browser, confined

FORMER, ADDRESS, IP = "quillon@example.com", "zephyrine@example.com", "203.0.113.77"
NAME, FORMER_NAME = "Zéphyrine Öxenbould", "Quillon"
NEEDLES = ["zephyrine", "oxenbould", "quillon", IP]


def erase(cast, person):
    cast.partner.post(f"users/{person.id}/erase", status=204)


def invite_and_import(cast):
    cast.gus.api.post("tenants/globex/invites", {"email": FORMER, "name": NAME}, 201)
    access, people = (
        cast.gus.access(cast.globex),
        read_people(io.BytesIO(f"email,name\n{ADDRESS.title()},{NAME}".encode())),
    )
    keep_upload(access, "people.csv", people, Options())
    start_import(access, people, Options(), filename="people.csv")


def work_in_acme(cast, her, api):
    api.post("me/tokens", {"name": f"Laptop of {NAME}"}, 201)
    api.post("tenants/acme/invites", {"email": "friend@example.org", "send": True}, 201)
    room = f"tenants/acme/workbenches/{api.post('tenants/acme/workbenches', {'name': 'Launch'}, 201)['id']}"
    api.post(f"{room}/participants", {"principalId": cast.cy.membership(cast.acme).id}, 201)
    message = api.post(f"{room}/messages", text("Hello"), 201)
    api.patch(f"{room}/messages/{message['id']}", {"text": "Hello all"}, 200)
    asked = cast.cy.api.post(f"{room}/messages", {"parts": [POLL, QUESTION]}, 201)
    api.post(f"{room}/messages/{asked['id']}/blocks/why/responses", {"answer": "Because"})
    api.post(f"{room}/typing")
    api.patch(room, {"purpose": "To launch"})
    api.post("tenants/acme/dms", {"principalId": cast.cy.membership(cast.acme).id})


@pytest.fixture
def her(cast, okta, signed_in):
    """Someone who has been everywhere, under two names and two addresses."""
    cast.partner.post("webhooks", {"url": "https://receiver.example.com/", "events": ["*"]}, 201)
    invite_and_import(cast)
    her = Person.create("quillon")
    member = her.join(cast.acme, "owner")
    her.join(cast.root, "owner")
    confined(her)
    browser = signed_in(her, REMOTE_ADDR=IP)
    browser.api.patch("me", {"name": NAME}, 200)
    ask_for_address(browser, ADDRESS)
    browser.send(mailed_path(ADDRESS))
    her.email = ADDRESS
    work_in_acme(cast, her, browser.api)
    set_expiry(her.access(cast.acme), datetime(2090, 1, 1, tzinfo=UTC))
    product = Product()
    product.finish(product.visit(browser, tenant="acme"))
    Browser(REMOTE_ADDR=IP).send("/accounts/login/", login=ADDRESS, password="not her password")
    Browser(REMOTE_ADDR=IP).send("/accounts/signup/", email=ADDRESS, password1="she forgot that she has one")
    Provider(cast.acme).add_user(ADDRESS, displayName=NAME, emails=[{"value": ADDRESS}])
    Provider(cast.globex).add_user(ADDRESS.upper(), name={"formatted": NAME}, emails=[{"value": ADDRESS}])
    cast.olga.session.post("tenants/acme/view-as", {"principalId": member.id, "reason": f"{NAME} called"}, 200)
    cast.olga.session.delete("me/view-as", 204)
    cast.olga.session.patch(f"tenants/{cast.root.id}/members/{her.membership(cast.root).id}", {"role": "member"}, 200)
    keyed = Api(cast.gus.token, headers={"Idempotency-Key": "one"})
    keyed.post("tenants/globex/invites", {"email": ADDRESS}, 201)
    open_form(cast.ada.browser, f"/t/acme/members/{member.id}/").submit({"role": "admin"})
    for message in mail.outbox:
        as_delivery(message).save()
    return her


@pytest.mark.parametrize("deleted_first", [False, True])
def test_no_table_holds_them_afterwards(cast, her, deleted_first):
    assert places_holding(*NEEDLES) >= {
        "accesspolicy_invite.folded_name",
        "accesspolicy_invite.maker_label",
        "chat_event.data",
        "django_session.session_data",
        "outbox_delivery.envelope",
        "outbox_delivery.mail",
        "outbox_payload.body",
        "roster_importpart.rows",
        "roster_upload.people",
        "scim_scimuser.resource",
        "sso_identity.subject",
        "tenancy_auditevent.ip",
        "tenancy_auditevent.search_text",
        "tenancy_keptresult.answer",
        "usage_revision.actor_label",
        "workbench_cache.cache_key",
    }
    if deleted_first:
        cast.partner.delete(f"users/{her.id}", 204)
    erase(cast, her)
    assert places_holding(*NEEDLES) == set()
    # The import was only begun, and waits a while for its request.
    Cleanup.objects.update(due_at=timezone.now())
    finish_cleanups()
    index_waiting()
    assert places_holding(*NEEDLES) == set()


def test_a_member_of_what_every_feature_furnishes_is_erased_too(cast):
    """A new table is furnished for the permission tests, mostly by Ada, so this finds it without being told."""
    for table in all_tables():
        with transaction.atomic():
            table.furnish(cast)
            cast.partner.patch(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}", {"role": "owner"}, 200)
            erase(cast, cast.ada)
            assert places_holding(cast.ada.email) == set(), table.__name__
            transaction.set_rollback(True)


def test_ids_and_other_people_stay(cast):
    sal = Person.create("percy")
    sal.join(cast.acme)
    cast.cy.session.patch("me", {"name": "member"}, 200)
    before = dict(AuditEvent.objects.values_list("id", "after"))
    erase(cast, cast.cy)
    assert set(before) <= set(AuditEvent.objects.values_list("id", flat=True))
    assert AuditEvent.objects.filter(target_label=sal.email).count() == 2
    joined = AuditEvent.objects.get(action="member.joined", target_label=ERASED)
    assert joined.after == before[joined.id]
    assert joined.after["role"] == "member"


def test_whoever_has_their_address_now_is_left_alone(cast):
    cast.partner.delete(f"users/{cast.cy.id}", 204)
    successor = Person.create("cy")
    successor.join(cast.globex)
    invite = cast.ada.api.post("tenants/acme/invites", {"email": successor.email}, 201)
    erase(cast, cast.cy)
    still_named = AuditEvent.objects.filter(target_label=successor.email).values_list("action", flat=True)
    assert sorted(still_named) == ["invite.created", "member.joined", "user.created"]
    successor.api.post("invites/accept", {"token": invite["token"]}, 200)


def test_an_invite_to_them_opens_to_nobody(cast):
    invite = cast.ada.api.post("tenants/acme/invites", {"email": cast.nia.email}, 201)
    erase(cast, cast.nia)
    assert cast.gus.api.post("invites/accept", {"token": invite["token"]}).status_code >= 400
    assert [(row["email"], row["status"]) for row in cast.ada.api.rows("tenants/acme/invites")] == [(ERASED, "revoked")]


def test_a_removal_still_holds_against_their_address(cast):
    link = cast.ada.api.post("tenants/acme/invites", {}, 201)["token"]
    cast.ada.api.delete(f"tenants/acme/members/{cast.cy.membership(cast.acme).id}", 204)
    erase(cast, cast.cy)
    assert refusal(Person.create("cy").api.post("invites/accept", {"token": link}))[1] == "member_removed"


def test_it_can_be_repeated_but_not_for_an_id_that_never_was(cast):
    erase(cast, cast.cy)
    erase(cast, cast.cy)
    cast.partner.post("users/usr_000000000000000000000000/erase", status=404)


def test_the_worker_finishes_what_a_killed_request_began(cast):
    cleanup = begin_erasure(COMMAND_LINE, cast.cy.id)
    assert cleanup.task == ERASE_PERSON.name
    assert places_holding(cast.cy.email)
    finish_cleanups()
    assert places_holding(cast.cy.email) == set()


def test_a_log_longer_than_one_step_is_gone_through_whole(cast):
    event = {"action": "grant.created", "actor_kind": "user", "actor_id": cast.cy.id, "actor_label": cast.cy.email}
    AuditEvent.objects.bulk_create(AuditEvent(**event) for _ in range(2100))
    erase(cast, cast.cy)
    assert not AuditEvent.objects.filter(actor_label=cast.cy.email).exists()


def test_a_benchs_last_owner_is_neither_deleted_nor_erased(cast):
    tries = [cast.partner.delete(f"users/{cast.ada.id}"), cast.partner.post(f"users/{cast.ada.id}/erase")]
    assert set(map(refusal, tries)) == {(409, "last_owner")}
    assert not Cleanup.objects.exists()


def test_a_partner_cannot_erase_a_deleted_operator(cast):
    cast.ben.join(cast.root, "owner")
    cast.olga.session.delete(f"users/{cast.ben.id}", 204)
    assert refusal(cast.partner.post(f"users/{cast.ben.id}/erase")) == (403, "operator_protected")


def test_an_operator_finds_a_deleted_account_and_erases_it(cast):
    cast.partner.delete(f"users/{cast.cy.id}", 204)
    browser = cast.olga.browser
    [link] = soup(browser.get("/admin/deleted-accounts/?q=CY@")).select("main li a")
    assert open_form(browser, link["href"]).submit({"address": "ben@example.com"}).status_code == 200
    assert "They are erased" in open_form(browser, link["href"]).submit({"address": cast.cy.email}, follow=True).text
    assert places_holding(cast.cy.email) == set()


def test_the_commands_ask_first_and_find_a_deleted_account_by_its_address(cast, command):
    with pytest.raises(CommandError, match="--yes"):
        command("user", "delete", cast.cy.email)
    command("user", "delete", cast.cy.email, "--yes")
    command("user", "erase", cast.cy.email, "--yes")
    assert places_holding(cast.cy.email) == set()


@pytest.mark.parametrize(
    ("stored", "theirs"),
    [
        ("Mail <AL@example.com>.", True),
        ("to al@example.com.", True),
        ("'al@example.com'", True),
        ("sal@example.com", False),
        ("o'al@example.com", False),
        ("x.al@example.com", False),
        ("al@example.com.au", False),
        ("al@example.community", False),
    ],
)
def test_only_the_whole_address_is_theirs(stored, theirs):
    assert Traces("usr_1", [], [], {"al@example.com": None}, []).has_address(stored) == theirs


@pytest.mark.parametrize("known_by", ["address", "external id", "membership", "a key", "a value"])
def test_the_products_events_lose_them_however_it_refers_to_them(cast, known_by):
    cast.partner.post("webhooks", {"url": "https://receiver.example.com/", "events": ["*"]}, 201)
    her = Person.create("zephyrine")
    member = her.join(cast.acme)
    cast.partner.patch(f"users/{her.id}", {"name": NAME, "externalId": "4711"}, 200)
    target_id = {"address": ADDRESS, "external id": "4711", "membership": member.id}.get(known_by, "1")
    data = {"a key": {ADDRESS: "editor"}, "a value": {"to": ADDRESS}}.get(known_by)
    event = {"action": "seat.given", "target": {"type": "person", "id": target_id, "label": NAME}, "data": data}
    cast.partner.post("tenants/acme/audit-events", event, 201)
    erase(cast, her)
    assert places_holding(*NEEDLES) == set()
