"""Deletes rows, and all that goes with them, a few at a time. It follows the models' relations, so it forgets none."""

from typing import Any

from django.db import models
from django.db.models import QuerySet

from tenancy.cleanup.queue import STEP_ROWS


def purge_some(rows: QuerySet[Any], above: frozenset[type[models.Model]] = frozenset()) -> bool:
    """Deletes some of the rows or of their dependants, the dependants first. False if it could delete nothing."""
    model = rows.model
    relations = [
        relation
        for relation in model._meta.get_fields(include_hidden=True)
        if relation.auto_created and not relation.concrete and (relation.one_to_many or relation.one_to_one)
    ]
    batch: Any = rows.order_by().values_list("pk", flat=bool(relations))[:STEP_ROWS]
    if relations and not (batch := list(batch)):
        return False
    above |= {model}
    for relation in relations:
        # A relation that leads back is left to Django's own cascade.
        if relation.related_model not in above and _release_some(relation, batch, above):
            return True
    try:
        return bool(model._base_manager.filter(pk__in=batch).delete()[0])
    except models.RestrictedError:
        # What refers to them goes by another relation, and a later step comes back here.
        return False


def _release_some(relation: Any, pks: list[Any], above: frozenset[type[models.Model]]) -> bool:
    manager, name = relation.related_model._base_manager, relation.field.name
    dependants = manager.filter(**{f"{name}__pk__in": pks})
    if relation.on_delete is models.SET_NULL:
        return bool(manager.filter(pk__in=dependants.order_by().values("pk")[:STEP_ROWS]).update(**{name: None}))
    return relation.on_delete is models.CASCADE and dependants.exists() and purge_some(dependants, above)
