from django import template

from accesspolicy.oidc.models import App
from tenancy.authz.access import Access

register = template.Library()


@register.simple_tag
def app_links(access: Access) -> list[tuple[str, str]]:
    """The name and address of each app that has a home, in this bench."""
    return [(app.name, app.home_in(access.tenant)) for app in App.objects.exclude(home_url="").order_by("created_at")]
