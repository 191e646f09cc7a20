"""Whatever ends something for good says first what, and how many."""

import pytest

from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.members import create_agent
from accesspolicy.joining.inviting import create_invite
from accesspolicy.models import Invite
from accesspolicy.usage.actions.plans import create_plan
from accesspolicy.usage.actions.policies import patch_policies
from tenancy.actions.tokens import create_partner_token
from tenancy.catalog.actions import create_row
from tenancy.catalog.models import CatalogEntry, Credential, Provider
from tenancy.models import Tenant
from tests.support.api import Api
from tests.support.apps import Product
from tests.support.telling import agreeing, text_of


def works(token, path="tenants/acme"):
    return Api(token.secret).get(path).status_code == 200


@pytest.fixture
def deploy(cast):
    """Ben has made three invites, and been shown this token."""
    for _ in range(3):
        create_invite(cast.ben.access(cast.acme))
    return create_agent(cast.ben.access(cast.acme), name="Deploy", role="admin").token


@pytest.fixture
def ben_page(cast):
    return f"/t/acme/members/{cast.ben.membership(cast.acme).id}/"


def test_a_demotion_says_what_it_revokes_and_waits(cast, deploy, ben_page):
    text = text_of(cast.ada.browser.post(ben_page, {"role": "member", "status": "active"}))
    assert "Nothing has changed yet" in text
    assert "revokes 3 open invites" in text
    assert "revokes 1 agent token that they were shown (“Deploy”)" in text
    assert cast.ben.membership(cast.acme).role == "admin"
    assert works(deploy)


@pytest.mark.parametrize("keep", [{}, {"keep_agent_tokens": "on"}])
def test_a_demotion_that_was_told_does_what_it_said(cast, deploy, ben_page, keep):
    values = {"role": "member", "status": "active"}
    told = cast.ada.browser.post(ben_page, values)
    assert cast.ada.browser.post(ben_page, agreeing(told, **values, **keep)).status_code == 302
    assert Invite.objects.exclude(revoked_at=None).count() == 3
    assert works(deploy) == bool(keep)


def test_a_suspension_says_that_it_only_pauses(cast, deploy, ben_page):
    text = text_of(cast.ada.browser.post(ben_page, {"role": "admin", "status": "suspended"}))
    assert "pauses 3 open invites" in text
    assert "pauses 1 agent token" in text


def test_a_change_that_ends_nothing_asks_nothing(cast, ben_page):
    assert cast.ada.browser.post(ben_page, {"role": "member", "status": "active"}).status_code == 302


def test_a_removal_tells_as_its_page_opens_and_then_takes_one_click(cast, deploy, ben_page):
    page = cast.ada.browser.get(f"{ben_page}remove/")
    assert "revokes 3 open invites" in text_of(page)
    assert cast.ada.browser.post(f"{ben_page}remove/", agreeing(page)).status_code == 302
    assert not works(deploy)


def test_what_came_after_the_page_opened_is_told_too(cast, deploy, ben_page):
    page = cast.ada.browser.get(f"{ben_page}remove/")
    create_invite(cast.ben.access(cast.acme))
    assert "revokes 4 open invites" in text_of(cast.ada.browser.post(f"{ben_page}remove/", agreeing(page)))
    assert cast.ben.membership(cast.acme).status == "active"


def test_an_admin_who_leaves_is_told_but_cannot_keep_the_tokens(cast, deploy):
    page = cast.ben.browser.get("/t/acme/settings/leave/")
    assert "revokes 1 agent token that you were shown" in text_of(page)
    assert "Keep the tokens" not in text_of(page)
    cast.ben.browser.post("/t/acme/settings/leave/", agreeing(page, keep_agent_tokens="on"))
    assert not works(deploy)


@pytest.mark.parametrize("keep", [{}, {"keep_agent_tokens": "on"}])
def test_handing_over_the_root_tells_of_the_partner_token(cast, keep):
    token = create_partner_token(cast.olga.actor, name="Production")
    path = f"/t/{cast.root.slug}/members/{cast.nia.join(cast.root).id}/transfer/"
    page = cast.olga.browser.get(path)
    assert "revokes 1 partner token that you were shown (“Production”)" in text_of(page)
    assert cast.olga.browser.post(path, agreeing(page, **keep)).status_code == 302
    assert works(token) == bool(keep)


def test_the_api_can_keep_tokens_on_a_hand_over(cast):
    token, heir = create_partner_token(cast.olga.actor, name="Production"), cast.nia.join(cast.root)
    cast.olga.session.post(f"tenants/{cast.root.id}/transfer-ownership?keepAgentTokens=true", {"principalId": heir.id})
    assert cast.olga.membership(cast.root).role == "admin"
    assert works(token)


def test_a_hand_over_says_that_child_benches_stay_behind(cast, ben_page):
    create_bench(cast.ada.actor, name="Team", parent="acme")
    assert "does not hand over the 1 bench under it" in text_of(cast.ada.browser.get(f"{ben_page}transfer/"))


def test_deleting_a_provider_counts_what_uses_it(cast):
    acme, team = cast.ada.access(cast.acme), create_bench(cast.ada.actor, name="Team", parent="acme")
    create_row(acme, Provider, name="mail", base_url="https://mail.example.com")
    for access in (acme, cast.ada.access(team)):
        create_row(access, Credential, name="key", provider="mail", secret="a secret")
    for name in ("a", "b"):
        create_row(acme, CatalogEntry, name=name, provider="mail", data={"x": 1})
    text = text_of(cast.ada.browser.get("/t/acme/providers/mail/delete/"))
    assert "leaves 1 credential, 2 catalog entries and 1 credential in the benches below with no provider" in text


def test_deleting_an_app_counts_its_sign_ins(cast):
    product = Product()
    product.sign_in(cast.ada)
    assert "ends 1 sign-in to it" in text_of(cast.olga.browser.get(f"/admin/apps/{product.app.id}/delete/"))


@pytest.mark.parametrize("default", [True, False])
def test_deleting_the_default_plan_says_so(cast, default):
    create_plan(cast.olga.actor, name="free", default=default)
    assert ("This is the default plan" in text_of(cast.olga.browser.get("/admin/plans/free/delete/"))) == default


def test_a_move_that_cannot_be_undone_says_so_first(cast):
    team = create_bench(cast.ada.actor, name="Team", parent="acme")
    # An admin of Acme may take it out, but only an owner may put a bench there.
    cast.gus.join(team, "owner")
    cast.gus.join(cast.acme, "admin")
    told = cast.gus.browser.post("/t/team/settings/move/", {"parent_id": cast.globex.id})
    assert "You will not be able to move it back" in text_of(told)
    assert Tenant.objects.get(id=team.id).parent == cast.acme
    cast.gus.browser.post("/t/team/settings/move/", agreeing(told, parent_id=cast.globex.id))
    assert Tenant.objects.get(id=team.id).parent == cast.globex


@pytest.mark.parametrize(("seats", "full"), [(3, True), (4, False)])
def test_an_invite_says_when_no_seat_is_free(cast, seats, full):
    patch_policies(cast.olga.access(cast.acme), entitlements={"seats": seats})
    assert ("No seat is free" in text_of(cast.ada.browser.get("/t/acme/invites/new/"))) == full


def test_a_link_with_more_uses_than_free_seats_says_so(cast):
    patch_policies(cast.olga.access(cast.acme), entitlements={"seats": 4})
    told = cast.ada.browser.post("/t/acme/invites/new/", {"role": "member", "max_uses": 5, "expires_at": "7"})
    assert "Fewer than 5 seats are free" in text_of(told)


def test_a_last_owner_is_told_before_trying_to_delete_their_account(cast):
    cast.ada.join(create_bench(cast.olga.actor, name="Shared"), "owner")
    page = cast.ada.browser.get("/account/profile/delete/").content.decode()
    assert 'href="/t/acme/members/"' in page
    assert 'href="/t/acme/settings/delete/"' in page
    assert "/t/shared/members/" not in page
    assert "Delete my account" not in page


def test_deleting_a_group_counts_its_permissions(cast):
    group = cast.ada.api.post("tenants/acme/groups", {"name": "Billing"}, 201)["id"]
    cast.ada.api.post("tenants/acme/grants", {"groupId": group, "resource": "a", "action": "b", "effect": "allow"}, 201)
    assert "deletes its 1 permission" in text_of(cast.ada.browser.get(f"/t/acme/groups/{group}/delete/"))
