"""What is done with a partner's token stays tied to it."""

import csv
import io

import pytest

from tests.hub.test_invites import INVITES, accept
from tests.outbox.test_queueing import heard, subscribe
from tests.support.api import Api, refusal


@pytest.fixture
def token_id(cast):
    return cast.partner_token.token.id


@pytest.fixture
def as_ada(cast):
    return Api(cast.partner.post(f"users/{cast.ada.id}/tokens", {"name": "For Ada"}, 201)["token"])


@pytest.fixture
def invites(cast, as_ada):
    """The partner's own, one that it made as Ada, and Ada's own."""
    return [api.post(INVITES, {}, 201) for api in (cast.partner, as_ada, cast.ada.api)]


def statuses(cast):
    return [row["status"] for row in reversed(cast.ada.api.rows(INVITES))]


ENDED = ["revoked", "revoked", "pending"]


def test_the_list_counts_the_pending_invites(cast, invites):
    assert [row["pendingInvites"] for row in cast.olga.api.rows("partner-tokens")] == [2]


def test_revoking_ends_them(cast, invites, token_id):
    cast.olga.api.delete(f"partner-tokens/{token_id}", 204)
    assert statuses(cast) == ENDED
    assert refusal(accept(cast.nia, invites[0])) == (409, "invite_revoked")


def test_a_rotation_keeps_them(cast, invites, token_id):
    cast.olga.api.delete(f"partner-tokens/{token_id}?keepInvites=true", 204)
    assert statuses(cast) == ["pending"] * 3


@pytest.mark.parametrize(("form", "expected"), [({}, ENDED), ({"keep_invites": "on"}, ["pending"] * 3)])
def test_the_page_says_how_many_first(cast, invites, token_id, form, expected):
    page = f"/admin/tokens/{token_id}/revoke/"
    assert "It also ends 2 pending invites." in cast.olga.browser.get(page).text
    assert cast.olga.browser.post(page, form).status_code == 302
    assert statuses(cast) == expected


@pytest.mark.parametrize(("flags", "expected"), [([], ENDED), (["--keep-invites"], ["pending"] * 3)])
def test_the_command(cast, invites, token_id, command, flags, expected):
    command("token", "revoke", token_id, *flags)
    assert statuses(cast) == expected


def test_a_demoted_operators_token_takes_its_invites_along(cast):
    principal = cast.gus.join(cast.root, "owner")
    Api(cast.gus.session.post("partner-tokens", {"name": "His"}, 201)["token"]).post(INVITES, {}, 201)
    cast.olga.api.patch(f"tenants/workbench/members/{principal.id}", {"role": "member"}, 200)
    assert statuses(cast) == ["revoked"]


def test_an_event_names_the_partner_even_once_its_token_is_gone(cast, invites, token_id):
    cast.olga.api.delete(f"partner-tokens/{token_id}", 204)
    own, through_partner, _ = cast.ada.api.rows("tenants/acme/audit-events?action=invite.created")
    assert (own["actor"]["via"], through_partner["actor"]["id"]) == (None, cast.ada.id)
    assert through_partner["actor"]["via"] == {"kind": "partner", "id": token_id, "label": "Backend"}


def test_the_page_and_the_csv_name_it(cast, invites, token_id):
    assert cast.ada.browser.get("/t/acme/audit/").text.count("via partner “Backend”") == 1
    rows = csv.DictReader(io.StringIO(cast.ada.browser.get("/t/acme/audit/export/").getvalue().decode("utf-8-sig")))
    assert [(row["actor"], row["via"], row["viaId"]) for row in rows if row["via"]] == [
        (cast.ada.email, "Backend", token_id)
    ]


def test_a_webhook_names_it(cast, as_ada, token_id):
    hook = subscribe("invite.created")
    as_ada.post(INVITES, {}, 201)
    assert [event["data"]["actor"]["via"]["id"] for event in heard(hook)] == [token_id]
