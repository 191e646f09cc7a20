"""An operator views a bench as one of its members."""

import pytest
from django.db import transaction
from django.utils import timezone

from tenancy import audit
from tenancy.authz.gate import enter_locked, look_up
from tenancy.authz.viewing import viewed_access
from tenancy.errors import Forbidden
from tenancy.models import AuditEvent, Viewing
from tenancy.sites.viewing import VIEWABLE_ROUTES
from tests.permissions import all_tables, path_of
from tests.support.api import refusal
from tests.support.forms import open_form, soup
from tests.support.mfa import give_factor
from tests.support.rooms import Launch
from tests.support.routes import page_routes

BENCH = "t/<tenant>/"


def view_as(cast, person, reason="Ticket 7"):
    body = {"principalId": person.membership(cast.acme).id, "reason": reason}
    return cast.olga.session.post("tenants/acme/view-as", body)


def banner(response):
    return soup(response).select_one("#viewing")


def test_the_pages_are_the_members_own_under_a_banner(cast):
    def menu(browser):
        return [link["href"] for link in soup(browser.get("/t/acme/")).select("nav.wb-nav a")]

    view_as(cast, cast.cy)
    page = cast.olga.browser.get("/t/acme/members/")
    assert cast.cy.email in banner(page).text
    assert cast.ada.email not in page.text
    assert menu(cast.olga.browser) == menu(cast.cy.browser)
    assert banner(cast.olga.browser.get("/t/acme/audit/"))


def test_the_bench_reads_of_it_in_its_log(cast):
    view_as(cast, cast.cy)
    open_form(cast.olga.browser, "/t/acme/").submit()
    ended, started = cast.ada.api.rows("tenants/acme/audit-events")[:2]
    assert (started["action"], ended["action"]) == ("member.viewing_started", "member.viewing_ended")
    assert (started["actor"]["id"], started["after"]["reason"]) == (cast.olga.id, "Ticket 7")
    assert not banner(cast.olga.browser.get("/t/acme/"))


def test_it_takes_a_reason_and_an_active_person(cast):
    assert view_as(cast, cast.cy, " ").status_code == 400
    assert refusal(view_as(cast, cast.sue)) == (409, "member_inactive")
    body = {"principalId": cast.agent.member.id, "reason": "Why not"}
    assert refusal(cast.olga.session.post("tenants/acme/view-as", body)) == (400, "not_a_person")


def test_only_listed_pages_open_and_nothing_changes(cast):
    view_as(cast, cast.ada)
    browser, opened = cast.olga.browser, set()
    for table in all_tables():
        with transaction.atomic():
            values = {"tenant": "acme", **table.furnish(cast)}
            events = AuditEvent.objects.count()
            for pattern, route in table.PAGES.items():
                if pattern.startswith(BENCH):
                    path = "/" + path_of(pattern, route, values)
                    assert browser.post(path).status_code in (403, 404), pattern
                    if browser.get(path).status_code not in (403, 404):
                        opened.add(pattern.removeprefix(BENCH))
            assert AuditEvent.objects.count() == events
            transaction.set_rollback(True)
    assert opened == VIEWABLE_ROUTES <= {route.removeprefix(BENCH) for route in page_routes()}


def test_a_page_that_was_listed_by_mistake_gets_no_conversation(cast, monkeypatch):
    launch = Launch(cast)
    launch.say("The launch code")
    routes = {"", "workbenches/", "workbenches/<workbench_id>/", "workbenches/<workbench_id>/messages/"}
    monkeypatch.setattr("tenancy.sites.viewing.VIEWABLE_ROUTES", routes | {"settings/export/"})
    view_as(cast, cast.ada)
    paths = [f"/t/acme/{route}".replace("<workbench_id>", launch.id) for route in routes]
    assert any("The launch code" in cast.ada.browser.get(path).text for path in paths)
    for path in [*paths, "/t/acme/settings/export/", f"/w/{launch.id}/", f"/api/{launch.own}/messages"]:
        assert b"The launch code" not in cast.olga.browser.get(path, follow=True).getvalue(), path


def test_its_credential_acts_nowhere_and_reaches_nothing_else(cast):
    cast.ada.join(cast.globex)
    view_as(cast, cast.ada)
    _, theirs = viewed_access(cast.olga.access(cast.acme))
    assert look_up(theirs.actor.credential, "globex")[1] is None
    attempts = [
        lambda: enter_locked(theirs),
        lambda: audit.record(theirs, "tenant.updated", cast.acme),
        theirs.actor.require_session_in_reach,
        theirs.actor.require_unconfined,
    ]
    for attempt in attempts:
        with pytest.raises(Forbidden):
            attempt()


def test_everywhere_else_the_operator_is_themselves(cast):
    cast.cy.join(cast.globex)
    view_as(cast, cast.cy)
    assert not banner(cast.olga.browser.get("/t/globex/"))
    assert cast.olga.session.get("me", 200)["id"] == cast.olga.id
    assert cast.cy.email not in cast.olga.browser.get("/account/profile/").text


def test_it_ends_with_its_time(cast):
    view_as(cast, cast.cy)
    Viewing.objects.update(expires_at=timezone.now())
    assert not banner(cast.olga.browser.get("/t/acme/"))


def test_it_ends_with_the_operators_powers(cast):
    cast.ben.join(cast.root, "owner")
    view_as(cast, cast.cy)
    cast.ben.api.patch(f"tenants/{cast.root.id}/members/{cast.olga.membership(cast.root).id}", {"role": "admin"}, 200)
    assert cast.olga.browser.get("/t/acme/").status_code == 404


def test_it_shows_what_stops_the_member(cast):
    give_factor(cast.ada), give_factor(cast.olga)
    cast.ada.api.put("tenants/acme/mfa", {"required": True}, 200)
    view_as(cast, cast.cy)
    page = cast.olga.browser.get("/t/acme/")
    assert page.status_code == 403
    assert banner(page)
    assert "Set up two-step verification" in page.text


def test_the_command(cast, command):
    url = command("user", "view-as", cast.cy.email, "acme", "--operator", cast.olga.email, "--reason", "Ticket 7")
    assert banner(cast.olga.browser.get(url))
