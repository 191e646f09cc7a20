"""SAML 2.0 as a service provider. python3-saml checks the schema, signatures and times; this adds what it lets pass."""

from base64 import b64decode
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from cryptography import x509
from django.db import IntegrityError, transaction
from django.utils import timezone
from onelogin.saml2.authn_request import OneLogin_Saml2_Authn_Request as AuthnRequest
from onelogin.saml2.constants import OneLogin_Saml2_Constants as Names
from onelogin.saml2.errors import OneLogin_Saml2_Error, OneLogin_Saml2_ValidationError
from onelogin.saml2.metadata import OneLogin_Saml2_Metadata as OwnMetadata
from onelogin.saml2.response import OneLogin_Saml2_Response as Response
from onelogin.saml2.settings import OneLogin_Saml2_Settings as Settings
from onelogin.saml2.xml_utils import OneLogin_Saml2_XML as Xml

from accesspolicy.signin.claims import read_profile
from accesspolicy.sso.models import Connection, UsedAssertion
from accesspolicy.sso.protocols.answers import Asserted, Departure, NotAccepted
from accesspolicy.sso.protocols.fetching import clean_provider_url
from tenancy.errors import Invalid
from tenancy.models.token import digest_of
from tenancy.text.cleaning import clean_line
from tenancy.text.links import with_parameters

MAX_RESPONSE_LENGTH = 256 * 1024
MAX_NODES = 10_000
# Checking a signature takes time that multiplies these with the number of nodes, some of them squared.
MAX_DEPTH, MAX_ATTRIBUTES_EACH, MAX_PREFIXES, MAX_PREFIX_LIST_LENGTH = 16, 32, 16, 128
MAX_CERTIFICATES = 5
# Far longer than the attempt that an assertion answers stays open.
REMEMBERED = timedelta(days=1)

_CLAIMS = "http://schemas.xmlsoap.org/ws/2005/05/identity/claims/"
# For each of OpenID Connect's claims, the attributes that hold it, in lower case and the best first.
_ATTRIBUTES = {
    "email": ("email", "mail", "emailaddress", f"{_CLAIMS}emailaddress", "urn:oid:0.9.2342.19200300.100.1.3"),
    "name": (
        "name",
        "displayname",
        "http://schemas.microsoft.com/identity/claims/displayname",
        "urn:oid:2.16.840.1.113730.3.1.241",
    ),
    "given_name": ("firstname", "first_name", "givenname", f"{_CLAIMS}givenname", "urn:oid:2.5.4.42"),
    "family_name": ("lastname", "last_name", "sn", "surname", f"{_CLAIMS}surname", "urn:oid:2.5.4.4"),
}
_TRANSFORMS = {
    "http://www.w3.org/2000/09/xmldsig#enveloped-signature",
    "http://www.w3.org/2001/10/xml-exc-c14n#",
    "http://www.w3.org/2001/10/xml-exc-c14n#WithComments",
    "http://www.w3.org/TR/2001/REC-xml-c14n-20010315",
}
_CONFIRMATIONS = (
    f"/samlp:Response/saml:Assertion/saml:Subject/saml:SubjectConfirmation[@Method='{Names.CM_BEARER}']"
    "/saml:SubjectConfirmationData"
)
# lxml's errors are SyntaxErrors, and its refusal of a DTD is a ValueError.
_MALFORMED = (SyntaxError, ValueError)


class Metadata(NamedTuple):
    """Named as the fields of `Connection`."""

    issuer: str
    sign_in_url: str
    certificates: list[str]
    certificates_expire_at: datetime


def _select(node: Any, path: str) -> list[Any]:
    return list(node.xpath(path, namespaces=Names.NSMAP))


def read_metadata(xml: bytes, *, field: str) -> Metadata:
    def refuse(why: str) -> Invalid:
        return Invalid("invalid_metadata", f"The metadata {why}", field=field)

    try:
        providers = _select(Xml.to_etree(xml), "//md:EntityDescriptor/md:IDPSSODescriptor")
    except _MALFORMED:
        raise refuse("is not plain, well-formed XML. Use the whole file, from its first < to its last >.") from None
    if len(providers) != 1:
        raise refuse("must describe exactly one identity provider. Use the provider's file, not the hub's own.")
    [provider] = providers
    urls = _select(provider, f"md:SingleSignOnService[@Binding='{Names.BINDING_HTTP_REDIRECT}']/@Location")
    if not urls:
        raise refuse("has no SingleSignOnService with the HTTP-Redirect binding.")
    nodes = _select(provider, "md:KeyDescriptor[not(@use='encryption')]//ds:X509Certificate")
    certificates = list(dict.fromkeys("".join((node.text or "").split()) for node in nodes))
    if not 0 < len(certificates) <= MAX_CERTIFICATES:
        raise refuse(f"must have from 1 to {MAX_CERTIFICATES} signing certificates.")
    try:
        expiry = max(x509.load_der_x509_certificate(b64decode(text)).not_valid_after_utc for text in certificates)
        issuer = clean_line(provider.getparent().get("entityID", ""), field=field, max_length=1024)
    except (ValueError, x509.InvalidVersion, Invalid):
        raise refuse("has a certificate or an entityID that cannot be read.") from None
    return Metadata(issuer, clean_provider_url(str(urls[0]), field=field), certificates, expiry)


def _settings(connection: Connection) -> Any:
    ours = {"entityId": connection.entity_id, "assertionConsumerService": {"url": connection.acs_url}}
    theirs = {"entityId": connection.issuer, "x509certMulti": {"signing": list(connection.certificates)}}
    security = {
        "requestedAuthnContext": False,
        "wantAttributeStatement": False,
        "allowRepeatAttributeName": True,
        "allowSingleLabelDomains": True,
        "rejectDeprecatedAlgorithm": True,
    }
    theirs["singleSignOnService"] = {"url": connection.sign_in_url}
    return Settings({"strict": True, "sp": ours, "idp": theirs, "security": security}, sp_validation_only=True)


def own_metadata(connection: Connection) -> str:
    settings = _settings(connection)
    # By default it would say that it expires in two days, and an administrator uploads it only once.
    return str(OwnMetadata.builder(settings.get_sp_data(), valid_until="", cache_duration=""))


def depart(connection: Connection, *, afresh: bool = False) -> Departure:
    request = AuthnRequest(_settings(connection), force_authn=afresh, set_nameid_policy=False)
    return Departure(with_parameters(connection.sign_in_url, SAMLRequest=request.get_request()), request.get_id(), {})


def _parsed(encoded: str) -> Any:
    if len(encoded) > MAX_RESPONSE_LENGTH:
        raise NotAccepted("The provider's answer is too large. Have it send fewer groups.")
    try:
        document = Xml.to_etree(b64decode(encoded))
    except _MALFORMED:
        raise NotAccepted("The provider's answer is not plain, well-formed XML.") from None
    if document.xpath("count(//*) + count(//@*)") > MAX_NODES:
        raise NotAccepted("The provider's answer is too large. Have it send fewer groups.")
    if _is_intricate(document):
        raise NotAccepted("The provider's answer is too intricate: it nests too deep, or has too many names.")
    return document


def _is_intricate(document: Any) -> bool:
    excesses = (
        "/*" * (MAX_DEPTH + 1),
        f"//*[count(@*) > {MAX_ATTRIBUTES_EACH}]",
        f"//@PrefixList[string-length() > {MAX_PREFIX_LIST_LENGTH}]",
    )
    return any(map(document.xpath, excesses)) or any(len(each.nsmap) > MAX_PREFIXES for each in document.iter("*"))


def request_answered(encoded: str) -> str | None:
    """The request that a response claims to answer, before any check. None if the provider began the sign-in."""
    claimed = _select(_parsed(encoded), f"/samlp:Response/@InResponseTo | {_CONFIRMATIONS}/@InResponseTo")
    return str(claimed[0]) if claimed else None


def _require_plain_signatures(document: Any) -> None:
    """Before the library looks at one. A signature can name files and addresses to read, and programs to run."""
    if _select(document, "//saml:EncryptedAssertion | //saml:EncryptedID"):
        raise NotAccepted("The assertion is encrypted. Turn that off at the provider: TLS already protects it.")
    if _select(document, "//processing-instruction()"):
        raise NotAccepted("The provider's answer is not plain, well-formed XML.")
    for signature in _select(document, "//ds:Signature"):
        parent, transforms = signature.getparent(), _select(signature, ".//ds:Transform")
        references = [reference.get("URI") for reference in _select(signature, ".//ds:Reference")]
        if (
            parent is None
            or references != [f"#{parent.get('ID')}"]
            or len(transforms) > 2
            or not {transform.get("Algorithm") for transform in transforms} <= _TRANSFORMS
            or _select(signature, ".//ds:Object | .//ds:RetrievalMethod")
        ):
            raise NotAccepted("A signature must cover just the element that holds it.")


def _require_addressed_here(document: Any, connection: Connection, request_id: str) -> None:
    """The library checks these only if they are present, and takes an InResponseTo that nobody signed."""
    restrictions = _select(document, "/samlp:Response/saml:Assertion/saml:Conditions/saml:AudienceRestriction")
    audiences = [[each.text for each in _select(restriction, "saml:Audience")] for restriction in restrictions]
    if not audiences or not all(connection.entity_id in listed for listed in audiences):
        raise NotAccepted(f"The assertion's audience must be {connection.entity_id}.")
    confirmations = _select(document, _CONFIRMATIONS)
    if not confirmations or any(data.get("Recipient") != connection.acs_url for data in confirmations):
        raise NotAccepted(f"The assertion's recipient must be {connection.acs_url}.")
    if any(data.get("InResponseTo") != request_id for data in confirmations):
        raise NotAccepted("The assertion does not answer this sign-in: its InResponseTo is missing or differs.")
    if not all(data.get("NotOnOrAfter") for data in confirmations):
        raise NotAccepted("The assertion never expires: it has no NotOnOrAfter.")


def _spend(connection: Connection, assertion_id: str) -> None:
    try:
        with transaction.atomic():
            digest = digest_of(f"{connection.id} {assertion_id}")
            UsedAssertion.objects.create(digest=digest, expires_at=timezone.now() + REMEMBERED)
    except IntegrityError:
        raise NotAccepted("This assertion was already used.") from None


def arrive(connection: Connection, encoded: str, request_id: str) -> Asserted:
    document, acs = _parsed(encoded), urlsplit(connection.acs_url)
    _require_plain_signatures(document)
    here = {"https": "on" if acs.scheme == "https" else "off", "http_host": acs.netloc, "script_name": acs.path}
    try:
        response = Response(_settings(connection), encoded)
        response.is_valid(here, request_id, raise_exceptions=True)
        name_id, attributes = response.get_nameid_data(), response.get_attributes()
    except (OneLogin_Saml2_Error, OneLogin_Saml2_ValidationError, *_MALFORMED) as error:
        raise NotAccepted(f"The provider's answer is not valid. {str(error)[:200].rstrip('.')}.") from None
    _require_addressed_here(document, connection, request_id)
    if name_id.get("Format") == Names.NAMEID_TRANSIENT:
        raise NotAccepted("The NameID is transient. Have the provider send one that never changes.")
    _spend(connection, response.get_assertion_id())
    return _asserted(name_id["Value"].strip(), attributes)


def _asserted(subject: str, attributes: dict[str, list[Any]]) -> Asserted:
    first = {name.lower(): values[0] for name, values in attributes.items() if values}
    claims = {claim: next((first[n] for n in names if n in first), None) for claim, names in _ATTRIBUTES.items()}
    profile = read_profile("", claims | {"email": claims["email"] or subject}, {})
    return Asserted(subject, profile.address, profile.name, {**attributes, "NameID": subject})
