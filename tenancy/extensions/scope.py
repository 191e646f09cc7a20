"""Which of a team's rows an actor may see, link to and change."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet

from tenancy import directory
from tenancy.authz.access import Access
from tenancy.authz.evaluator import within_budget
from tenancy.errors import Forbidden, found
from tenancy.models import Membership, Status, TenantModel

LIST_CPU_SECONDS = 2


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


def readable(access: Access, rows: QuerySet[Any]) -> QuerySet[Any]:
    """Those of the rows that are this bench's, and that the actor may read."""
    model, rows = rows.model, rows.filter(tenant_id=access.tenant_id)
    prefix = resource_of(model, "")
    verdict = access.permissions.filter("read", prefix)
    if verdict is None:
        keys = within_budget(rows.values_list("pk", flat=True).iterator(), LIST_CPU_SECONDS, "Simplify their patterns.")
        return rows.filter(pk__in=[key for key in keys if access.may("read", f"{prefix}{key}")])
    named = {name.removeprefix(prefix) for name in verdict.exceptions}
    # `invoice:042` parses as row 42, but does not name it.
    exceptions = [key for key in parsed_keys(model, named) if str(key) in named]
    return rows.exclude(pk__in=exceptions) if verdict.allowed else rows.filter(pk__in=exceptions)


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
        offered = (
            rows.filter(pk__in=directory.members(access, status=Status.ACTIVE))
            if access.can_see("members")
            else rows.none()
        )
    else:
        return rows.none()
    if row is not None and not row._state.adding and field in {f.name for f in row._meta.get_fields() if f.is_relation}:
        linked = type(row)._base_manager.filter(pk=row.pk).values(f"{field}__pk")
        offered = rows.filter(Q(pk__in=offered.values("pk")) | Q(pk__in=linked))
    return offered.filter(tenant_id=access.tenant_id)


def may(access: Access, action: str, model: type[Model], pk: Any = "*") -> bool:
    return access.decide(action, resource_of(model, pk)).allowed


def require(access: Access, action: str, model: type[Model], pk: Any = "*") -> None:
    """For a change: `create`, `write`, or `manage` to delete."""
    if not access.may(action, resource_of(model, pk)):
        raise Forbidden("forbidden", f"You may not {action} {model._meta.verbose_name_plural} here. Ask an owner.")
    access.require_unexpired()
