"""Template tags, available in every template without loading."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django import template
from django.conf import settings
from django.contrib.admin.utils import display_for_field, label_for_field, lookup_field
from django.contrib.admin.views.main import ChangeList
from django.template.context import RequestContext
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from tenancy import directory
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.branding.current import current_branding
from tenancy.branding.phrases import reworded
from tenancy.branding.sections import OFF, Section, is_shown, missing_feature, setting_of
from tenancy.models import Membership, Tenant
from tenancy.sites.benches import listed
from tenancy.sites.consequences import counted
from tenancy.sites.navigation import Navigation, navigation
from tenancy.sites.sections import feature_missing_at, sections_at
from tenancy.sites.site import SiteRequest, account_site
from tenancy.text.icons import Icon
from tenancy.text.links import hub_path

register = template.Library()

SWITCHER_LENGTH = 8
# Each with its length, and the most of it that reads well.
_UNITS = [
    ("minute", timedelta(minutes=1), 59),
    ("hour", timedelta(hours=1), 23),
    ("day", timedelta(days=1), 99),
    ("month", timedelta(days=30.44), 11),
]


@register.simple_tag
def hub_url(name: str, *args: str) -> str:
    """Like `url`, for a page outside the current bench."""
    return hub_path(name, *args)


@register.simple_tag
def mail_goes_to_terminal() -> bool:
    return settings.HUB.mail_to_terminal


@register.simple_tag(takes_context=True)
def site_navigation(context: RequestContext) -> Navigation:
    request: Any = context.request
    if not hasattr(request, "site"):
        # One of allauth's pages, which sit inside the account site.
        request.site = account_site
        account_site.admit(request)
    return navigation(request)


@register.filter
def shows_section(request: SiteRequest, section: str) -> bool:
    return is_shown(request.actor, Section(section))


@register.filter
def may_add_to(request: SiteRequest, section: str) -> bool:
    return shows_section(request, section) and not missing_feature(request.access, Section(section))


@register.inclusion_tag("site/section_notices.html")
def section_notices(request: SiteRequest) -> dict[str, Any]:
    sections = sections_at(request.path_info[1:])
    return {
        "off": any(setting_of(section) == OFF for section in sections),
        "feature": feature_missing_at(request.access, request.path_info[1:]),
        "support_url": current_branding().support_url,
    }


@register.inclusion_tag("site/switcher_results.html")
def switcher_results(actor: Actor, search: str = "") -> dict[str, Any]:
    benches = directory.visible_benches(actor, search) if search else directory.own_tenants(actor).benches()
    first: list[Tenant] = list(benches.order_by("name", "id")[: SWITCHER_LENGTH + 1])
    return {"benches": listed(actor, first[:SWITCHER_LENGTH]), "more": len(first) > SWITCHER_LENGTH}


@register.simple_tag
def avatar(icon: Icon, size: str = "") -> SafeString:
    return format_html(
        '<span class="wb-avatar wb-{} {}" aria-hidden="true">{}</span>', icon["color"], size, icon["monogram"]
    )


@register.simple_tag
def symbol(name: str) -> SafeString:
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.simple_tag
def badge(text: str, color: str = "gray") -> SafeString:
    return format_html('<span class="wb-badge wb-{}">{}</span>', color, text)


@register.filter
def when(moment: datetime | None, otherwise: str = "Never") -> str:
    if moment is None:
        return otherwise
    ahead = moment - timezone.now()
    rough = f"{span} {'from now' if ahead > timedelta(0) else 'ago'}" if (span := _rounded(abs(ahead))) else "just now"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), _in_utc(moment), rough)


@register.filter
def exactly(moment: datetime) -> SafeString:
    """The browser rewrites it in the reader's zone."""
    return format_html('<time datetime="{}" data-exact>{}</time>', moment.isoformat(), _in_utc(moment))


def _in_utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%d %b %Y, %H:%M} UTC"


def _rounded(span: timedelta) -> str:
    """To the nearest, since cutting off would call 90 days, a moment after they began, two months."""
    for unit, length, most in _UNITS:
        if (number := round(span / length)) <= most:
            return counted(number, unit) if number else ""
    return counted(round(span / timedelta(days=365.25)), "year")


@register.filter
def a_role(role: str) -> str:
    return "a member" if role == "member" else f"an {role}"


def label_of(row: Any, access: Access | None) -> str:
    """A member with no name goes by their address, for those who may see it."""
    return directory.member_label(access, row) if access and isinstance(row, Membership) else str(row)


def shown_value(name: Any, row: Any, model_admin: Any, access: Access | None = None) -> Any:
    """A column, or a read-only field, as a person reads it."""
    field, _, value = lookup_field(name, row, model_admin)
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if field and field.many_to_many:
        return ", ".join(label_of(each, access) for each in value.all())
    if isinstance(value, Membership):
        return label_of(value, access)
    if isinstance(value, datetime):
        return exactly(value)
    return display_for_field(value, field, "") if field else "" if value is None else value


@register.simple_tag(takes_context=True)
def table(context: RequestContext, changelist: ChangeList) -> SafeString:
    """Unfold's table renders a template for each row, which alone takes longer than the rest of the page."""
    model_admin, columns = changelist.model_admin, changelist.list_display
    labels = [reworded(capfirst(str(label_for_field(column, changelist.model, model_admin)))) for column in columns]

    access = getattr(context.request, "access", None)

    def cells(row: Any) -> SafeString:
        pairs = (
            (label, shown_value(column, row, model_admin, access))
            for label, column in zip(labels, columns, strict=True)
        )
        return format_html_join("", '<td data-label="{}">{}</td>', pairs)

    head = format_html_join("", '<th scope="col" data-label="{0}">{0}</th>', zip(labels))
    body = format_html_join("", "<tr>{}</tr>", ([cells(row)] for row in changelist.result_list))
    return format_html('<table class="wb-table"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>', head, body)
