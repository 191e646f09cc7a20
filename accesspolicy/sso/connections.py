"""Makes, changes and deletes a bench's connections to its identity providers."""

import re
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.sso.models import Connection, Protocol, new_realm
from accesspolicy.sso.owners import enter_to_change, require_customers_owner
from accesspolicy.sso.protocols import require_saml
from accesspolicy.sso.protocols.answers import ProviderFailed
from accesspolicy.sso.protocols.fetching import MAX_BYTES, calling, clean_provider_url
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.branding.sections import Section, require_feature
from tenancy.db.tree import customer_of
from tenancy.encryption import seal
from tenancy.errors import Conflict, Forbidden, Invalid, Unconfirmed, found
from tenancy.text.cleaning import clean_choice, clean_line, clean_name

State = Connection.State

MAX_CONNECTIONS = 5
_FIELDS = {
    Protocol.OIDC: {"issuer": "issuer", "client_id": "clientId", "client_secret": "clientSecret"},
    Protocol.SAML: {"metadata_xml": "metadataXml", "metadata_url": "metadataUrl"},
}


@dataclass(frozen=True)
class Details:
    """None leaves a part as it is."""

    name: str | None = None
    issuer: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    metadata_xml: str | None = None
    metadata_url: str | None = None
    groups_claim: str | None = None


def connections_of(access: Access) -> QuerySet[Connection]:
    require_customers_owner(access)
    return Connection.objects.filter(tenant_id=access.tenant_id)


def connection(access: Access, connection_id: str) -> Connection:
    return found(connections_of(access).filter(id=connection_id).first())


def active_connections(tenant_id: str) -> QuerySet[Connection]:
    return Connection.objects.filter(tenant_id=tenant_id, state=State.ACTIVE).order_by("created_at")


def fetch_metadata(customer_id: str, url: str) -> dict[str, Any]:
    from accesspolicy.sso.protocols.saml import read_metadata

    with calling(customer_id) as fetcher:
        return read_metadata(fetcher.get(url, "metadata"), field="metadataUrl")._asdict()


def _saml_fields(tenant_id: str, xml: str | None, url: str | None) -> dict[str, Any]:
    require_saml()
    from accesspolicy.sso.protocols.saml import read_metadata

    if bool(xml) == bool(url):
        raise Invalid("metadata_required", "Give either the metadata's address or its XML.", field="metadataUrl")
    if url:
        url = clean_provider_url(url, field="metadataUrl")
        try:
            return {**fetch_metadata(customer_of(tenant_id), url), "metadata_url": url}
        except ProviderFailed as failure:
            raise Invalid("metadata_unreachable", failure.detail, field="metadataUrl") from None
    # It is text by now, whatever encoding its declaration names.
    text = re.sub(r"^[\s\ufeff]*(<\?xml[^>]*>)?", "", xml or "").encode(errors="replace")
    if len(text) > MAX_BYTES:
        raise Invalid("invalid_metadata", f"The metadata is over {MAX_BYTES // 1024} KB.", field="metadataXml")
    return {**read_metadata(text, field="metadataXml")._asdict(), "metadata_url": ""}


def _secret_line(text: str, field: str) -> str:
    try:
        return clean_line(text, field=field, max_length=2000)
    except Invalid:
        raise Invalid("invalid_client", "Paste the value from the provider, on one line.", field=field) from None


def _cleaned(tenant_id: str, protocol: str, given: Details) -> dict[str, Any]:
    """By the names of the model's fields. It may call the provider, so hold no lock."""
    for other, names in _FIELDS.items():
        for name, field in names.items():
            if other != protocol and getattr(given, name) is not None:
                raise Invalid("wrong_protocol", f"Only a connection by {other.label} has {field}.", field=field)
    fields: dict[str, Any] = {}
    if given.name is not None:
        fields["name"] = clean_name(given.name)
    if given.groups_claim is not None:
        fields["groups_claim"] = clean_line(given.groups_claim, field="groupsClaim", max_length=200, required=False)
    if given.issuer is not None:
        issuer = clean_provider_url(given.issuer, field="issuer")
        fields["issuer"] = issuer.removesuffix("/.well-known/openid-configuration")
    if given.client_id is not None:
        fields["client_id"] = _secret_line(given.client_id, "clientId")
    if given.client_secret is not None:
        fields["client_secret"] = seal(_secret_line(given.client_secret, "clientSecret"))
    if given.metadata_xml is not None or given.metadata_url is not None:
        fields |= _saml_fields(tenant_id, given.metadata_xml, given.metadata_url)
    return fields


def stated(row: Connection) -> dict[str, Any]:
    """For the audit log."""
    return {
        "name": row.name,
        "state": row.state,
        "issuer": row.issuer,
        "clientId": row.client_id,
        "metadataUrl": row.metadata_url,
        "signInUrl": row.sign_in_url,
        "certificates": row.fingerprints,
        "groupsClaim": row.groups_claim,
    }


def create_connection(access: Access, protocol: str, given: Details) -> Connection:
    """The provider's details may follow later: most providers give them out only once they have the hub's."""
    require_customers_owner(access)
    access.require_change("settings")
    require_feature(access, Section.SSO)
    if clean_choice(protocol, Protocol.values, field="protocol") == Protocol.SAML:
        require_saml()
    fields = {"name": clean_name(given.name or ""), **_cleaned(access.tenant_id, protocol, given)}
    with transaction.atomic():
        access = enter_to_change(access)
        if connections_of(access).count() >= MAX_CONNECTIONS:
            raise Conflict("too_many_connections", f"A bench can have {MAX_CONNECTIONS} connections. Delete one first.")
        row = Connection.objects.create(tenant_id=access.tenant_id, protocol=protocol, **fields)
        audit.record(access, "sso_connection.created", row, after={"protocol": protocol, **stated(row)})
    return row


def require_complete(row: Connection) -> None:
    if not row.is_complete:
        raise Conflict("connection_incomplete", "First fill in the provider's details.")


def _require_another_stays(access: Access, row: Connection) -> None:
    others = active_connections(access.tenant_id).exclude(id=row.id)
    if access.tenant.requires_sso and row.state == State.ACTIVE and not others.exists():
        detail = (
            "This bench requires single sign-on, and this is its last active connection. Lift the requirement first."
        )
        raise Conflict("last_connection", detail)


def _set_state(access: Access, row: Connection, state: str) -> None:
    if clean_choice(state, State.values, field="state") == row.state:
        return
    if state != State.ACTIVE:
        _require_another_stays(access, row)
    elif access.actor.operator:
        require_complete(row)
    else:
        raise Forbidden("operator_required", "A test that passes makes a connection active. Run one on its page.")
    row.state = state


def update_connection(
    access: Access, connection_id: str, given: Details, *, state: str | None = None, confirmed: bool = True
) -> Connection:
    protocol, only_closing = connection(access, connection_id).protocol, given == Details() and state != State.ACTIVE
    access.require_change("settings", reducing=only_closing)
    fields = _cleaned(access.tenant_id, protocol, given)
    with transaction.atomic():
        access = enter_to_change(access, reducing=only_closing)
        row = connection(access, connection_id)
        before = stated(row) | {"clientSecret": "unchanged"}
        if row.issuer and fields.get("issuer", row.issuer).rstrip("/") != row.issuer.rstrip("/"):
            _require_another_stays(access, row)
            if row.state != State.PENDING and not confirmed:
                raise Unconfirmed(
                    "This is another provider. Everyone is signed out, and must link their account again."
                )
            row.realm, row.state, row.tested_at = new_realm(), State.PENDING, None
        vars(row).update(fields)
        if state is not None:
            _set_state(access, row, state)
        row.save()
        after = stated(row) | {"clientSecret": "replaced" if "client_secret" in fields else "unchanged"}
        audit.record_change(access, "sso_connection.updated", row, before, after)
    return row


@transaction.atomic
def pass_test(access: Access, tested: Connection) -> None:
    access = enter_to_change(access)
    row = found(connections_of(access).filter(realm=tested.realm).first())
    audit.record(access, "sso_connection.tested", row, before={"state": row.state}, after={"state": State.ACTIVE})
    row.state, row.tested_at = State.ACTIVE, timezone.now()
    row.save(update_fields=["state", "tested_at"])


@transaction.atomic
def delete_connection(access: Access, connection_id: str) -> None:
    access = enter_to_change(access, reducing=True)
    row = connection(access, connection_id)
    _require_another_stays(access, row)
    audit.record(access, "sso_connection.deleted", row, before=stated(row))
    row.delete()
