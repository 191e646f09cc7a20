"""Three Django admin sites with one look: a bench's, the operator's, and a person's own account."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, URLResolver, include, path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect
from unfold.sites import UnfoldAdminSite

from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.credentials import session_credential
from tenancy.authz.gate import identify
from tenancy.authz.requirements import SignInRequired
from tenancy.errors import NotFound, Refusal, Unauthenticated
from tenancy.models import Viewing
from tenancy.sites.refusals import refusal_page
from tenancy.sites.viewing import require_viewable

PageClass = TypeVar("PageClass", bound=type)


class SiteRequest(HttpRequest):
    site: "HubSite"
    actor: Actor
    # On a bench's site only.
    access: Access
    # If set, `access` is that of the member whom an operator views the bench as.
    viewing: Viewing
    # Where the page stands in the menu, if not at its own path.
    menu_path: str
    # If set, the form that was posted must not act, and comes back with this.
    refusal: Refusal


@dataclass(frozen=True)
class Menu:
    """A place in the sidebar. Pages that share a label become its tabs."""

    label: str
    icon: str  # a Material Symbols name
    order: int
    section: str = ""
    tab: str = ""


@dataclass(frozen=True)
class Entry:
    menu: Menu
    url_name: str
    visible: Callable[[SiteRequest], bool]


class HubSite(UnfoldAdminSite):
    """Offers only what was registered. Django's sign-in, password, history and search views all bypass our rules."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.pages: list[Any] = []
        self.links: list[Entry] = []

    def page(self, page: PageClass) -> PageClass:
        """Registers a `Page`."""
        self.pages.append(page)
        return page

    def link(self, menu: Menu, url_name: str) -> None:
        """Puts a view from outside the site in its sidebar."""
        self.links.append(Entry(menu, url_name, lambda request: True))

    @property
    def lists(self) -> list[Any]:
        """A plain `ModelAdmin` is never mounted, and the system check says so."""
        return [admin for admin in self._registry.values() if hasattr(admin, "url_name")]

    def url(self, name: str, *args: str) -> str:
        return reverse(f"{self.name}:{name}", args=args)

    def entries(self) -> list[Entry]:
        pages = [Entry(page.menu, f"{self.name}:{page.name}", page.visible) for page in self.pages if page.menu]
        lists = [Entry(admin.menu, f"{self.name}:{admin.url_name}", admin.has_view_permission) for admin in self.lists]
        return sorted([*pages, *lists, *self.links], key=lambda entry: entry.menu.order)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return [
            *(path(page.route, self.admin_view(page.as_view()), name=page.name) for page in self.pages),
            *(path(admin.route, include(admin.urls)) for admin in self.lists),
            path("jsi18n/", self.admin_view(self.i18n_javascript, cacheable=True), name="jsi18n"),
        ]

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        return []

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated

    def admit(self, request: SiteRequest) -> None:
        """Finds out who is asking, and refuses those whom the site is not for."""
        request.actor = identify(session_credential(request, request.user))
        page = getattr(request.resolver_match and request.resolver_match.func, "view_class", None)
        if not getattr(page, "within_reach", False):
            request.actor.require_unconfined()

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Callable[..., HttpResponseBase]:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            request = cast(SiteRequest, request)
            request.site, request.current_app = self, self.name
            self.admit(request)
            try:
                if hasattr(request, "viewing"):
                    require_viewable(request, request.access)
                return view(request, *args, **kwargs)
            except (NotFound, Unauthenticated, SignInRequired):
                raise
            except Refusal as refusal:
                return refusal_page(request, refusal, view)

        return csrf_protect(guarded if cacheable else never_cache(guarded))


class BenchSite(HubSite):
    def admit(self, request: SiteRequest) -> None:
        request.actor = request.access.actor


class OperatorSite(HubSite):
    def admit(self, request: SiteRequest) -> None:
        super().admit(request)
        request.actor.require_operator()

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return [*super().get_urls(), path("login/", self.admin_view(lambda request: redirect(self.url("index"))))]


bench_site = BenchSite("bench")
operator_site = OperatorSite("admin")
account_site = HubSite("account")
