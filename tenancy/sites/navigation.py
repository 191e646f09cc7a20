"""Works out the sidebar and tabs for a request, from what the pages declare."""

from dataclasses import dataclass, field

from django.urls import get_script_prefix, reverse

from tenancy.sites.sections import is_hidden
from tenancy.sites.site import Menu, SiteRequest


@dataclass
class Link:
    menu: Menu
    url: str
    active: bool = False


@dataclass
class Navigation:
    sections: dict[str, list[Link]] = field(default_factory=dict)
    tabs: list[Link] = field(default_factory=list)
    # The page in the menu that this request is on or under.
    current: Link | None = None


def navigation(request: SiteRequest) -> Navigation:
    links = [Link(entry.menu, reverse(entry.url_name)) for entry in request.site.entries() if entry.visible(request)]
    if hasattr(request, "access"):
        links = [link for link in links if not is_hidden(request.access, link.url.removeprefix(get_script_prefix()))]
    path = getattr(request, "menu_path", request.path)
    current = max((link for link in links if path.startswith(link.url)), key=lambda link: len(link.url), default=None)
    groups: dict[tuple[str, str], list[Link]] = {}
    for link in links:
        link.active = link is current
        groups.setdefault((link.menu.section, link.menu.label), []).append(link)
    result = Navigation(current=current)
    for (section, _), group in groups.items():
        active = any(link.active for link in group)
        result.sections.setdefault(section, []).append(Link(group[0].menu, group[0].url, active))
        if active and len(group) > 1:
            result.tabs = group
    return result
