import datetime

from accesspolicy.protos import label_pb2 as _label_pb2
from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TenantPolicy(_message.Message):
    __slots__ = ("id", "policy", "value", "expiration_policy")
    class ExpirationPolicy(_message.Message):
        __slots__ = ("expires_at",)
        EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
        expires_at: _timestamp_pb2.Timestamp
        def __init__(self, expires_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    EXPIRATION_POLICY_FIELD_NUMBER: _ClassVar[int]
    id: str
    policy: str
    value: str
    expiration_policy: TenantPolicy.ExpirationPolicy
    def __init__(self, id: _Optional[str] = ..., policy: _Optional[str] = ..., value: _Optional[str] = ..., expiration_policy: _Optional[_Union[TenantPolicy.ExpirationPolicy, _Mapping]] = ...) -> None: ...

class UpdatePoliciesRequest(_message.Message):
    __slots__ = ("tenant_id", "policies", "revision")
    TENANT_ID_FIELD_NUMBER: _ClassVar[int]
    POLICIES_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    tenant_id: str
    policies: _containers.RepeatedCompositeFieldContainer[TenantPolicy]
    revision: int
    def __init__(self, tenant_id: _Optional[str] = ..., policies: _Optional[_Iterable[_Union[TenantPolicy, _Mapping]]] = ..., revision: _Optional[int] = ...) -> None: ...

class DescribePoliciesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribePoliciesResponse(_message.Message):
    __slots__ = ("policies", "revision")
    POLICIES_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    policies: _containers.RepeatedCompositeFieldContainer[TenantPolicy]
    revision: int
    def __init__(self, policies: _Optional[_Iterable[_Union[TenantPolicy, _Mapping]]] = ..., revision: _Optional[int] = ...) -> None: ...

class IssueTenantTokenRequest(_message.Message):
    __slots__ = ("tenant_id", "actor_id", "duration_secs")
    TENANT_ID_FIELD_NUMBER: _ClassVar[int]
    ACTOR_ID_FIELD_NUMBER: _ClassVar[int]
    DURATION_SECS_FIELD_NUMBER: _ClassVar[int]
    tenant_id: str
    actor_id: str
    duration_secs: int
    def __init__(self, tenant_id: _Optional[str] = ..., actor_id: _Optional[str] = ..., duration_secs: _Optional[int] = ...) -> None: ...

class IssueTenantTokenResponse(_message.Message):
    __slots__ = ("bearer_token",)
    BEARER_TOKEN_FIELD_NUMBER: _ClassVar[int]
    bearer_token: str
    def __init__(self, bearer_token: _Optional[str] = ...) -> None: ...

class CreateTenantRequest(_message.Message):
    __slots__ = ("creator_id", "visible_name", "policies", "external_account_id", "labels")
    CREATOR_ID_FIELD_NUMBER: _ClassVar[int]
    VISIBLE_NAME_FIELD_NUMBER: _ClassVar[int]
    POLICIES_FIELD_NUMBER: _ClassVar[int]
    EXTERNAL_ACCOUNT_ID_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    creator_id: str
    visible_name: str
    policies: _containers.RepeatedCompositeFieldContainer[TenantPolicy]
    external_account_id: str
    labels: _containers.RepeatedCompositeFieldContainer[_label_pb2.Label]
    def __init__(self, creator_id: _Optional[str] = ..., visible_name: _Optional[str] = ..., policies: _Optional[_Iterable[_Union[TenantPolicy, _Mapping]]] = ..., external_account_id: _Optional[str] = ..., labels: _Optional[_Iterable[_Union[_label_pb2.Label, _Mapping]]] = ...) -> None: ...

class EnsureTenantForExternalAccountRequest(_message.Message):
    __slots__ = ("external_account_id", "visible_name", "policies", "labels", "enrolled_groups")
    EXTERNAL_ACCOUNT_ID_FIELD_NUMBER: _ClassVar[int]
    VISIBLE_NAME_FIELD_NUMBER: _ClassVar[int]
    POLICIES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    ENROLLED_GROUPS_FIELD_NUMBER: _ClassVar[int]
    external_account_id: str
    visible_name: str
    policies: _containers.RepeatedCompositeFieldContainer[TenantPolicy]
    labels: _containers.RepeatedCompositeFieldContainer[_label_pb2.Label]
    enrolled_groups: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, external_account_id: _Optional[str] = ..., visible_name: _Optional[str] = ..., policies: _Optional[_Iterable[_Union[TenantPolicy, _Mapping]]] = ..., labels: _Optional[_Iterable[_Union[_label_pb2.Label, _Mapping]]] = ..., enrolled_groups: _Optional[_Iterable[str]] = ...) -> None: ...

class UpdateTenantRequest(_message.Message):
    __slots__ = ("tenant_id", "visible_name", "policies", "labels", "external_account_id")
    TENANT_ID_FIELD_NUMBER: _ClassVar[int]
    VISIBLE_NAME_FIELD_NUMBER: _ClassVar[int]
    POLICIES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    EXTERNAL_ACCOUNT_ID_FIELD_NUMBER: _ClassVar[int]
    tenant_id: str
    visible_name: str
    policies: _containers.RepeatedCompositeFieldContainer[TenantPolicy]
    labels: _containers.RepeatedCompositeFieldContainer[_label_pb2.Label]
    external_account_id: str
    def __init__(self, tenant_id: _Optional[str] = ..., visible_name: _Optional[str] = ..., policies: _Optional[_Iterable[_Union[TenantPolicy, _Mapping]]] = ..., labels: _Optional[_Iterable[_Union[_label_pb2.Label, _Mapping]]] = ..., external_account_id: _Optional[str] = ...) -> None: ...

class TenantResponse(_message.Message):
    __slots__ = ("tenant",)
    TENANT_FIELD_NUMBER: _ClassVar[int]
    tenant: Tenant
    def __init__(self, tenant: _Optional[_Union[Tenant, _Mapping]] = ...) -> None: ...

class Tenant(_message.Message):
    __slots__ = ("id", "creator_id", "created_at", "visible_name", "external_account_id", "labels")
    ID_FIELD_NUMBER: _ClassVar[int]
    CREATOR_ID_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    VISIBLE_NAME_FIELD_NUMBER: _ClassVar[int]
    EXTERNAL_ACCOUNT_ID_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    id: str
    creator_id: str
    created_at: _timestamp_pb2.Timestamp
    visible_name: str
    external_account_id: str
    labels: _containers.RepeatedCompositeFieldContainer[_label_pb2.Label]
    def __init__(self, id: _Optional[str] = ..., creator_id: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., visible_name: _Optional[str] = ..., external_account_id: _Optional[str] = ..., labels: _Optional[_Iterable[_Union[_label_pb2.Label, _Mapping]]] = ...) -> None: ...

class TenantReference(_message.Message):
    __slots__ = ("tenant_id",)
    TENANT_ID_FIELD_NUMBER: _ClassVar[int]
    tenant_id: str
    def __init__(self, tenant_id: _Optional[str] = ...) -> None: ...

class ListTenantsRequest(_message.Message):
    __slots__ = ("limit", "cursor", "creator_id", "external_account_id")
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    CREATOR_ID_FIELD_NUMBER: _ClassVar[int]
    EXTERNAL_ACCOUNT_ID_FIELD_NUMBER: _ClassVar[int]
    limit: int
    cursor: str
    creator_id: str
    external_account_id: str
    def __init__(self, limit: _Optional[int] = ..., cursor: _Optional[str] = ..., creator_id: _Optional[str] = ..., external_account_id: _Optional[str] = ...) -> None: ...

class ListTenantsResponse(_message.Message):
    __slots__ = ("tenants", "cursor")
    TENANTS_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    tenants: _containers.RepeatedCompositeFieldContainer[Tenant]
    cursor: str
    def __init__(self, tenants: _Optional[_Iterable[_Union[Tenant, _Mapping]]] = ..., cursor: _Optional[str] = ...) -> None: ...
