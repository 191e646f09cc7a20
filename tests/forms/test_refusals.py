"""Refusals reach the person in their own words, where they were."""

import pytest
from django.utils import timezone

from accesspolicy.actions.creation import create_bench
from accesspolicy.usage.actions.policies import set_expiry
from tests.support.forms import alerts, form_in, open_form, soup
from tests.support.rooms import POLL
from tests.support.usage import at


def test_a_page_that_cannot_open_says_why_inside_the_site(cast):
    create_bench(cast.ada.actor, name="Team", parent="acme")
    page = cast.ada.browser.get("/t/acme/settings/delete/")
    assert (page.status_code, len(alerts(page))) == (409, 1)
    assert soup(page).find("a", string="Go back")["href"] == "/t/acme/settings/"


def test_what_was_typed_outlasts_the_right_to_send_it(cast):
    form = open_form(cast.ben.browser, "/t/acme/credentials/new/")
    cast.ada.api.patch(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}", {"role": "member"}, 200)
    refused = form.submit({"name": "long-thought-over", "secret": "hunter2"})
    assert (refused.status_code, "long-thought-over" in refused.text, "hunter2" in refused.text) == (403, True, False)


def test_a_teams_form_keeps_what_was_typed_when_its_bench_expires(cast):
    form = open_form(cast.ada.browser, "/t/acme/customers/add/")
    set_expiry(at("acme"), timezone.now())
    refused = form.submit({"name": "Long thought over"})
    assert "expired" in alerts(refused)[0]
    assert "Long thought over" in refused.text


def test_a_secret_that_is_not_sent_back_is_asked_for_again(cast):
    refused = open_form(cast.ada.browser, "/t/acme/credentials/new/").submit({"name": "a/b", "secret": "hunter2"})
    assert "Enter this again" in soup(refused).select_one("#id_secret_error").text
    assert form_in(cast.ada.browser, refused).values["secret"] == [""]


def test_an_error_of_a_field_that_is_not_drawn_goes_on_top(cast):
    refused = open_form(cast.olga.browser, "/t/acme/usage/limits/").submit({"revision": "0"})
    assert "Ensure this value is greater than or equal to 1." in alerts(refused)


@pytest.mark.parametrize(
    ("options", "detail"),
    [(["Yes"], "Options: give at least 2."), (["Yes", 7], "Options, number 2: give text.")],
)
def test_the_api_words_a_bad_body_for_a_person(cast, options, detail):
    room = cast.ada.api.post("tenants/acme/workbenches", {"name": "Room"}, 201)["id"]
    poll = {**POLL, "options": options}
    problem = cast.ada.api.post(f"tenants/acme/workbenches/{room}/messages", {"parts": [poll]}, 400)
    assert (problem["detail"], problem["field"][:8]) == (detail, "parts[0]")
