import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenancy.errors import Invalid
from tenancy.text.cleaning import clean_name
from tenancy.text.icons import PALETTE, clean_monogram, icon_for, initials
from tests.support.api import refusal


@pytest.mark.parametrize(
    ("name", "monogram"),
    [
        ("Launch Team", "LT"),
        ("Acme", "A"),
        ("a b c", "AB"),
        ("Smith & Sons", "SS"),
        ("東京 支社", "東支"),
        ("ßeta", "S"),
    ],
)
def test_initials(name, monogram):
    assert initials(name) == monogram


@given(st.text(max_size=12))
def test_every_name_has_an_icon_that_could_have_been_chosen(text):
    try:
        name = clean_name(text)
    except Invalid:
        return
    icon = icon_for("tnt_1", name)
    assert clean_monogram(icon["monogram"]) == icon["monogram"]
    assert icon["color"] in PALETTE


@pytest.mark.parametrize("monogram", ["A", "👩‍👩‍👧‍👦", "🇩🇪🇫🇷", "कि", "e\u0301e\u0301"])
def test_a_monogram_counts_visible_characters(cast, monogram):
    cast.ben.api.put("tenants/acme/icon", {"monogram": monogram, "color": "green"}, 200)
    assert cast.cy.api.rows("me/principals")[0]["icon"] == {"monogram": monogram, "color": "green"}


def test_bad_icons_change_nothing(cast):
    before = cast.ben.api.get("tenants/acme/icon", 200)
    for monogram in ("ABC", "", " ", "\u200b", "A\n B"):
        assert refusal(cast.ben.api.put("tenants/acme/icon", {"monogram": monogram})) == (400, "invalid_monogram")
    assert cast.ben.api.put("tenants/acme/icon", {"monogram": "B", "color": "#f00"}).status_code == 400
    assert cast.ben.api.get("tenants/acme/icon", 200) == before


def test_bad_names_are_refused(cast):
    for name in ("", "  ", "\u200b\u3164", "x" * 101, "a\nb", "\u202eevil", cast.globex.id, "prn_abc123"):
        assert refusal(cast.ada.api.patch("tenants/acme", {"name": name})) == (400, "invalid_name")


def test_a_refusal_on_a_page_saves_no_part_of_the_form(cast):
    form = {"name": "Renamed", "slug": "acme", "monogram": "TOO LONG", "color": "blue"}
    assert b"one or two visible characters" in cast.ada.browser.post("/t/acme/settings/", form).content
    assert cast.ada.api.get("tenants/acme", 200)["name"] == "Acme"
