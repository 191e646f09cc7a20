"""The system check: whatever a team registers is either scoped to a bench, or stops the server from starting."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.contrib.admin.sites import all_sites
from django.contrib.admin.utils import flatten_fieldsets
from django.core.checks import Error
from django.core.exceptions import FieldDoesNotExist
from django.db import models
from django.urls import URLResolver
from rest_framework.generics import GenericAPIView
from rest_framework.serializers import BaseSerializer

from tenancy.encryption import SealedField
from tenancy.extensions.scope import is_scoped, is_shared, is_teams, resource_of, team_models
from tenancy.models import Membership, TenantModel, User
from tenancy.rest.views import TenantView
from tenancy.rest.viewsets import TenantSerializer, TenantViewSet
from tenancy.sites import bench_site, operator_site
from tenancy.sites.lists import ListAdmin
from tenancy.sites.tenant_admin import TenantAdmin

# With ".created" it must fit an audit event's action.
MAX_LABEL_LENGTH = 56

# Each of these reads or writes rows by a path of its own, past the bench's scope, grants or audit log.
UNSUPPORTED_OPTIONS = (
    *("inlines", "raw_id_fields", "autocomplete_fields", "list_editable", "date_hierarchy", "actions"),
    *("actions_row", "actions_list", "actions_detail", "actions_submit_line"),
    *("custom_urls", "list_sections", "change_form_datasets"),
)
_BLOCKING = (models.PROTECT, models.RESTRICT, models.DO_NOTHING)
_ADMIN_GUARDS = (
    *("get_queryset", "get_object", "get_urls", "get_form", "get_changelist", "get_list_filter", "get_search_results"),
    *("get_inlines", "get_inline_instances", "get_actions", "get_actions_submit_line"),
)
_VIEW_GUARDS = ("admit", "filter_queryset", "get_object", "get_serializer_class", "create", "update", "destroy")


def _overridden(cls: type, base: type, names: Iterable[str]) -> list[str]:
    return [name for name in names if getattr(cls, name) is not getattr(base, name)]


def _is_linkable(model: Any) -> bool:
    return is_scoped(model) or is_shared(model) or model is Membership


def model_problems(model: Any) -> Iterator[str]:
    meta = model._meta
    links = [field for field in [*meta.fields, *meta.many_to_many] if field.is_relation and field.name != "tenant"]
    scoping = {"tenant", *(f.name for f in links if issubclass(f.related_model, TenantModel | Membership))}
    unique = [
        *([f.name] for f in meta.fields if f.unique and f.editable and not isinstance(f, models.AutoField)),
        *meta.unique_together,
        *(
            [*rule.fields, *(name for part in rule.expressions for name in models.Q(part).referenced_base_fields)]
            for rule in meta.constraints
            if isinstance(rule, models.UniqueConstraint)
        ),
    ]
    for names in unique:
        if not scoping & {name.removesuffix("_id") for name in names}:
            yield f"{', '.join(names)} is unique across all benches. Use a UniqueConstraint that includes `tenant`."
    for field in meta.fields:
        if field.unique_for_date or field.unique_for_month or field.unique_for_year:
            yield f"{field.name} is unique for a date across all benches. Use a UniqueConstraint with `tenant`."
        if isinstance(field, models.FileField) and field.editable:
            yield f"{field.name} would store files that belong to no bench. Make it editable=False."
    if meta.get_field("tenant").editable:
        yield "`tenant` must not be editable."
    for field in links:
        if field.editable and not _is_linkable(field.related_model):
            yield (
                f"{field.name} would offer every {field.related_model._meta.label} of the hub. Point it at one of "
                "your TenantModels, at Membership, or at a model with shared_by_all_benches = True."
            )
        on_delete = getattr(field.remote_field, "on_delete", None)
        if field.related_model in (Membership, User) and on_delete in _BLOCKING:
            yield f"{field.name} would stop people from deleting their accounts. Use SET_NULL."
        elif on_delete is models.PROTECT and field.name in scoping:
            yield f"{field.name} would stop its bench from being deleted. Use RESTRICT in place of PROTECT."
    if len(meta.label_lower) > MAX_LABEL_LENGTH:
        yield f"Keep its app label and name to {MAX_LABEL_LENGTH} characters."


def _path_problems(model: Any, paths: Iterable[Any]) -> Iterator[str]:
    """Columns, search fields and serializer sources, which can follow relations."""
    for path in filter(lambda path: isinstance(path, str), paths):
        reached = model
        with suppress(FieldDoesNotExist):
            for name in path.lstrip("^=@-").replace(".", "__").split("__"):
                if reached is None:
                    break
                field = reached._meta.get_field(name)
                if isinstance(field, SealedField):
                    yield f"{path} is a secret, and cannot be shown."
                elif not (is_scoped(reached) or is_shared(reached)):
                    yield f"{path} reads the hub's own rows, past the rules on who may see them."
                elif field.is_relation and not field.concrete and is_shared(reached):
                    yield f"{path} leads through a shared model to other benches' rows."
                reached = field.related_model


def admin_problems(admin: Any) -> Iterator[str]:
    if admin.admin_site is operator_site and isinstance(admin, ListAdmin) and not isinstance(admin, TenantAdmin):
        return
    if admin.admin_site is not bench_site or not isinstance(admin, TenantAdmin) or not is_scoped(admin.model):
        yield "It is not scoped to a bench. Register a TenantModel with a TenantAdmin, and site=bench_site."
        return
    for option in UNSUPPORTED_OPTIONS:
        if getattr(admin, option, None):
            yield f"`{option}` is not scoped to a bench. Remove it."
    for method in _overridden(type(admin), TenantAdmin, _ADMIN_GUARDS):
        yield f"`{method}` keeps benches apart, and cannot be overridden. Override `rows`, or set `form`."
    simple = [f.name for f in admin.opts.fields if f.choices or f.is_relation or isinstance(f, models.BooleanField)]
    for name in admin.list_filter:
        if name not in simple:
            yield f"list_filter takes the names of the model's choice, boolean and foreign-key fields, not {name!r}."
    shown = [*admin.list_display, *admin.readonly_fields, *flatten_fieldsets(admin.fieldsets or ())]
    yield from _path_problems(admin.model, [*shown, *admin.search_fields, *admin.ordering])


def view_problems(view: Any, *, under_tenant: bool) -> Iterator[str]:
    if not (isinstance(view, type) and issubclass(view, TenantViewSet)):
        generic = isinstance(view, type) and issubclass(view, GenericAPIView)
        model = getattr(getattr(view, "queryset", None), "model", None) or getattr(view, "model", None)
        if (model and issubclass(model, TenantModel)) or (generic and not (model and is_shared(model))):
            yield "It serves rows that are not scoped to a bench. Use TenantViewSet."
        elif under_tenant and not (isinstance(view, type) and issubclass(view, TenantView)):
            yield "It is in tenant_routes, but admits outsiders. Use TenantView or TenantViewSet."
        return
    if not under_tenant or view.queryset is None or not is_scoped(view.queryset.model):
        yield "A TenantViewSet belongs in tenant_routes, with a `queryset` of one of your TenantModels."
        return
    for method in _overridden(view, TenantViewSet, _VIEW_GUARDS):
        yield f"`{method}` keeps benches apart, and cannot be overridden. Use `get_queryset` or a `perform_` method."
    for action in view.get_extra_actions():
        yield f"The action `{action.__name__}` would skip grants and the audit log. Write a TenantView."
    serializer = view().get_serializer_class()()
    if not isinstance(serializer, TenantSerializer) or type(serializer).Meta.model is not view.queryset.model:
        yield "Its serializer_class must be a TenantSerializer of the same model."
        return
    for name, field in serializer.fields.items():
        if isinstance(field, BaseSerializer):
            yield f"{name} is a nested serializer, which would skip the grants of its rows. Send ids."
        elif not field.read_only and str(field.source).endswith("_id") and _is_link(view.queryset.model, field.source):
            yield f"{name} would accept another bench's id. Name the relation itself, without `_id`."
    yield from _path_problems(view.queryset.model, [field.source for field in serializer.fields.values()])


def _is_link(model: Any, column: Any) -> bool:
    return any(field.is_relation and field.attname == column for field in model._meta.fields)


def _views(routes: Iterable[Any]) -> Iterator[Any]:
    for route in routes:
        if isinstance(route, URLResolver):
            yield from _views(route.url_patterns)
        else:
            yield getattr(route.callback, "cls", None) or getattr(route.callback, "view_class", route.callback)


def _problems() -> Iterator[tuple[Any, Iterable[str]]]:
    # Loading the URLs discovers the admins.
    import_module(settings.ROOT_URLCONF)
    resources = Counter(["workbench:*", *map(resource_of, team_models())])
    for model in team_models():
        yield model, model_problems(model)
        if resources[resource_of(model)] > 1:
            yield model, [f"Grants on {resource_of(model)} also mean something else. Set its `grant_resource`."]
    routes = Counter(entry.route for entry in [*bench_site.pages, *bench_site.lists])
    for site in all_sites:
        for model, admin in site._registry.items():
            if is_teams(model) or (site is bench_site and not _is_hubs_own(type(admin))):
                yield type(admin), admin_problems(admin)
                if site is bench_site and routes[getattr(admin, "route", None)] > 1:
                    yield type(admin), [f"Another page is at {admin.route}. Set its `route`."]  # type: ignore[attr-defined]
    for app in settings.HUB.extra_apps:
        urls = import_module(f"{app}.urls") if find_spec(f"{app}.urls") else None
        for name in ("tenant_routes", "hub_routes", "urlpatterns"):
            for view in dict.fromkeys(_views(getattr(urls, name, []))):
                yield view, view_problems(view, under_tenant=name == "tenant_routes")


def _is_hubs_own(admin: type) -> bool:
    ours = not any(admin.__module__.startswith(f"{app}.") for app in settings.HUB.extra_apps)
    return ours and issubclass(admin, ListAdmin) and not issubclass(admin, TenantAdmin)


def check_team_apps() -> list[Error]:
    return [
        Error(problem, obj=f"{subject.__module__}.{subject.__name__}", id="tenancy.E001")
        for subject, problems in _problems()
        for problem in problems
    ]
