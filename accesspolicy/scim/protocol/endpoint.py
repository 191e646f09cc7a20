"""Answers one request of a provider whose token has been recognised."""

from http import HTTPStatus
from typing import Any

from django.db import transaction
from pydantic import ValidationError
from scim2_models import InvalidFilterException, ListResponse, NotImplementedException, ResourceType, SCIMException
from scim2_server.handler import ScimHandler
from scim2_server.memory import InMemoryStorage
from scim2_server.requests import ScimRequest
from scim2_server.responses import ScimResponse
from scim2_server.routing import Operation, Target
from scim2_server.service import scim_exception_of

from accesspolicy.scim.calls import note_call
from accesspolicy.scim.errors import error_document
from accesspolicy.scim.protocol import reading
from accesspolicy.scim.protocol.filters import GROUP_TABLE, MAX_FILTER_LENGTH, MAX_TERMS, USER_TABLE, condition
from accesspolicy.scim.protocol.schema import SERVICE, USERS
from accesspolicy.scim.protocol.showing import Asked, Document, show_group, show_user
from accesspolicy.scim.provisioning import groups, users
from tenancy.authz.access import Access
from tenancy.errors import Refusal, TooLarge, found
from tenancy.text.json import loads

# For any body but a group's, which lists members.
MAX_BODY_BYTES = 32 * 1024
# A page of groups ends early once it has listed this many.
MAX_MEMBERS_ON_PAGE = 50_000
MAX_START_INDEX = 10**9

_WRITES = (Operation.create, Operation.replace, Operation.patch, Operation.delete)
_SCIM_TYPES = {"name_taken": "uniqueness", "invalid_json": "invalidSyntax", "too_deep": "invalidSyntax"}
# Serves discovery, which reads no storage.
_DISCOVERY = ScimHandler(SERVICE, InMemoryStorage())


def answer(access: Access, request: ScimRequest) -> ScimResponse:
    call = access.tenant_id, request.method, request.path
    try:
        with SERVICE.provider:
            target = SERVICE.match(request)
            if target.me:
                raise NotImplementedException(detail="A SCIM token is not a user, so it has no /Me.")
            if target.operation in _WRITES:
                return _write(access, request, target)
            response = _read(access, request, target)
    except ValidationError as failure:
        response = SERVICE.error_response(scim_exception_of(failure))
    except SCIMException as failure:
        response = SERVICE.error_response(failure)
    except Refusal as refusal:
        scim_type = _SCIM_TYPES.get(refusal.code, "invalidValue" if refusal.status == 400 else None)
        response = ScimResponse(HTTPStatus(refusal.status), error_document(refusal.status, refusal.detail, scim_type))
    error = (response.body or {}).get("detail", "") if response.status >= 400 else ""
    with transaction.atomic():
        note_call(*call, response.status, error)
    return response


def _body(request: ScimRequest, *, large: bool = False) -> Any:
    SERVICE.ensure_json(request.header("Content-Type"))
    if not large and len(request.body) > MAX_BODY_BYTES:
        raise TooLarge("too_large", f"This body is at most {MAX_BODY_BYTES // 1024} KiB.")
    return loads(request.body)


def _asked(kind: ResourceType, request: ScimRequest) -> Asked:
    narrows = "attributes" in request.query or "excludedAttributes" in request.query
    _require_short(request.query)
    return SERVICE.read_response_parameters(kind, request.query) if narrows else None


def _require_short(parameters: Any) -> None:
    """Before anything parses them."""
    for name, value in parameters.items() if isinstance(parameters, dict) else ():
        text = str(value)
        if len(text) > MAX_FILTER_LENGTH or text.count("(") > 4 * MAX_TERMS:
            raise InvalidFilterException(detail=f"The parameter {name[:20]!r} is too long or nests too deeply.")


def _write(access: Access, request: ScimRequest, target: Target) -> ScimResponse:
    kind, id_ = SERVICE.resource_type_at(target.endpoint or ""), target.resource_id or ""
    asked, operation = _asked(kind, request), target.operation
    body = None if operation is Operation.delete else _body(request, large=kind is not USERS)
    # Listing a large group's members after each patch would cost far more than the patch.
    shown = operation is not Operation.delete and (kind is USERS or operation is not Operation.patch or bool(asked))
    status = HTTPStatus.CREATED if operation is Operation.create else HTTPStatus.OK if shown else HTTPStatus.NO_CONTENT
    with transaction.atomic():
        # Before the bench is locked. A refusal rolls it back.
        note_call(access.tenant_id, request.method, request.path, int(status))
        changed = (_write_user if kind is USERS else _write_group)(access, operation, id_, body)
    if not shown:
        return ScimResponse(status)
    location = SERVICE.resource_location(request.base_url, kind, changed.pk)
    return ScimResponse(status, _show(kind, changed, asked), {"Location": location})


def _write_user(access: Access, operation: Operation, user_id: str, body: Any) -> Any:
    if operation is Operation.delete:
        return users.delete_user(access, user_id)
    if operation is Operation.patch:
        return users.update_user(access, user_id, reading.read_user_patch(body))
    resource = reading.read_user(body)
    if operation is Operation.create:
        return users.create_user(access, resource)
    return users.update_user(
        access, user_id, lambda old: {"active": False, **resource} if old.get("active") is False else resource
    )


def _write_group(access: Access, operation: Operation, group_id: str, body: Any) -> Any:
    if operation is Operation.delete:
        return groups.delete_group(access, group_id)
    if operation is Operation.create:
        return groups.create_group(access, reading.read_group(body))
    read = reading.read_group_patch if operation is Operation.patch else reading.read_group
    return groups.update_group(access, group_id, read(body))


def _show(kind: ResourceType, row: Any, asked: Asked) -> Document:
    return show_user(row, asked) if kind is USERS else show_group(row, asked)


def _rows(access: Access, kind: ResourceType) -> Any:
    if kind is USERS:
        return users.users_in(access.tenant_id).order_by("created_at", "id")
    return groups.groups_pushed_to(access.tenant_id).order_by("group__created_at", "group_id")


def _read(access: Access, request: ScimRequest, target: Target) -> ScimResponse:
    if target.operation is Operation.query:
        kind = SERVICE.resource_type_at(target.endpoint or "")
        row = found(_rows(access, kind).filter(pk=target.resource_id).first())
        return ScimResponse(HTTPStatus.OK, _show(kind, row, _asked(kind, request)))
    if target.operation in (Operation.search, Operation.search_with_body):
        return ScimResponse(HTTPStatus.OK, _search(access, request, target))
    return _DISCOVERY.handle(request)


def _search(access: Access, request: ScimRequest, target: Target) -> Document:
    """At the root, the groups follow the users."""
    kinds, by_query = SERVICE.searched_types(target.endpoint), target.operation is Operation.search
    parameters = request.query if by_query else _body(request)
    _require_short(parameters)
    search, _ = (SERVICE.read_search_query if by_query else SERVICE.read_search)(kinds, parameters)
    start, total, members = min(search.start_index or 1, MAX_START_INDEX), 0, 0
    page: list[Document] = []
    for kind in kinds:
        matching = condition(USER_TABLE if kind is USERS else GROUP_TABLE, access.tenant_id, search.filter)
        rows, skip, room = (
            _rows(access, kind).filter(matching),
            max(start - 1 - total, 0),
            (search.count or 0) - len(page),
        )
        part = list(rows[skip : skip + room])
        total += skip + len(part) if len(part) < room and (part or not skip) else rows.count()
        for row in part:
            if members < MAX_MEMBERS_ON_PAGE:
                page.append(_show(kind, row, search))
                members += len(page[-1].get("members", ()))
    listing = {"totalResults": total, "startIndex": start, "itemsPerPage": len(page), "Resources": page}
    return {"schemas": [ListResponse.__schema__], **listing}
