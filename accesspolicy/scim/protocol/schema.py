"""The resources that the hub serves, and how it reads what providers really send."""

from typing import Annotated, Any, ClassVar, Generic

import scim2_models as scim
from pydantic import Field, model_validator
from scim2_server.service import ScimService

MAX_RESULTS = 200


class Email(scim.Email):
    # Any text, since a user is echoed as sent.
    value: str | None = None


class Manager(scim.Manager):
    value: Annotated[str | None, scim.CaseExact.true] = None
    ref: scim.Reference["User"] | None = Field(None, serialization_alias="$ref", validation_alias="$ref")  # type: ignore[assignment,type-arg]

    @model_validator(mode="before")
    @classmethod
    def _from_bare_id(cls, sent: Any) -> Any:
        return {"value": sent} if isinstance(sent, str) else sent


class EnterpriseUser(scim.EnterpriseUser):
    manager: Manager | None = None


class User(scim.User[scim.AnyExtension], Generic[scim.AnyExtension]):
    emails: list[Email] | None = None  # type: ignore[assignment]


class Member(scim.ComplexAttribute):
    """Groups do not nest."""

    value: Annotated[str | None, scim.Mutability.immutable, scim.CaseExact.true] = None
    ref: Annotated[scim.Reference["User"] | None, scim.Mutability.immutable] = Field(  # type: ignore[type-arg]
        None, serialization_alias="$ref", validation_alias="$ref"
    )


class Group(scim.Group):
    members: list[Member] | None = None  # type: ignore[assignment]
    Members: ClassVar[type[scim.ComplexAttribute]] = Member


_CONFIG = scim.ServiceProviderConfig(
    patch=scim.Patch(supported=True),
    bulk=scim.Bulk(supported=False, max_operations=0, max_payload_size=0),
    filter=scim.Filter(supported=True, max_results=MAX_RESULTS),
    change_password=scim.ChangePassword(supported=False),
    sort=scim.Sort(supported=False),
    etag=scim.ETag(supported=False),
    authentication_schemes=[
        scim.AuthenticationScheme(
            type=scim.AuthenticationScheme.Type.oauthbearertoken,
            name="SCIM token",
            description="A token that an owner of the bench made under Settings, Security.",
        )
    ],
)
_POLICY = scim.ScimPolicy(
    unknown=scim.ScimPolicy.Unknown.ignore,
    remove_value_as_filter=scim.ScimPolicy.RemoveValue.apply,
    unmatched_path_filter=scim.ScimPolicy.UnmatchedPathFilter.create,
)

WholeUser = User[EnterpriseUser]
_TYPES = [
    scim.ResourceType(
        id="User",
        name="User",
        endpoint=scim.Reference("/Users"),
        schema_=scim.Reference(User.__schema__),
        schema_extensions=[scim.SchemaExtension(schema_=scim.Reference(EnterpriseUser.__schema__), required=False)],
    ),
    scim.ResourceType.from_resource(Group),
]
USERS, GROUPS = _TYPES
SERVICE = ScimService(scim.ScimProvider([User, EnterpriseUser, Group], _TYPES, _CONFIG, _POLICY))
