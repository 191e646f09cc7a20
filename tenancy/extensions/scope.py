"""Which of a team's rows an actor may see, link to and change."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet

from tenancy.authz.access import Access
from tenancy.errors import Forbidden, found
from tenancy.models import Grant, Membership, Status, TenantModel


def is_teams(model: type[Model]) -> bool:
    return model._meta.app_config.name in settings.HUB.extra_apps


def is_scoped(model: type[Model]) -> bool:
    return issubclass(model, TenantModel) and is_teams(model)


def is_shared(model: type[Model]) -> bool:
    """A team's table that belongs to no bench, such as a list of currencies."""
    return not issubclass(model, TenantModel) and getattr(model, "shared_by_all_benches", False)


def team_models() -> list[type[Any]]:
    return [model for model in apps.get_models() if is_scoped(model) and not model._meta.proxy]


def resource_of(model: type[Model], pk: Any = "*") -> str:
    """What grants call a row, such as `invoice:42`."""
    concrete: Any = model._meta.concrete_model
    return f"{getattr(concrete, 'grant_resource', concrete._meta.model_name)}:{pk}"


def parsed_keys(model: type[Model], texts: Iterable[str]) -> Iterator[Any]:
    """Those of the texts that could be a primary key."""
    for text in texts:
        with suppress(ValidationError):
            key = model._meta.pk.to_python(text)
            model._meta.pk.run_validators(key)
            yield key


def _singled_out(access: Access, rows: QuerySet[Any]) -> Iterable[Any]:
    """The keys of the rows that the actor's grants might treat unlike the rest."""
    if access.is_owner or not access.grants:
        return []
    prefix = resource_of(rows.model, "")
    grants = Grant.objects.filter(Q(role=access.role) | Q(principal_id=access.principal_id), tenant_id=access.tenant_id)
    named = []
    for pattern in grants.values_list("resource", flat=True).distinct():
        start, star, rest = pattern.partition("*")
        if not star and start.startswith(prefix):
            named.append(start.removeprefix(prefix))
        elif star and (rest if prefix.startswith(start) else start.startswith(prefix)):
            # Such as `invoice:4*`. Only the evaluator can tell which rows it means.
            return rows.values_list("pk", flat=True)
    return parsed_keys(rows.model, named)


def readable(access: Access, rows: QuerySet[Any]) -> QuerySet[Any]:
    """Those of the rows that are this bench's, and that the actor may read."""
    model, rows = rows.model, rows.filter(tenant_id=access.tenant_id)
    usually = access.may("read", resource_of(model))
    unusual = [pk for pk in _singled_out(access, rows) if access.may("read", resource_of(model, pk)) != usually]
    return rows.exclude(pk__in=unusual) if usually else rows.filter(pk__in=unusual)


def may_list(access: Access, model: type[Model]) -> bool:
    return access.may("read", resource_of(model)) or readable(access, model._default_manager.all()).exists()


def readable_row(access: Access, rows: QuerySet[Any], key: str) -> Any:
    row = found(rows.filter(tenant_id=access.tenant_id, pk__in=list(parsed_keys(rows.model, [key]))).first())
    return found(row if access.may("read", resource_of(rows.model, row.pk)) else None)


def linkable(access: Access, rows: QuerySet[Any], row: Model | None = None, field: str = "") -> QuerySet[Any]:
    """What a relation may point to. What `row` points to already stays on offer, so that saving cannot drop it."""
    if is_shared(rows.model):
        return rows
    if is_scoped(rows.model):
        offered = readable(access, rows)
    elif rows.model is Membership:
        rows = rows.select_related("user")
        offered = rows.filter(status=Status.ACTIVE) if access.can_see("members") else rows.none()
    else:
        return rows.none()
    if row is not None and not row._state.adding and field in {f.name for f in row._meta.get_fields() if f.is_relation}:
        linked = type(row)._base_manager.filter(pk=row.pk).values(f"{field}__pk")
        offered = rows.filter(Q(pk__in=offered.values("pk")) | Q(pk__in=linked))
    return offered.filter(tenant_id=access.tenant_id)


def may(access: Access, action: str, model: type[Model], pk: Any = "*") -> bool:
    return not access.expired and access.may(action, resource_of(model, pk))


def require(access: Access, action: str, model: type[Model], pk: Any = "*") -> None:
    """For a change: `create`, `write`, or `manage` to delete."""
    if not access.may(action, resource_of(model, pk)):
        raise Forbidden("forbidden", f"You may not {action} {model._meta.verbose_name_plural} here. Ask an owner.")
    access.require_unexpired()
