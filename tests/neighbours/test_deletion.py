"""A deleted bench or workbench is gone by every way in before the worker has purged a row of it."""

import pytest
from django.apps import apps

from accesspolicy.actions.restructuring import delete_bench
from accesspolicy.usage.quotas import count_seats
from sharing.chat.stream.reauthorization import Pass, stamps
from sharing.gate import caller_of, conversation_as
from tenancy.authz.credentials import naming
from tenancy.models import Tenant
from tenancy.outbox.models import Webhook
from tests.support.api import refusal
from tests.support.cleanups import finish_cleanups
from tests.support.rooms import Launch, upload
from tests.support.usage import at, child, entitle, lease, used

# These name things by text, in order to outlive them.
RECORDS = {"auditevent", "delivery", "payload"}


@pytest.fixture
def launch(cast):
    launch = Launch(cast)
    launch.say("Hello")
    upload(cast.ada.api, launch.own)
    cast.ada.api.post("tenants/acme/dms", {"principalId": cast.cy.membership(cast.acme).id}, 201)
    return launch


def delete(cast, slug="acme"):
    cast.partner.delete(f"tenants/{slug}", 204)


def tables_naming(*ids):
    return {
        model._meta.label
        for model in apps.get_models()
        if model._meta.model_name not in RECORDS
        and any(id_ in str(list(model._base_manager.values_list())) for id_ in ids)
    }


def test_nobody_enters(cast, launch):
    delete(cast)
    for api in (cast.ada.api, cast.olga.api, cast.partner):
        for reference in ("acme", cast.acme.id):
            api.get(f"tenants/{reference}", 404)
    cast.bot.get("tenants", 401)
    cast.gia.api.get(f"{launch.guest}/messages", 404)
    cast.val.api.get(f"{launch.shared}/messages", 404)
    assert cast.val.browser.get(f"/w/{launch.id}/").status_code == 404


def test_no_list_shows_it(cast, launch):
    cast.partner.post("webhooks", {"url": "https://hooks.invalid/", "tenantId": "acme"}, 201)
    delete(cast)
    lists = [
        *((person.api, "me/principals") for person in (cast.ada, cast.cy, cast.gia)),
        *((cast.partner, path) for path in ("tenants", "tenants?q=acme", "webhooks")),
        *((cast.partner, f"tenants/workbench/{path}") for path in ("children", "descendants")),
        *((cast.gus.api, f"tenants/globex/{path}") for path in ("federation", "incoming-shares")),
        (cast.val.api, "tenants/globex/workbenches"),
    ]
    for api, path in lists:
        shown = str(api.get(path, 200))
        assert not any(trace in shown for trace in (cast.acme.id, launch.id, "Acme", "'dm'")), path
    for person, page in [(cast.ada, "/account/"), (cast.gia, "/account/"), (cast.gus, "/t/globex/")]:
        shown = person.browser.get(page, follow=True).content.decode()
        assert not any(trace in shown for trace in (cast.acme.id, launch.id, "/t/acme/")), page
    assert Webhook._base_manager.get().paused


def test_its_invites_are_unknown(cast, launch):
    tokens = [launch.invite(), cast.partner.post("tenants/acme/invites", {}, 201)["token"]]
    delete(cast)
    for token in tokens:
        assert refusal(cast.nia.api.post("invites/accept", {"token": token})) == (404, "not_found")


def test_the_owner_no_longer_sees_a_deleted_receiver(cast, launch):
    delete(cast, "globex")
    assert cast.ada.api.rows(f"{launch.own}/shares") == cast.ada.api.rows("tenants/acme/federation") == []


@pytest.mark.parametrize("slug", ["acme", "globex"])
def test_an_open_stream_is_judged_again(cast, launch, slug):
    credential = naming(cast.val.id)
    conversation = conversation_as(credential, cast.globex.id, launch.id)
    held = [Pass(credential, None, caller_of(conversation.access, launch.id))]
    before = stamps(held)
    delete(cast, slug)
    assert stamps(held) != before


def test_its_slug_seats_and_leases_are_free_at_once(cast):
    entitle("globex", childTenants=1)
    cast.nia.join(child("team", "globex"))
    lease(cast, "team")
    delete(cast, "team")
    assert (count_seats(cast.globex.id), used("globex")) == (1, 0)
    assert child("team", "globex").slug == "team"


def test_its_last_owner_is_free_to_go(cast):
    delete(cast, "globex")
    assert not cast.gus.user.memberships.exists()


def test_the_worker_leaves_nothing_of_it_and_all_of_its_neighbour(cast, launch):
    team = child("team", "acme")
    lease(cast, "team")
    delete_bench(at("team"))
    delete(cast)
    neighbours = list(cast.globex.memberships.all())
    finish_cleanups()
    assert tables_naming(cast.acme.id, launch.id) <= {"usage.Tally", "usage.Running"}
    assert not Tenant._base_manager.filter(id__in=[team.id, cast.acme.id]).exists()
    assert list(cast.globex.memberships.all()) == neighbours


def test_a_deleted_workbench_is_gone_at_once_and_purged_later(cast, launch):
    token = launch.invite()
    cast.ada.api.delete(launch.own, 204)
    for person, path in [(cast.ada, launch.own), (cast.val, launch.shared), (cast.gia, launch.guest)]:
        person.api.get(f"{path}/messages", 404)
    assert launch.id not in str(cast.ada.api.get("tenants/acme/workbenches", 200))
    assert refusal(cast.nia.api.post("invites/accept", {"token": token})) == (404, "not_found")
    finish_cleanups()
    assert not tables_naming(launch.id)
