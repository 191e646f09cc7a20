"""Model admins that can show only what an access function hands them."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.urls import URLPattern, path
from django.utils.functional import cached_property
from django.utils.html import format_html
from django.utils.safestring import SafeString
from unfold.admin import ModelAdmin

from tenancy.db.sizes import fitting
from tenancy.sites.sections import feature_missing_at
from tenancy.sites.site import Menu, SiteRequest

MAX_PAGE = 1_000_000


class Button(NamedTuple):
    label: str
    url: str
    primary: bool = False


class Choice(NamedTuple):
    """A drop-down above a list. `rows` reads its value from the query string."""

    parameter: str
    label: str
    options: Sequence[tuple[str, Any]]
    blank: str


class UncountedPaginator(Paginator[Any]):
    """Counts only to just past the page in view, so that a million rows cost no more than a hundred."""

    horizon = 0

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.values("pk")[: self.horizon].count())


class ListAdmin(ModelAdmin):
    """A list with no forms of its own: changes go through a `FormPage`, and so through an action.

    Django's change, delete and history views, its bulk actions and its `?field__lookup=` filters are all left out.
    """

    route: ClassVar[str]
    menu: ClassVar[Menu]
    title: ClassVar[str]
    intro: ClassVar[str] = ""
    empty: ClassVar[str] = ""
    # The resource that the viewer must be allowed to read.
    resource: ClassVar[str | None] = None
    # Setting it adds a search box, whose text `rows` reads as `q`.
    search_hint: ClassVar[str] = ""
    choices: ClassVar[Sequence[Choice]] = ()

    actions = None
    change_list_template = "site/list.html"
    list_display_links = None
    list_max_show_all = 0
    list_per_page = 50
    ordering: Sequence[str] = ("-created_at", "-pk")
    show_full_result_count = False
    sortable_by = ()

    def rows(self, request: SiteRequest) -> QuerySet[Any]:
        raise NotImplementedError

    def buttons(self, request: SiteRequest) -> list[Button]:
        return []

    def get_choices(self, request: SiteRequest) -> Sequence[Choice]:
        return self.choices

    @property
    def url_name(self) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_changelist"

    def get_urls(self) -> list[URLPattern]:
        return [path("", self.admin_site.admin_view(self.changelist_view), name=self.url_name)]

    def get_queryset(self, request: SiteRequest) -> QuerySet[Any]:
        return self.rows(request)

    def has_view_permission(self, request: SiteRequest, obj: Any = None) -> bool:
        return self.resource is None or request.access.can_see(self.resource)

    def has_add_permission(self, request: SiteRequest) -> bool:
        return False

    def has_change_permission(self, request: SiteRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: SiteRequest, obj: Any = None) -> bool:
        return False

    def get_changelist(self, request: SiteRequest, **kwargs: Any) -> type[ChangeList]:
        return PlainChangeList

    def get_paginator(self, request: SiteRequest, queryset: QuerySet[Any], per_page: int, *args: Any) -> Paginator[Any]:
        paginator = UncountedPaginator(queryset, per_page)
        number = request.GET.get("p", "")
        paginator.horizon = per_page * (min(int(number[:9]), MAX_PAGE) if number.isdecimal() else 1) + 1
        return paginator

    def changelist_view(self, request: SiteRequest, extra_context: dict[str, Any] | None = None) -> Any:
        choices = [(choice, request.GET.get(choice.parameter, "")) for choice in self.get_choices(request)]
        buttons, access = self.buttons(request), getattr(request, "access", None)
        if access and feature_missing_at(access, request.path_info[1:]):
            # A list's primary button makes something new, which the plan would refuse.
            buttons = [button for button in buttons if not button.primary]
        context = {
            "title": self.title,
            "intro": self.intro,
            "buttons": buttons,
            "choices": choices,
            "narrowed": bool(request.GET.get("q")) or any(value for _, value in choices),
        }
        return super().changelist_view(request, {**context, **(extra_context or {})})


class PlainChangeList(ChangeList):
    """Takes no look-ups from the query string, with which any column could be read a letter at a time."""

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        return {}

    def get_ordering(self, request: Any, queryset: QuerySet[Any]) -> Any:
        return self.model_admin.ordering

    def get_results(self, request: Any) -> None:
        """A page of large rows comes in parts: `skip` counts those of its rows that earlier parts showed."""
        super().get_results(request)
        asked = request.GET.get("skip", "")
        self.skipped = min(int(asked[:9]), self.list_per_page - 1) if asked.isdecimal() else 0
        rest, left = self.result_list[self.skipped :], self.list_per_page - self.skipped
        shown = fitting(rest, left)
        self.result_list = rest[:shown]
        self.next_skip = self.skipped + shown if shown < left else None


def row_link(label: str, url: str) -> SafeString:
    return format_html('<a class="wb-row-link" href="{}">{}</a>', url, label)


def two_lines(first: str, second: str, lead: str = "") -> SafeString:
    return format_html(
        '<span class="wb-cell">{}<span><strong>{}</strong><small>{}</small></span></span>', lead, first, second
    )
