"""The JSON shapes, shared by the API, by `--json` and by a bench's export."""

from datetime import datetime
from typing import NotRequired

from typing_extensions import TypedDict

from accesspolicy.sso.models import Connection, Domain, JoinRequest, Protocol


class DnsRecord(TypedDict):
    name: str
    value: str


class DomainData(TypedDict):
    id: str
    domain: str
    verified: bool
    vouchedFor: bool
    lapsed: bool
    joining: str
    record: DnsRecord
    createdAt: datetime


class JoinRequestData(TypedDict):
    id: str
    tenantId: str
    userId: str
    email: str
    name: str
    state: str
    createdAt: datetime


class SsoConnectionData(TypedDict):
    id: str
    protocol: str
    name: str
    state: str
    loginUrl: str
    issuer: str
    groupsClaim: str
    testedAt: datetime | None
    createdAt: datetime
    clientId: NotRequired[str]
    redirectUri: NotRequired[str]
    acsUrl: NotRequired[str]
    entityId: NotRequired[str]
    metadataUrl: NotRequired[str]
    certificatesExpireAt: NotRequired[datetime | None]


def domain_data(domain: Domain) -> DomainData:
    return {
        "id": domain.id,
        "domain": domain.name,
        "verified": domain.verified,
        "vouchedFor": domain.vouched_for,
        "lapsed": domain.lapsed,
        "joining": str(domain.joining),
        "record": {"name": domain.record_name, "value": domain.record_value},
        "createdAt": domain.created_at,
    }


def join_request_data(request: JoinRequest) -> JoinRequestData:
    return {
        "id": request.id,
        "tenantId": request.tenant_id,
        "userId": request.user_id,
        "email": request.user.email,
        "name": request.user.name,
        "state": str(request.state),
        "createdAt": request.created_at,
    }


def connection_data(row: Connection) -> SsoConnectionData:
    data: SsoConnectionData = {
        "id": row.id,
        "protocol": str(row.protocol),
        "name": row.name,
        "state": str(row.state),
        "loginUrl": row.login_url,
        "issuer": row.issuer,
        "groupsClaim": row.groups_claim,
        "testedAt": row.tested_at,
        "createdAt": row.created_at,
    }
    if row.protocol == Protocol.OIDC:
        data["clientId"], data["redirectUri"] = row.client_id, row.redirect_uri
    else:
        data["acsUrl"], data["entityId"] = row.acs_url, row.entity_id
        data["metadataUrl"], data["certificatesExpireAt"] = row.metadata_url, row.certificates_expire_at
    return data
