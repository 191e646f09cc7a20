"""A name server and a SAML provider on loopback, and SAML responses made to order."""

import contextlib
import secrets
import shutil
import threading
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple

import flask
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from dnslib import QTYPE, RCODE, RR, TXT
from dnslib.server import BaseResolver, DNSLogger, DNSServer
from onelogin.saml2.utils import OneLogin_Saml2_Utils
from werkzeug.serving import make_server

from tests.support.environment import skip_or_fail

SHA256 = {
    "sign_alg": "http://www.w3.org/2001/04/xmldsig-more#rsa-sha256",
    "digest_alg": "http://www.w3.org/2001/04/xmlenc#sha256",
}


class NameServer(BaseResolver):
    def __init__(self):
        self.records, self.is_broken = {}, False

    def publish(self, record):
        self.records[f"{record['name']}."] = record["value"]

    def resolve(self, request, handler):
        reply, name = request.reply(), str(request.q.qname)
        if self.is_broken or name not in self.records:
            reply.header.rcode = RCODE.SERVFAIL if self.is_broken else RCODE.NXDOMAIN
        else:
            reply.add_answer(
                RR(name, QTYPE.TXT, rdata=TXT("v=other")), RR(name, QTYPE.TXT, rdata=TXT(self.records[name]))
            )
        return reply


@contextlib.contextmanager
def _serving(server):
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


@contextlib.contextmanager
def name_server():
    zone = NameServer()
    server = DNSServer(zone, "127.0.0.1", 0, logger=DNSLogger(logf=lambda line: None)).server
    zone.address = server.server_address
    with _serving(server):
        yield zone


@contextlib.contextmanager
def serving(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    with _serving(server):
        yield f"http://127.0.0.1:{server.server_port}"


class Signer(NamedTuple):
    key: str
    certificate: str

    def sign(self, xml):
        return OneLogin_Saml2_Utils.add_sign(xml, self.key, self.certificate).decode()


@cache
def signer(name="current", days=365):
    key, now = rsa.generate_private_key(65537, 2048), datetime.now(UTC)
    subject, pem = x509.Name.from_rfc4514_string(f"CN={name}"), serialization.Encoding.PEM
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now, now + timedelta(days=days))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Signer(private.decode(), builder.sign(key, hashes.SHA256()).public_bytes(pem).decode())


@contextlib.contextmanager
def saml_provider(directory, host="127.0.0.1"):
    """pysaml2's identity provider. It reads the hub's metadata, and signs in whoever `state.person` is.

    Browsers reach it as `host`.
    """
    from saml2 import BINDING_HTTP_POST, BINDING_HTTP_REDIRECT, config, metadata, saml, server

    if not shutil.which("xmlsec1"):
        skip_or_fail("needs xmlsec1 on PATH")
    (directory / "key.pem").write_text(signer().key)
    (directory / "certificate.pem").write_text(signer().certificate)
    app = flask.Flask("provider")
    state = SimpleNamespace(hub_metadata=None, sign="sign_assertion")

    def configuration(**more):
        endpoints = {"single_sign_on_service": [(f"{state.url}/sso".replace("127.0.0.1", host), BINDING_HTTP_REDIRECT)]}
        files = {"key_file": str(directory / "key.pem"), "cert_file": str(directory / "certificate.pem")}
        service = {"idp": {"endpoints": endpoints}}
        return config.IdPConfig().load({"entityid": f"{state.url}/idp", "service": service, **files, **more})

    @app.get("/metadata")
    def own_metadata():
        return str(metadata.entity_descriptor(configuration()))

    @app.get("/sso")
    def sign_in():
        provider = server.Server(config=configuration(metadata={"inline": [state.hub_metadata]}))
        request = provider.parse_authn_request(flask.request.args["SAMLRequest"], BINDING_HTTP_REDIRECT).message
        arguments = provider.response_args(request, [BINDING_HTTP_POST])
        subject, attributes = state.person
        response = provider.create_authn_response(
            attributes,
            name_id=saml.NameID(format=saml.NAMEID_FORMAT_PERSISTENT, text=subject),
            authn={"class_ref": saml.AUTHN_PASSWORD},
            **{state.sign: True, **arguments, **SHA256},
        )
        return provider.apply_binding(BINDING_HTTP_POST, str(response), arguments["destination"], response=True)["data"]

    with serving(app) as state.url:
        yield state


ENTITY = "https://idp.test/entity"
_NAMESPACES = 'xmlns:samlp="urn:oasis:names:tc:SAML:2.0:protocol" xmlns:saml="urn:oasis:names:tc:SAML:2.0:assertion"'


def metadata_xml(*signers, entity=ENTITY):
    keys = "".join(
        f'<KeyDescriptor use="signing"><KeyInfo xmlns="http://www.w3.org/2000/09/xmldsig#"><X509Data><X509Certificate>'
        f"{each.certificate.split('-----')[2]}</X509Certificate></X509Data></KeyInfo></KeyDescriptor>"
        for each in signers or [signer()]
    )
    return f"""<EntityDescriptor xmlns="urn:oasis:names:tc:SAML:2.0:metadata" entityID="{entity}">
    <IDPSSODescriptor protocolSupportEnumeration="urn:oasis:names:tc:SAML:2.0:protocol">{keys}
    <SingleSignOnService Binding="urn:oasis:names:tc:SAML:2.0:bindings:HTTP-Redirect" Location="https://idp.test/sso"/>
    </IDPSSODescriptor></EntityDescriptor>"""


def instant(minutes=0):
    return f"{datetime.now(UTC) + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


def assertion_xml(connection, request_id, name, *, minutes=5, identifier=None):
    return f"""<saml:Assertion {_NAMESPACES} ID="{identifier or "a" + secrets.token_hex(8)}" Version="2.0"
      IssueInstant="{instant()}"><saml:Issuer>{ENTITY}</saml:Issuer>
    <saml:Subject><saml:NameID>{name}</saml:NameID>
      <saml:SubjectConfirmation Method="urn:oasis:names:tc:SAML:2.0:cm:bearer">
        <saml:SubjectConfirmationData InResponseTo="{request_id}" NotOnOrAfter="{instant(minutes)}"
          Recipient="{connection.acs_url}"/>
      </saml:SubjectConfirmation></saml:Subject>
    <saml:Conditions NotBefore="{instant(minutes - 10)}"><saml:AudienceRestriction>
      <saml:Audience>{connection.entity_id}</saml:Audience></saml:AudienceRestriction></saml:Conditions>
    <saml:AuthnStatement AuthnInstant="{instant()}"><saml:AuthnContext>
      <saml:AuthnContextClassRef>urn:oasis:names:tc:SAML:2.0:ac:classes:Password</saml:AuthnContextClassRef>
    </saml:AuthnContext></saml:AuthnStatement></saml:Assertion>"""


def response_xml(request_id, assertions, extensions=""):
    answers = f'InResponseTo="{request_id}"' if request_id else ""
    return f"""<samlp:Response {_NAMESPACES} ID="r{secrets.token_hex(8)}" Version="2.0" IssueInstant="{instant()}"
      {answers}><saml:Issuer>{ENTITY}</saml:Issuer>{extensions}
    <samlp:Status><samlp:StatusCode Value="urn:oasis:names:tc:SAML:2.0:status:Success"/></samlp:Status>
    {assertions}</samlp:Response>"""


def encoded(xml):
    return b64encode(xml.encode()).decode()
