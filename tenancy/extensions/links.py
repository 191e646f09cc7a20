"""Hides what a team's row links to from those who may not read it.

The links are replaced on a copy of the row, so that its own `__str__`, columns and serializer fields reveal nothing.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from django.db.models import CharField, Model, Prefetch, QuerySet, TextField, prefetch_related_objects

from tenancy import directory
from tenancy.authz.access import Access
from tenancy.authz.evaluator import Filter
from tenancy.extensions.scope import is_scoped, readable, resource_of, team_models
from tenancy.models import Membership

Row = TypeVar("Row", bound=Model)

HIDDEN = "Hidden"
# How many links in a row are followed. What lies further is hidden.
_DEPTH = 4


def _guarded(model: Any) -> bool:
    return model is Membership or (model is not None and is_scoped(model))


def reads_everything(access: Access) -> bool:
    all_members = access.can_see("members") and (access.is_owner_or_admin or not access.is_root)
    filters = (access.permissions.filter("read", resource_of(model, "")) for model in team_models())
    return all_members and all(verdict == Filter(True, []) for verdict in filters)


def visible(access: Access, model: type[Model]) -> QuerySet[Any]:
    """The rows of a team's model, or the members, whose names the actor may see."""
    if model is not Membership:
        return readable(access, model._base_manager.all())
    return directory.members(access) if access.can_see("members") else Membership.objects.filter(id=access.principal_id)


def _links(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.fields if _guarded(field.related_model)] if is_scoped(model) else []


def _stand_in(model: type[Row], key: Any, depth: int) -> Row:
    texts = [field.name for field in model._meta.fields if isinstance(field, CharField | TextField)]
    row = model(**dict.fromkeys(texts, HIDDEN))
    row.pk = key
    for link in _links(model) if depth > -_DEPTH else ():
        link.set_cached_value(row, _stand_in(link.related_model, None, min(depth, 0) - 1))
    return row


def as_shown(access: Access, rows: Sequence[Row], *, lists: Iterable[str] = ()) -> list[Row]:
    """Rows of one model, for display only. `lists` names relations from other rows that will be shown too."""
    if not rows or not _guarded(type(rows[0])) or reads_everything(access):
        return list(rows)
    return _masked(access, rows, _DEPTH, lists)


def _masked(access: Access, rows: Sequence[Row], depth: int, lists: Iterable[str] = ()) -> list[Row]:
    model = type(rows[0])
    keys = visible(access, model).filter(pk__in=[row.pk for row in rows]).values_list("pk", flat=True)
    allowed = set(keys) if depth else set()
    shown = [copy.copy(row) if row.pk in allowed else _stand_in(model, row.pk, depth) for row in rows]
    copies = [row for row in shown if row.pk in allowed]
    for link in _links(model):
        prefetch_related_objects(copies, link.name)
        linked = list({getattr(row, link.name) for row in copies} - {None})
        masks = dict(zip(linked, _masked(access, linked, depth - 1), strict=True)) if linked else {}
        for row in copies:
            link.set_cached_value(row, masks.get(getattr(row, link.name)))
    for row in copies:
        vars(row).pop("_prefetched_objects_cache", None)
    for name in {*(field.name for field in model._meta.many_to_many), *lists}:
        relation = getattr(model, name)
        other = relation.field.model if getattr(relation, "reverse", True) else relation.field.related_model
        if _guarded(other):
            prefetch_related_objects(copies, Prefetch(name, visible(access, other)))
    return shown


def name_of(access: Access, row: Model) -> str:
    return str(as_shown(access, [row])[0])


def with_hidden_links(access: Access, rows: QuerySet[Any], paths: Iterable[str]) -> QuerySet[Any]:
    """Those of the rows from which one of the paths, such as `customer__name`, leads to something hidden."""
    hiding = rows.none()
    for path in () if reads_everything(access) else paths:
        model: Any = rows.model
        steps = []
        for name in path.split("__"):
            model = next((field.related_model for field in model._meta.get_fields() if field.name == name), None)
            if not _guarded(model):
                break
            steps.append(name)
            hidden = model._base_manager.filter(tenant_id=access.tenant_id).exclude(pk__in=visible(access, model))
            hiding |= rows.filter(**{f"{'__'.join(steps)}__in": hidden})
    return hiding
