"""No page lists without a bound."""

import pytest

from accesspolicy.joining.inviting import draft_invite, save_invites
from sharing.gate import own_room
from tenancy.models import Membership, Tenant
from tenancy.sites import pages
from tenancy.sites.pages import PAGE_LENGTH
from tests.support.rooms import Launch

MANY = PAGE_LENGTH + 5


def counts_by_page(browser, path, parameter, marker):
    first = browser.get(path).text
    assert f'href="?{parameter}=2"' in first
    return [first.count(marker), browser.get(f"{path}?{parameter}=2").text.count(marker)]


@pytest.fixture
def nia_is_in_many_benches(cast):
    benches = Tenant.objects.bulk_create(Tenant(name=f"Team {n}", slug=f"t{n}", parent=cast.root) for n in range(MANY))
    Membership.objects.bulk_create(Membership(user=cast.nia.user, tenant=bench, role="member") for bench in benches)


def test_your_benches(cast, nia_is_in_many_benches):
    assert counts_by_page(cast.nia.browser, "/account/", "p", "<small>Member</small>") == [PAGE_LENGTH, 5]


def test_an_accounts_benches(cast, nia_is_in_many_benches):
    path = f"/admin/accounts/{cast.nia.id}/"
    assert counts_by_page(cast.olga.browser, path, "p", "<small>Member</small>") == [PAGE_LENGTH, 5]


def test_a_workbenchs_invites(cast):
    launch = Launch(cast)
    manager = own_room(cast.ada.access(cast.acme), launch.id).require_manager()
    save_invites(manager, [draft_invite(manager) for _ in range(MANY)])
    path = f"/t/acme/workbenches/{launch.id}/settings/"
    assert counts_by_page(cast.ada.browser, path, "invites", "Invited ·") == [PAGE_LENGTH, 5]


def test_the_workbenches_where_you_are_a_guest(cast, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_LENGTH", 2)
    for number in range(3):
        room = cast.ada.api.post("tenants/acme/workbenches", {"name": f"Room {number}"}, 201)["id"]
        token = cast.ada.api.post(f"tenants/acme/workbenches/{room}/invites", {}, 201)["token"]
        cast.nia.api.post("invites/accept", {"token": token}, 200)
    assert counts_by_page(cast.nia.browser, "/account/", "guest", 'href="/w/') == [2, 1]
