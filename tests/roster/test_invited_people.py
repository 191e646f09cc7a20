"""A name waits on its invite."""

import pytest
from django.test import Client

from accesspolicy.joining.invites import revoke_invite
from accesspolicy.joining.inviting import create_invite
from accesspolicy.models import Invite
from tests.support.api import refusal
from tests.support.files import csv_rows, downloaded, upload


@pytest.fixture
def link(cast):
    file = upload("email,name,role\nelodie@example.org,Élodie Müller,admin\npat@example.org,Pat,\n")
    return cast.ben.browser.post("/api/tenants/acme/members/import", {"file": file}).json()["rows"][0]["url"]


def test_an_imported_name_fills_the_signup_form(link):
    browser = Client()
    browser.get(link, follow=True)
    assert 'value="Élodie Müller"' in browser.get("/accounts/signup/").text


def test_the_invites_tab_finds_people_by_name(cast, link):
    page = cast.ben.browser.get("/t/acme/invites/?q=MULLER").text
    assert ("Élodie Müller" in page, "pat@example.org" in page) == (True, False)


def test_the_api_the_page_and_the_command_take_a_name(cast, command):
    assert cast.ben.api.post("tenants/acme/invites", {"email": "a@example.org", "name": " Al "}, 201)["name"] == "Al"
    form = {"email": "b@example.org", "name": "Bo", "role": "member", "max_uses": 1, "expires_at": 7}
    cast.ben.browser.post("/t/acme/invites/new/", form)
    command("invite", "create", "acme", "--name", "Cy")
    assert sorted(Invite.objects.values_list("name", flat=True)) == ["Al", "Bo", "Cy"]


def test_a_link_for_several_people_takes_no_name(cast):
    assert refusal(cast.ben.api.post("tenants/acme/invites", {"name": "Al", "maxUses": 2})) == (400, "invalid_name")


def test_the_export_lists_those_whose_invite_is_pending(cast, link, command):
    access = cast.ada.access(cast.acme)
    create_invite(access)
    create_invite(access, email="cy@example.com", role="admin")
    revoke_invite(access, Invite.objects.get(name="Pat").id)
    members = csv_rows(downloaded(cast.ben.api.get("tenants/acme/members/export")))
    both = downloaded(cast.ben.api.get("tenants/acme/members/export?includeInvited=true"))
    [invited] = csv_rows(downloaded(cast.ben.browser.get("/t/acme/invites/export/")))
    assert (invited["name"], invited["role"], invited["status"]) == ("Élodie Müller", "admin", "invited")
    assert csv_rows(both) == [*members, invited]
    assert command("export", "members", "acme", "--include-invited") == both.decode().strip()


def test_exported_invited_people_import_again(cast, link):
    file = upload(downloaded(cast.ben.browser.get("/t/acme/invites/export/")))
    cast.gus.browser.post("/api/tenants/globex/members/import", {"file": file})
    assert set(cast.globex.invites.values_list("name", "role")) == {("Élodie Müller", "admin"), ("Pat", "member")}
