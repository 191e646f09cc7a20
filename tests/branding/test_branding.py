import io
import re

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.mail import EmailMessage, EmailMultiAlternatives
from django.db import connection
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.test.utils import CaptureQueriesContext
from hypothesis import example, given
from hypothesis import strategies as st

from tenancy.branding.colors import palette
from tenancy.models import AuditEvent
from tenancy.outbox.mail import as_delivery, as_message
from tenancy.text.links import absolute
from tests.support.api import refusal
from tests.support.branding import PNG, SVG, brand
from tests.support.server import Deployment


def upload(cast, content):
    form = encode_multipart(BOUNDARY, {"file": SimpleUploadedFile("logo.png", content)})
    return cast.olga.browser.put("/api/branding/logo", form, MULTIPART_CONTENT)


def test_a_change_keeps_what_it_does_not_name(cast):
    cast.partner.patch("branding", {"name": "Orbit", "color": "0A5", "sections": {"catalog": "off"}}, 200)
    cast.partner.patch("branding", {"supportUrl": "help@example.com", "sections": {"sso": "feature:sso"}}, 200)
    stored = cast.partner.get("branding", 200)
    assert (stored["name"], stored["color"], stored["supportUrl"]) == ("Orbit", "#00aa55", "mailto:help@example.com")
    assert {key: value for key, value in stored["sections"].items() if value != "on"} == {
        "catalog": "off",
        "sso": "feature:sso",
    }
    assert len(stored["sections"]) == 10


def test_the_root_follows_the_name_until_it_has_its_own(cast):
    root = f"tenants/{cast.root.id}"
    brand(name="Orbit")
    assert cast.partner.get(root, 200)["name"] == "Orbit"
    cast.partner.patch(root, {"name": "Head office"}, 200)
    brand(name="Tidal")
    assert cast.partner.get(root, 200)["name"] == "Head office"


def test_null_removes_a_link(cast):
    brand(terms_url="https://example.com/terms")
    assert cast.partner.patch("branding", {"termsUrl": None}, 200)["termsUrl"] is None
    event = AuditEvent.objects.filter(action="branding.updated").latest("created_at")
    assert (event.before, event.after) == ({"termsUrl": "https://example.com/terms"}, {"termsUrl": None})


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"name": " "}, "invalid_name"),
        ({"name": "Two\nlines"}, "invalid_name"),
        ({"color": "red;}body{"}, "invalid_color"),
        ({"termsUrl": "javascript:alert(1)"}, "invalid_url"),
        ({"privacyUrl": "example.com/privacy"}, "invalid_url"),
        ({"benchWord": "company"}, "invalid"),
        ({"sections": {"billing": "off"}}, "unknown_section"),
        ({"sections": {"sso": "feature:"}}, "invalid_section"),
    ],
)
def test_bad_input_changes_nothing(cast, body, code):
    before = cast.partner.get("branding", 200)
    assert refusal(cast.partner.patch("branding", {"color": "#000", **body})) == (400, code)
    assert cast.partner.get("branding", 200) == before


def test_the_sign_in_page_has_the_logo_and_the_links(cast):
    brand(privacy_url="https://example.com/privacy")
    assert upload(cast, PNG).status_code == 200
    page = BeautifulSoup(Client().get("/accounts/login/").content, "html.parser")
    logo = Client().get(page.select_one(".wb-brand img")["src"])
    assert (logo.content, logo["Content-Type"]) == (PNG, "image/png")
    assert page.find("a", string="Privacy")["href"] == "https://example.com/privacy"


def test_an_svg_is_served_so_that_it_runs_no_script(cast):
    logo = Client().get(upload(cast, SVG).json()["logoUrl"].removeprefix(absolute("")))
    assert (logo["Content-Type"], logo["X-Content-Type-Options"]) == ("image/svg+xml", "nosniff")
    assert {"default-src 'none'", "sandbox"} <= set(logo["Content-Security-Policy"].split("; "))


@pytest.mark.parametrize(
    ("content", "answer"),
    [(b"<html></html>", (400, "invalid_logo")), (b"", (400, "invalid_logo")), (PNG * 9000, (413, "too_large"))],
    ids=["html", "empty", "large"],
)
def test_a_logo_is_a_small_image(cast, content, answer):
    assert refusal(upload(cast, content)) == answer


def test_the_command_sets_and_shows(cast, command, tmp_path):
    (tmp_path / "logo.svg").write_bytes(SVG)
    command("branding", "set", "--name", "Orbit", "--logo", f"{tmp_path}/logo.svg", "--section", "usage=off")
    shown = command("branding", "show", "--json")
    assert (shown["name"], shown["sections"]["usage"], bool(shown["logoUrl"])) == ("Orbit", "off", True)
    assert command("branding", "set", "--no-logo", "--json")["logoUrl"] is None


def form_on(browser, path):
    page = BeautifulSoup(browser.get(path).content, "html.parser")
    typed = {tag["name"]: tag.get("value", "") for tag in page.select("main form input:not([type=file])")}
    return typed | {tag["name"]: tag.select_one("[selected]")["value"] for tag in page.select("main form select")}


def test_an_old_tab_undoes_nothing(cast):
    old_tab = form_on(cast.olga.browser, "/admin/branding/")
    brand(name="Orbit")
    assert cast.olga.browser.post("/admin/branding/", old_tab | {"color": "#0f766e"}).status_code == 302
    stored = cast.partner.get("branding", 200)
    assert (stored["name"], stored["color"]) == ("Orbit", "#0f766e")


def test_a_bad_logo_on_the_page_saves_nothing(cast):
    typed = form_on(cast.olga.browser, "/admin/branding/") | {"name": "Orbit", "file": io.BytesIO(b"text")}
    page = BeautifulSoup(cast.olga.browser.post("/admin/branding/", typed).content, "html.parser")
    assert page.select_one("#id_file_error").text == "A logo is a PNG, JPEG or SVG file."
    assert "Orbit" not in page.title.text
    assert cast.partner.get("branding", 200)["name"] == "Workbench"


def test_the_preview_shows_what_is_typed_and_saves_nothing(cast):
    preview = cast.olga.browser.get("/admin/branding/preview/?name=Orbit&bench_word=team&color=%23f").content.decode()
    assert "join a team on Orbit" in preview
    assert "#4f46e5" in preview
    assert cast.partner.get("branding", 200)["name"] == "Workbench"


def contrast(one, other):
    def luminance(color):
        channels = [channel / 255 for channel in bytes.fromhex(color[1:])]
        linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
        return sum(weight * each for weight, each in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@given(st.binary(min_size=3, max_size=3))
@example(b"\xff\xff\xff")
@example(b"\xff\xff\x00")
@example(b"\x77\x77\x77")
def test_any_colour_stays_readable(rgb):
    shades = palette(f"#{rgb.hex()}")
    pairs = [(shades.fill, shades.on_fill), (shades.on_light, "#f3f4f6"), (shades.on_dark, "#232a36")]
    assert min(contrast(*pair) for pair in pairs) >= 4.5


def test_a_light_colour_keeps_its_buttons_and_takes_dark_text():
    assert palette("#ffd400")[:2] == ("#ffd400", "#000000")


def test_only_a_link_to_the_hub_becomes_a_link_in_mail(cast):
    text = f"Join https://example.org/prize\n\n{absolute('/invite/x/')}"
    [(html, _)] = as_message(as_delivery(EmailMessage("Hello", text, to=["a@example.com"]))).alternatives
    assert re.findall(r'href="(.*?)"', html) == [absolute("/invite/x/")]


def test_a_teams_own_html_mail_is_left_alone(cast):
    message = EmailMultiAlternatives("A bench for sale", "Text", "Shop <shop@example.com>", ["a@example.com"])
    message.attach_alternative("<p>Ours</p>", "text/html")
    brand(name="Orbit", bench_word="team")
    sent = as_message(as_delivery(message))
    assert (sent.subject, sent.from_email) == ("A bench for sale", "Shop <shop@example.com>")
    assert [html for html, _ in sent.alternatives] == ["<p>Ours</p>"]


def test_a_check_reads_no_branding(cast):
    def statements():
        with CaptureQueriesContext(connection) as queries:
            cast.ada.api.post("tenants/acme/check", {"action": "read", "resource": "doc:1"}, 200)
        return len(queries)

    statements()
    plain = statements()
    brand(name="Orbit", bench_word="team", sections={"tokens": "feature:api"})
    assert statements() == plain == 1


def test_a_template_in_a_teams_app_overrides_ours_and_keeps_its_words(tmp_path):
    (tmp_path / "look/templates").mkdir(parents=True)
    (tmp_path / "look/__init__.py").touch()
    (tmp_path / "look/templates/entrance.html").write_text("We sell a bench")
    script = "from django.template.loader import get_template; print(get_template('entrance.html').template.source)"
    hub = Deployment(tmp_path, WORKBENCH_EXTRA_APPS="look", PYTHONPATH=str(tmp_path))
    assert hub.run("shell", "-c", script).endswith("We sell a bench")
