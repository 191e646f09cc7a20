"""SAML against pysaml2's provider, and on responses that are wrong in one way each."""

import re
from datetime import timedelta

import flask
import pytest
import time_machine
from bs4 import BeautifulSoup
from django.utils import timezone
from onelogin.saml2.utils import OneLogin_Saml2_Utils

from accesspolicy.sso import jobs
from accesspolicy.sso.models import Connection, Identity
from tests.support.api import refusal
from tests.support.apps import query_of
from tests.support.identity_providers import (
    ENTITY,
    assertion_xml,
    encoded,
    metadata_xml,
    response_xml,
    saml_provider,
    serving,
    signer,
)
from tests.support.sso import NEW, Browser, connect, hold_domain, local, web

CONNECTIONS = "tenants/acme/sso-connections"
OTHER = "other@example.com"


@pytest.fixture
def saml(cast):
    hold_domain(cast)
    return connect(cast, protocol="saml", metadataXml=metadata_xml(signer("next"), signer()))


def ask(browser):
    return request_id_in(browser.get("/sso/acme/"))


def request_id_in(redirect):
    request = query_of(redirect["Location"])["SAMLRequest"]
    return re.search(r' ID="(\w+)"', OneLogin_Saml2_Utils.decode_base64_and_inflate(request).decode())[1]


def answer(browser, saml, xml, **more):
    return browser.post(local(saml.acs_url), {"SAMLResponse": encoded(xml), **more})


def signed(saml, request_id, name=NEW, **options):
    return signer().sign(assertion_xml(saml, request_id, name, **options))


@pytest.mark.parametrize("sign", ["sign_assertion", "sign_response"])
def test_a_provider_that_nobody_here_wrote(cast, loopback, browser, tmp_path, sign):
    hold_domain(cast)
    with saml_provider(tmp_path) as idp:
        connection = connect(cast, protocol="saml", metadataUrl=f"{idp.url}/metadata")
        idp.hub_metadata, idp.sign = browser.get(local(connection.entity_id)).text, sign
        idp.person = "subject-1", {"mail": [NEW], "givenName": ["Zoë"], "sn": ["New"]}
        form = BeautifulSoup(web.get(browser.get("/sso/acme/")["Location"]).text, "html.parser").form
    browser.post(local(form["action"]), {"SAMLResponse": form.find(attrs={"name": "SAMLResponse"})["value"]})
    assert (browser.api.get("me", 200)["name"], Identity.objects.get().subject) == ("Zoë New", "subject-1")


@pytest.mark.parametrize("key", ["current", "next"])
def test_any_of_its_certificates_may_sign(saml, browser, key):
    asked = ask(browser)
    by = signer() if key == "current" else signer(key)
    answer(browser, saml, response_xml(asked, by.sign(assertion_xml(saml, asked, NEW))))
    assert browser.address == NEW


def changed(pattern, replacement):
    """The provider really signs this."""

    def make(saml, asked):
        xml, count = re.subn(pattern, replacement, assertion_xml(saml, asked, NEW), flags=re.DOTALL)
        assert count == 1
        return response_xml(asked, signer().sign(xml))

    return make


def hidden_in_extensions(saml, asked):
    extensions = f'<samlp:Extensions><x:y xmlns:x="urn:x">{signed(saml, asked)}</x:y></samlp:Extensions>'
    return response_xml(asked, assertion_xml(saml, asked, OTHER), extensions)


def hidden_in_advice(saml, asked):
    advice = f"</saml:Conditions><saml:Advice>{signed(saml, asked)}</saml:Advice>"
    return response_xml(asked, assertion_xml(saml, asked, OTHER).replace("</saml:Conditions>", advice))


def with_a_borrowed_signature(saml, asked):
    signature = re.search(r"<ds:Signature.*</ds:Signature>", signed(saml, asked, identifier="a1"), re.DOTALL)[0]
    forged = assertion_xml(saml, asked, OTHER, identifier="a1")
    return response_xml(asked, forged.replace("</saml:Issuer>", f"</saml:Issuer>{signature}"))


def signed_then(old, new):
    def make(saml, asked):
        xml = response_xml(asked, signed(saml, asked))
        assert old in xml
        return xml.replace(old, new, 1)

    return make


def with_an_entity(saml, asked):
    return f'<!DOCTYPE r [<!ENTITY who "{NEW}">]>' + response_xml(asked, signed(saml, asked)).replace(NEW, "&who;")


def numbered(attribute):
    return " ".join(f'{attribute}{number}="urn:{number}"' for number in range(100))


SECOND_REFERENCE = '</ds:Reference><ds:Reference URI="#other"></ds:Reference>'
XSLT = "http://www.w3.org/TR/1999/REC-xslt-19991116"
WRONG = {
    "unsigned": (lambda s, asked: response_xml(asked, assertion_xml(s, asked, NEW)), "No Signature"),
    "another key": (
        lambda s, asked: response_xml(asked, signer("other").sign(assertion_xml(s, asked, NEW))),
        "Signature validation failed",
    ),
    "altered": (signed_then(NEW, OTHER), "Signature validation failed"),
    "wrapped: a second one first": (
        lambda s, asked: response_xml(asked, assertion_xml(s, asked, OTHER) + signed(s, asked)),
        "1 assertion",
    ),
    "wrapped: in extensions": (hidden_in_extensions, "1 assertion"),
    "wrapped: in advice": (hidden_in_advice, "1 assertion"),
    "wrapped: a borrowed signature": (with_a_borrowed_signature, "Signature validation failed"),
    "a second reference": (signed_then("</ds:Reference>", SECOND_REFERENCE), "cover just"),
    "a transform that is a program": (
        signed_then("http://www.w3.org/2000/09/xmldsig#enveloped-signature", XSLT),
        "cover just",
    ),
    "expired": (lambda s, asked: response_xml(asked, signed(s, asked, minutes=-1)), "SubjectConfirmation"),
    "not yet valid": (lambda s, asked: response_xml(asked, signed(s, asked, minutes=60)), "not yet valid"),
    "never expires": (changed(r' NotOnOrAfter="[^"]+"', ""), "never expires"),
    "another audience": (changed("/metadata/<", "/other/<"), "audience"),
    "no audience": (changed("<saml:AudienceRestriction>.*</saml:AudienceRestriction>", ""), "audience"),
    "another recipient": (changed('/acs/"', '/acs/other"'), "recipient"),
    "no recipient": (changed(r'Recipient="[^"]+"', ""), "recipient"),
    "another issuer": (changed(ENTITY, "https://other.test"), "Invalid issuer"),
    "another request": (changed(r'InResponseTo="\w+"', 'InResponseTo="other"'), "SubjectConfirmation"),
    "an unsigned InResponseTo": (changed(r'InResponseTo="\w+"', ""), "InResponseTo"),
    "a transient name": (
        changed("<saml:NameID>", '<saml:NameID Format="urn:oasis:names:tc:SAML:2.0:nameid-format:transient">'),
        "transient",
    ),
    "a comment in the name": (
        lambda s, asked: response_xml(asked, signed(s, asked, f"{NEW}.other.test")).replace(NEW, f"{NEW}<!---->"),
        f"{NEW}.other.test is not at",
    ),
    "an entity": (with_an_entity, "well-formed"),
    "not XML": (lambda s, asked: "hello", "well-formed"),
    "many namespaces": (signed_then("<samlp:Response ", f"<samlp:Response {numbered('xmlns:n')} "), "intricate"),
    "many attributes": (signed_then("<samlp:Response ", f"<samlp:Response {numbered('a')} "), "intricate"),
    "deeply nested": (signed_then("</ds:Signature>", f"{'<a>' * 50}{'</a>' * 50}</ds:Signature>"), "intricate"),
    "many prefixes": (signed_then("</ds:Signature>", f'<a PrefixList="{"n " * 999}"/></ds:Signature>'), "intricate"),
    "huge": (lambda s, asked: response_xml(asked, "<a/>" * 20_000), "too large"),
}


@pytest.mark.parametrize("case", WRONG)
def test_a_wrong_response_signs_nobody_in(saml, browser, case):
    make, said = WRONG[case]
    page = answer(browser, saml, make(saml, ask(browser)))
    assert (page.status_code, browser.address, Identity.objects.count()) == (403, None, 0)
    assert said in page.text


def test_a_response_works_once_and_only_in_the_browser_that_asked(saml, browser):
    asked, other = ask(browser), Browser()
    ask(other)
    xml = response_xml(asked, signed(saml, asked))
    assert [answer(each, saml, xml).status_code for each in (other, browser, browser)] == [403, 302, 403]


def test_an_assertions_id_is_accepted_once(saml):
    def sign_in(browser):
        asked = ask(browser)
        return answer(browser, saml, response_xml(asked, signed(saml, asked, identifier="a1")))

    assert sign_in(Browser()).status_code == 302
    assert "already used" in sign_in(Browser()).text


def test_a_post_without_the_cookie_is_posted_again_and_sets_none(saml, browser):
    page = answer(browser, saml, "anything")
    assert (page.status_code, "post-again" in page.text, "sessionid" in page.cookies) == (200, True, False)


def test_a_sign_in_that_the_provider_began_restarts_from_our_side_once(saml, browser):
    unasked = response_xml(None, signer().sign(assertion_xml(saml, "x", NEW).replace('InResponseTo="x"', "")))
    assert answer(browser, saml, unasked, again="1")["Location"].startswith("https://idp.test/sso?SAMLRequest=")
    assert (answer(browser, saml, unasked).status_code, browser.address) == (403, None)


def test_the_restart_signs_nobody_in_until_they_press_a_button(saml, browser):
    asked = request_id_in(answer(browser, saml, response_xml(None, ""), again="1"))
    page = answer(browser, saml, response_xml(asked, signed(saml, asked)))["Location"]
    assert browser.address is None
    browser.post(page)
    assert browser.address == NEW


def test_another_site_cannot_replace_the_cookie_by_posting_again_itself(saml, browser):
    form = {"SAMLResponse": encoded(response_xml(None, "")), "again": "1"}
    assert "sessionid" not in browser.post(local(saml.acs_url), form, headers={"Sec-Fetch-Site": "cross-site"}).cookies


def test_a_new_certificate_keeps_the_identities_and_a_new_entity_id_drops_them(cast, saml, browser):
    asked, path = ask(browser), f"{CONNECTIONS}/{saml.id}"
    answer(browser, saml, response_xml(asked, signed(saml, asked)))
    assert cast.ada.api.patch(path, {"metadataXml": metadata_xml(signer("next"))}, 200)["state"] == "active"
    assert browser.address == NEW
    assert cast.ada.api.patch(path, {"metadataXml": metadata_xml(entity="urn:other")}, 200)["state"] == "pending"
    assert browser.address is None


@pytest.mark.parametrize("before", ["\ufeff", "\r\n  ", '\n<?xml version="1.0" encoding="utf-16"?>\r\n'])
def test_metadata_is_taken_as_people_paste_it(cast, before):
    body = {"protocol": "saml", "name": "Okta", "metadataXml": before + metadata_xml().replace("\n", "\r\n")}
    assert cast.ada.api.post(CONNECTIONS, body, 201)["issuer"] == ENTITY


@pytest.mark.parametrize(
    "spoil",
    [
        lambda xml: xml[:-30],
        lambda xml: '<!DOCTYPE r [<!ENTITY e "x">]>' + xml,
        lambda xml: xml.replace("IDPSSO", "SPSSO"),
        lambda xml: xml.replace("HTTP-Redirect", "SOAP"),
        lambda xml: xml.replace('"signing"', '"encryption"'),
        lambda xml: xml.replace("MII", "AAA"),
    ],
)
def test_bad_metadata_is_refused(cast, spoil):
    body = {"protocol": "saml", "name": "Okta", "metadataXml": spoil(metadata_xml())}
    assert refusal(cast.ada.api.post(CONNECTIONS, body)) == (400, "invalid_metadata")


def test_owners_are_warned_before_the_last_certificate_expires(cast, saml, mailoutbox):
    now = timezone.now()
    for day, mails in (300, 0), (340, 1), (342, 1), (348, 2):
        with time_machine.travel(now + timedelta(days=day)):
            jobs.check_certificates()
        assert [each.to for each in mailoutbox] == [[cast.ada.email]] * mails


@pytest.mark.parametrize(("entity", "count"), [(ENTITY, 2), ("urn:other", 1)])
def test_published_metadata_brings_new_certificates_but_never_another_provider(cast, loopback, entity, count):
    app, published = flask.Flask("metadata"), [metadata_xml()]
    app.get("/")(lambda: published[-1])
    with serving(app) as url:
        connect(cast, protocol="saml", metadataUrl=url)
        published.append(metadata_xml(signer(), signer("next"), entity=entity))
        jobs.check_certificates()
    assert (Connection.objects.get().issuer, len(Connection.objects.get().certificates)) == (ENTITY, count)
