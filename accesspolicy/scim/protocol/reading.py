"""Reads the bodies that create, replace and patch users and groups."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from scim2_models import (
    Context,
    InvalidFilterException,
    InvalidPathException,
    InvalidSyntaxException,
    InvalidValueException,
    MutabilityException,
    NoTargetException,
    PatchOp,
    Path,
)
from scim2_models.path import Comparison, FilterNode, LogicalExpr

from accesspolicy.scim.protocol.filters import MAX_FILTER_LENGTH
from accesspolicy.scim.protocol.schema import Group, WholeUser
from accesspolicy.scim.provisioning.groups import GroupChange
from accesspolicy.scim.provisioning.users import Resource

MAX_USER_OPERATIONS = 100
MAX_GROUP_OPERATIONS = 1000

# Providers send these back as they got them. The password is never kept.
_DROPPED = frozenset({"id", "meta", "schemas", "groups", "password"})
_BOOLEAN = TypeAdapter(bool)
_UserPatch, _GroupPath = PatchOp[WholeUser], Path[Group]


class Operation(NamedTuple):
    op: str
    path: str
    value: Any


def _lowered(sent: Any, what: str) -> dict[str, Any]:
    """SCIM's names are the same in any case."""
    if not isinstance(sent, dict):
        raise InvalidSyntaxException(detail=f"{what} must be a JSON object.")
    return {key.lower(): value for key, value in sent.items()}


def _operations(body: Any, most: int) -> Iterator[Operation]:
    """Each has a path: the keys of one that came without become operations of their own."""
    sent = _lowered(body, "The body").get("operations")
    if not isinstance(sent, list) or not sent:
        raise InvalidSyntaxException(detail="A PATCH needs a list of Operations.")
    count = 0
    for each in (_lowered(each, "An operation") for each in sent):
        op, path, value = str(each.get("op")).lower(), each.get("path"), each.get("value")
        if op not in ("add", "replace", "remove"):
            raise InvalidValueException(detail="An op is add, replace or remove.")
        if op != "remove" and "value" not in each:
            raise InvalidValueException(detail=f"The operation {op} needs a value.")
        if not path and op == "remove":
            raise NoTargetException(detail="A remove operation needs a path.")
        if path:
            values = [(path, value)]
        elif isinstance(value, dict):
            values = [(key, item) for key, item in value.items() if key.lower() not in _DROPPED]
        else:
            raise InvalidValueException(detail="An operation with no path needs an object as its value.")
        if (count := count + max(len(values), 1)) > most:
            raise InvalidValueException(detail=f"This PATCH can change at most {most:,} attributes.")
        for key, item in values:
            if not isinstance(key, str) or len(key) > MAX_FILTER_LENGTH or key.count("(") > 20:
                raise InvalidPathException(detail=f"A path is text of at most {MAX_FILTER_LENGTH:,} characters.")
            if path or _is_path(key):
                yield Operation(op, key, item)


def _is_path(key: str) -> bool:
    with suppress(InvalidPathException):
        return bool(Path(key))
    return False


def _stored(user: WholeUser) -> Resource:
    resource = user.model_dump(scim_ctx=Context.RESOURCE_CREATION_REQUEST)
    resource.pop("password", None)
    return resource


def read_user(body: Any) -> Resource:
    _lowered(body, "The body")
    kept = {key: value for key, value in body.items() if key.lower() not in _DROPPED}
    return _stored(
        WholeUser.model_validate(
            {"schemas": [WholeUser.__schema__], **kept}, scim_ctx=Context.RESOURCE_CREATION_REQUEST
        )
    )


def read_user_patch(body: Any) -> Callable[[Resource], Resource]:
    operations = [each for each in _operations(body, MAX_USER_OPERATIONS) if each.path.lower() != "password"]
    if not operations:
        return dict
    if len(operations) == 1 and operations[0].op != "remove" and operations[0].path == "active":
        # By far the most common, and it needs none of the library's copying and checking of the whole user.
        active = _BOOLEAN.validate_python(operations[0].value)
        return lambda resource: resource | {"active": active}
    sent = {"schemas": [PatchOp.__schema__], "Operations": list(map(_for_the_library, operations))}
    patch = _UserPatch.model_validate(sent, scim_ctx=Context.RESOURCE_PATCH_REQUEST)

    def apply(resource: Resource) -> Resource:
        user = WholeUser.model_validate(resource)
        return _stored(user) if patch.patch(user) else dict(resource)

    return apply


def _for_the_library(operation: Operation) -> dict[str, Any]:
    if operation.op == "remove" and not isinstance(operation.value, list | dict):
        # Entra may repeat the single value that it removes.
        return {"op": "remove", "path": operation.path}
    return operation._asdict()


def _text(value: Any, attribute: str) -> str:
    if not isinstance(value, str | None):
        raise InvalidValueException(detail=f"{attribute} must be text.")
    return value or ""


def _ids(members: Any) -> list[str]:
    listed = members if isinstance(members, list) else [] if members is None else [members]
    return [_text(_lowered(each, "A member").get("value"), "A member's value") for each in listed]


def read_group(body: Any) -> GroupChange:
    sent = _lowered(body, "The body")
    change = GroupChange(_text(sent.get("displayname"), "displayName"), _text(sent.get("externalid"), "externalId"))
    change.replace(_ids(sent.get("members")))
    return change


def read_group_patch(body: Any) -> GroupChange:
    """The library would need the whole group in memory."""
    change = GroupChange()
    for op, text, value in _operations(body, MAX_GROUP_OPERATIONS):
        path = _GroupPath(text)
        if (attribute := path.resolve()) is None:
            continue
        if attribute.field_name == "display_name":
            change.name = "" if op == "remove" else _text(value, "displayName")
        elif attribute.field_name == "external_id":
            change.external_id = "" if op == "remove" else _text(value, "externalId")
        elif attribute.field_name != "members" or attribute.sub_field_name or (path.value_filter and op != "remove"):
            raise MutabilityException(detail=f"{text} cannot be changed.")
        elif path.value_filter:
            change.remove(_selected_ids(path.value_filter))
        elif op == "add":
            change.add(_ids(value))
        elif op == "remove" and value is not None:
            change.remove(_ids(value))
        else:
            change.replace(_ids(value))
    return change


def _selected_ids(node: FilterNode) -> list[str]:
    if isinstance(node, LogicalExpr) and node.op == "or":
        return [id_ for term in node.terms for id_ in _selected_ids(term)]
    if isinstance(node, Comparison) and node.op == "eq" and str(node.attr_path).lower() == "value":
        return [node.value] if isinstance(node.value, str) and node.value.isprintable() else []
    raise InvalidFilterException(detail='Select members as members[value eq "id"].')
