"""Users and groups as answers show them."""

from datetime import datetime
from typing import Any

from scim2_models import Context, Resource, ResponseParameters

from accesspolicy.scim.models import ScimGroup, ScimUser
from accesspolicy.scim.protocol.schema import Group, WholeUser
from accesspolicy.scim.provisioning.groups import member_ids
from accesspolicy.scim.tokens import base_url

Document = dict[str, Any]
Asked = ResponseParameters[Any] | None


def _meta(kind: str, id_: str, created: datetime, modified: datetime) -> Document:
    return {
        "resourceType": kind,
        "created": created,
        "lastModified": modified,
        "location": f"{base_url()}/{kind}s/{id_}",
    }


def _narrowed(model: type[Resource[Any]], document: Document, asked: Asked) -> Document:
    if not (asked and (asked.attributes or asked.excluded_attributes)):
        return document
    return model.model_validate(document).model_dump(
        scim_ctx=Context.RESOURCE_QUERY_RESPONSE, response_parameters=asked
    )


def show_user(user: ScimUser, asked: Asked = None) -> Document:
    meta = _meta("User", user.id, user.created_at, user.modified_at)
    return _narrowed(WholeUser, {"id": user.id, **user.resource, "meta": meta}, asked)


def show_group(pushed: ScimGroup, asked: Asked = None) -> Document:
    group, users = pushed.group, f"{base_url()}/Users"
    document = {
        "schemas": [Group.__schema__],
        "id": group.id,
        **({"externalId": pushed.external_id} if pushed.external_id else {}),
        "displayName": group.name,
        # A stand-in shows which parts of a member are asked for, before any member is loaded.
        "members": [{"value": "id", "$ref": users}],
        "meta": _meta("Group", group.id, group.created_at, pushed.modified_at),
    }
    document = _narrowed(Group, document, asked)
    if parts := next(iter(document.pop("members", [])), None):
        prefixes = {part: prefix for part, prefix in (("value", ""), ("$ref", f"{users}/")) if part in parts}
        document["members"] = [{part: start + id_ for part, start in prefixes.items()} for id_ in member_ids(pushed)]
    return document
