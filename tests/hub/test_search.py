"""Searches ignore case, accents and stray spaces."""

import unicodedata
from urllib.parse import quote

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from tenancy.actions.accounts import create_accounts, rename_account
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import User
from tenancy.text.search import fold, name_contains, refold, text_contains

NAMES_AND_SEARCHES = {
    "Élodie Martin": ["élodie", "elodie", "ELODIE ", "  élodie   martin", unicodedata.normalize("NFD", "Élodie")],
    "Ольга Ёлкина": ["ольга", "ОЛЬГА", "елкина"],
    "Jürgen Müller": ["MÜLLER", "muller"],
    "Søren Łukasz Straße": ["soren", "lukasz", "STRASSE"],
    "İpek Işık": ["ipek", "isik", "IŞIK"],
    "Οδυσσέας": ["ΟΔΥΣΣΕΑΣ"],
    "Seán O’Brien": ["sean o'brien"],
    "Nguyễn Đức": ["nguyen duc"],
    "김민수": ["민수"],
    "100%_sure": ["%_"],
}


def names(api, path, search):
    return [row["name"] for row in api.rows(f"{path}?q={quote(search)}")]


def test_people_are_found(cast):
    for name, searches in NAMES_AND_SEARCHES.items():
        rename_account(cast.cy.actor, name=name)
        for search in searches:
            assert names(cast.ben.api, "tenants/acme/members", search) == [name], search
            assert names(cast.partner, "users", search) == [name], search


def test_benches_are_found(cast):
    for name, searches in NAMES_AND_SEARCHES.items():
        cast.ada.api.patch("tenants/acme", {"name": name}, 200)
        for search in searches:
            assert names(cast.partner, "tenants", search) == [name], search


def test_agents_are_found(cast):
    cast.ada.session.post("tenants/acme/agents", {"name": "Écrivain", "role": "member"}, 201)
    assert names(cast.cy.api, "tenants/acme/members", "ecriv") == ["Écrivain"]


def test_spaces_alone_narrow_nothing(cast):
    assert names(cast.ada.api, "tenants", "  ") == ["Acme"]


def test_an_address_is_found_as_its_owner_writes_it(cast):
    cast.partner.post("users", {"email": "anna@müller.example", "name": "Anna"}, 201)
    assert names(cast.partner, "users", " Anna@Müller.example") == ["Anna"]


@pytest.mark.parametrize(
    ("page", "found"),
    [
        ("/t/acme/members/", "Élodie"),
        ("/t/acme/new-dm/", "Élodie"),
        ("/admin/accounts/", "Élodie"),
        ("/admin/tenants/", "Élodie et fils"),
        ("/account/switcher/", "Élodie et fils"),
        ("/t/acme/invites/", "elodie@example.com"),
    ],
)
def test_every_page_that_searches(cast, page, found):
    cast.olga.join(cast.acme)
    rename_account(cast.cy.actor, name="Élodie")
    cast.gus.api.patch("tenants/globex", {"name": "Élodie et fils"}, 200)
    cast.ada.api.post("tenants/acme/invites", {"email": "elodie@example.com"}, 201)
    assert found in cast.olga.browser.get(page, {"q": "éLODIE "}).text
    assert found not in cast.olga.browser.get(page, {"q": "éLODIA "}).text


def test_a_field_with_no_folded_copy_is_searched_alike(cast):
    for name, searches in NAMES_AND_SEARCHES.items():
        for stored in (name, unicodedata.normalize("NFD", name) if name.startswith("É") else name.upper()):
            User.objects.filter(id=cast.cy.id).update(name=stored)
            for search in searches:
                assert [user.name for user in User.objects.filter(text_contains(search, "name"))] == [stored], search


@pytest.mark.parametrize("search", [".*", "[a-z]", "\\", "(", "^", "a{2}", "***=", "&&~~", "s" * 5000])
def test_a_search_is_no_pattern(cast, search):
    assert not User.objects.filter(text_contains(search, "name")).exists()


@pytest.mark.parametrize("page", ["grants", "audit"])
def test_grants_and_the_audit_log_are_searched_alike(cast, page):
    rename_account(cast.ada.actor, name="Élodie")
    grant = {"role": "member", "effect": "allow", "action": "read", "resource": "dossier:Élodie"}
    cast.ada.api.post("tenants/acme/grants", grant, 201)
    found, missed = (cast.ada.browser.get(f"/t/acme/{page}/", {"q": q}).text for q in ("eLODIE ", "elodia"))
    assert found.count("Élodie") > missed.count("Élodie")


def test_commands_search_alike(cast, command):
    rename_account(cast.cy.actor, name="Élodie")
    for arguments in (["user", "list"], ["member", "list", "acme"]):
        assert [row["name"] for row in command(*arguments, "--search", "ELODIE ", "--json")] == ["Élodie"]


def test_accounts_made_in_bulk_are_found(cast):
    create_accounts(COMMAND_LINE, {"a@example.com": "Zoë", "b@example.com": "ZOÉ"})
    assert sorted(names(cast.partner, "users", "zoe")) == ["ZOÉ", "Zoë"]


def test_the_upgrade_folds_stored_names(cast):
    rename_account(cast.cy.actor, name="Élodie")
    User.objects.update(folded_name="")
    refold(User, "folded_name", connection)
    assert {"elodie", "ada"} < set(User.objects.values_list("folded_name", flat=True))


@given(st.text())
def test_a_name_is_found_in_any_normal_form(name):
    assert fold(unicodedata.normalize("NFD", name)) == fold(unicodedata.normalize("NFC", name)) == fold(f" {name} ")


@pytest.mark.postgres
def test_an_index_serves_the_search(db):
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
    assert "user_folded_letters" in User.objects.filter(name_contains("folded_name", "Élodie")).explain()
