"""A page in each bench's admin for a team's own model."""

import copy
import re
from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from django.contrib import messages
from django.contrib.admin.utils import flatten_fieldsets, label_for_field, quote, unquote
from django.db import models
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.text import capfirst, get_text_list, slugify

from tenancy.authz.access import Access
from tenancy.errors import Conflict, Forbidden, Invalid, Refusal
from tenancy.extensions import links, scope, writes
from tenancy.models import Membership
from tenancy.sites.lists import Button, Choice, ListAdmin
from tenancy.sites.refusals import add_refusal, showing_every_error, validate
from tenancy.sites.site import Menu, SiteRequest
from tenancy.sites.stale import remember_stored_values
from tenancy.sites.tags import label_of, shown_value

# The browser's own pickers. The first match counts, and a date-time field is also a date field.
_WIDGETS: list[tuple[type, forms.Widget]] = [
    (models.DateTimeField, forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S")),
    (models.DateField, forms.DateInput({"type": "date"}, "%Y-%m-%d")),
    (models.TimeField, forms.TimeInput({"type": "time", "step": 1}, "%H:%M:%S")),
    (models.ManyToManyField, forms.CheckboxSelectMultiple()),
    (models.TextField, forms.Textarea({"rows": 4})),
]


def _masking(access: Access, label: Callable[[Any], str]) -> Callable[[Any], str]:
    def named(row: Any) -> str:
        return label_of(row, access) if isinstance(row, Membership) and not row.name else label(row)

    return named if links.reads_everything(access) else lambda row: named(links.as_shown(access, [row])[0])


class ScopedForm(forms.ModelForm):  # type: ignore[type-arg]
    """Goes in front of the team's form, so that it has the last word on what each select offers and accepts."""

    access: ClassVar[Access]
    refusal: ClassVar[Refusal | None]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.tenant_id = self.access.tenant_id
        for name, field in self.fields.items():
            if isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
                field.queryset = scope.linkable(self.access, field.queryset, self.instance, name)
                field.label_from_instance = _masking(self.access, field.label_from_instance)  # type: ignore[method-assign, assignment]
                if field.empty_label is not None:
                    field.empty_label = "Choose…" if field.required else "None"

    def is_valid(self) -> bool:
        validate(self, merge=not self.instance._state.adding)
        if self.refusal:
            add_refusal(self, self.refusal)
        return super().is_valid()

    def validate_unique(self) -> None:
        if self.errors:
            return
        try:
            writes.validate_row(self.instance)
        except Refusal as refusal:
            add_refusal(self, refusal)


class TenantAdmin(ListAdmin):
    """Django's list, add, change and delete views, for one bench's rows, under its grants, audit log and expiry."""

    icon: ClassVar[str] = "table"

    def __init__(self, model: type[models.Model], admin_site: Any) -> None:
        super().__init__(model, admin_site)
        plural = str(self.opts.verbose_name_plural)
        searched = get_text_list([re.sub("_+", " ", name.lstrip("^=@")) for name in self.search_fields])
        defaults = {
            "route": f"{slugify(plural)}/",
            "title": capfirst(plural),
            "menu": Menu(capfirst(plural), self.icon, 50),
            "empty": f"No {plural} yet.",
            "search_hint": searched and f"Search by {searched}",
        }
        for name, value in defaults.items():
            setattr(self, name, getattr(self, name, None) or value)

    def url(self, view: str, row: Any = None) -> str:
        name = f"{self.opts.app_label}_{self.opts.model_name}_{view}"
        return str(self.admin_site.url(name, *([] if row is None else [quote(row.pk)])))

    def get_urls(self) -> list[URLPattern]:
        views = {"add": "add/", "change": "<object_id>/change/", "delete": "<object_id>/delete/"}
        prefix, guarded = f"{self.opts.app_label}_{self.opts.model_name}", self.admin_site.admin_view
        return super().get_urls() + [
            path(route, guarded(getattr(self, f"{view}_view")), name=f"{prefix}_{view}")
            for view, route in views.items()
        ]

    def rows(self, request: SiteRequest) -> models.QuerySet[Any]:
        """Override to narrow or annotate. Whatever this returns is still cut down to the bench's readable rows."""
        rows: models.QuerySet[Any] = self.model._default_manager.all()
        return rows

    def get_queryset(self, request: SiteRequest) -> models.QuerySet[Any]:
        rows = scope.readable(request.access, self.rows(request))
        for choice in self.get_choices(request) if request.GET else ():
            if (chosen := request.GET.get(choice.parameter)) in dict(choice.options):
                rows = rows.filter(**{choice.parameter: chosen})
        return rows

    def get_changelist_instance(self, request: SiteRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        changelist.result_list = links.as_shown(request.access, list(changelist.result_list))
        return changelist

    def get_search_results(self, request: SiteRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        """A row whose links are hidden is searched by its own fields only, or a search would spell them out."""
        matches, repeats = super().get_search_results(request, queryset, search_term)
        if not search_term or links.reads_everything(request.access):
            return matches, repeats
        paths = [name.lstrip("^=@") for name in self.search_fields]
        hiding = links.with_hidden_links(request.access, self.model._base_manager.all(), paths).values("pk")
        own = copy.copy(self)
        own.search_fields = [name for name in self.search_fields if "__" not in name]
        by_own = ListAdmin.get_search_results(own, request, queryset, search_term)[0] if own.search_fields else None
        matches = matches.exclude(pk__in=hiding)
        return (matches if by_own is None else matches | by_own), repeats

    def get_object(self, request: SiteRequest, object_id: str, from_field: str | None = None) -> Any:
        return scope.readable_row(request.access, self.rows(request), object_id)

    def has_view_permission(self, request: SiteRequest, obj: Any = None) -> bool:
        return obj is not None or scope.may_list(request.access, self.model)

    def has_add_permission(self, request: SiteRequest) -> bool:
        return scope.may(request.access, "create", self.model)

    def has_change_permission(self, request: SiteRequest, obj: Any = None) -> bool:
        return obj is not None and scope.may(request.access, "write", self.model, obj.pk)

    def has_delete_permission(self, request: SiteRequest, obj: Any = None) -> bool:
        return obj is not None and scope.may(request.access, "manage", self.model, obj.pk)

    def buttons(self, request: SiteRequest) -> list[Button]:
        new = Button(f"New {self.opts.verbose_name}", self.url("add"), primary=True)
        return [new] if self.has_add_permission(request) else []

    def get_list_display(self, request: SiteRequest) -> list[Any]:
        first, *rest = self.list_display

        def link(row: Any) -> str:
            text = shown_value(first, row, self, request.access) or "Untitled"
            return format_html('<a class="wb-cell" href="{}"><strong>{}</strong></a>', self.url("change", row), text)

        link.short_description = label_for_field(first, self.model, self)  # type: ignore[attr-defined]
        return [link, *rest]

    def get_list_select_related(self, request: SiteRequest) -> Any:
        shown = [field.name for field in self.opts.fields if field.is_relation and field.name in self.list_display]
        return self.list_select_related or shown

    def get_list_filter(self, request: SiteRequest) -> list[Any]:
        """Django's filters would list every bench's values. `get_choices` stands in for them."""
        return []

    def get_choices(self, request: SiteRequest) -> list[Choice]:
        def options(field: Any) -> list[tuple[str, Any]]:
            if field.is_relation:
                offered = scope.linkable(request.access, field.related_model._default_manager.all())
                shown = links.as_shown(request.access, list(offered))
                return [(str(row.pk), label_of(row, request.access)) for row in shown]
            return [(str(value), label) for value, label in field.flatchoices or [(True, "Yes"), (False, "No")]]

        fields = map(self.opts.get_field, self.list_filter)
        return [
            Choice(f.name, capfirst(f.verbose_name), options(f), f"{capfirst(f.verbose_name)}: any") for f in fields
        ]

    def formfield_for_dbfield(self, db_field: Any, request: SiteRequest, **kwargs: Any) -> Any:
        """Plain widgets, as on the hub's own forms. The admin's would bring pop-ups that list other rows."""
        widget = next((widget for kind, widget in _WIDGETS if isinstance(db_field, kind)), None)
        return db_field.formfield(**{"widget": None if db_field.choices else widget, **kwargs})

    def get_form(self, request: SiteRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        own = {"access": request.access, "refusal": getattr(request, "refusal", None), "Meta": form.Meta}
        scoped = type(form.__name__, (ScopedForm, form), own)
        scoped.base_fields = form.base_fields  # type: ignore[attr-defined]
        return scoped

    def changeform_view(self, request: SiteRequest, object_id: str | None = None, *args: Any, **kwargs: Any) -> Any:
        if request.method != "POST":
            return super().changeform_view(request, object_id, *args, **kwargs)
        try:
            return self._save_or_redraw(request, object_id, *args, **kwargs)
        except (Conflict, Invalid) as refusal:
            request.refusal = refusal
            return self._save_or_redraw(request, object_id, *args, **kwargs)
        except Forbidden:
            # So that the page of the refusal can list what was typed.
            vars(request)["form_class"] = self.get_form(request)
            raise

    def _save_or_redraw(self, request: SiteRequest, object_id: str | None, *args: Any, **kwargs: Any) -> Any:
        with writes.writing(request.access) as request.access:
            key = None if object_id is None else self.get_object(request, unquote(object_id)).pk
            scope.require(request.access, "create" if key is None else "write", self.model, "*" if key is None else key)
            return super().changeform_view(request, object_id, *args, **kwargs)

    def save_form(self, request: Any, form: Any, change: bool) -> Any:
        request.row_before = writes.stored_data(form.instance) if change else None
        return super().save_form(request, form, change)

    def log_change(self, request: Any, obj: Any, message: Any) -> None:
        """To the bench's audit log. Django's own history belongs to no bench."""
        writes.record_saved(request.access, obj, request.row_before)

    log_addition = log_change

    def _done(self, request: SiteRequest, message: str) -> HttpResponse:
        messages.success(request, message)
        return redirect(self.url("changelist"))

    def response_add(self, request: SiteRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        return self._done(request, f"Added {links.name_of(request.access, obj)}.")

    def response_change(self, request: SiteRequest, obj: Any) -> HttpResponse:
        return self._done(request, f"Saved {links.name_of(request.access, obj)}.")

    def render_change_form(self, request: SiteRequest, context: Any, obj: Any = None, **kwargs: Any) -> HttpResponse:
        form, fieldsets = context["adminform"].form, self.get_fieldsets(request, obj)
        read_only = obj is not None and not self.has_change_permission(request, obj)
        if obj is not None and not read_only:
            remember_stored_values(form)
        obj = obj and links.as_shown(request.access, [obj])[0]
        editable = set() if read_only else {field.name for field in form.visible_fields()}

        def section(heading: str | None, names: list[Any]) -> dict[str, Any]:
            hidden = {field.name for field in form.hidden_fields()}
            fixed = [name for name in names if name not in editable | hidden] if obj else []
            facts = [
                (label_for_field(name, self.model, self, form=form), shown_value(name, obj, self, request.access))
                for name in fixed
            ]
            return {"heading": heading, "visible_fields": [form[n] for n in names if n in editable], "facts": facts}

        page = {
            "title": str(obj) if obj else f"New {self.opts.verbose_name}",
            "form": form,
            "sections": [section(fieldset[0], flatten_fieldsets([fieldset])) for fieldset in fieldsets],
            "view": {"submit": "Save" if obj else "Add", "read_only": read_only},
            "delete_url": self.has_delete_permission(request, obj) and self.url("delete", obj),
        }
        response = TemplateResponse(request, "site/row.html", {**self.admin_site.each_context(request), **page})
        return showing_every_error(request, form, response) if form.errors else response

    def delete_model(self, request: SiteRequest, obj: Any) -> None:
        writes.delete_row(request.access, obj)

    def delete_view(self, request: SiteRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        """Counts what goes with the row. Django's page would name each one, whoever may read it."""
        if request.method == "POST":
            with writes.writing(request.access) as request.access:
                row = self._deletable(request, object_id)
                message = f"Deleted {links.name_of(request.access, row)}."
                self.delete_model(request, row)
            return self._done(request, message)
        row = self._deletable(request, object_id)
        view = {"submit": f"Delete {self.opts.verbose_name}", "dangerous": True}
        page = {
            "title": f"Delete {links.name_of(request.access, row)}?",
            "intro": _consequences(request.access, row),
            "view": view,
        }
        return TemplateResponse(request, "site/form.html", {**self.admin_site.each_context(request), **page})

    def _deletable(self, request: SiteRequest, object_id: str) -> Any:
        row = self.get_object(request, unquote(object_id))
        scope.require(request.access, "manage", self.model, row.pk)
        if not self.has_delete_permission(request, row):
            raise Forbidden("forbidden", f"This {self.opts.verbose_name} cannot be deleted.")
        return row


def _consequences(access: Access, row: Any) -> str:
    counts = {model._meta: len(set(rows) - {row}) for model, rows in writes.doomed_rows(access, row).items()}
    others = [f"{n:,} {meta.verbose_name if n == 1 else meta.verbose_name_plural}" for meta, n in counts.items() if n]
    return (
        f"This also deletes {get_text_list(others, 'and')}, and cannot be undone."
        if others
        else "This cannot be undone."
    )
