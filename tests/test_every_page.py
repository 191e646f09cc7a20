"""Every page, in a real browser: accessible, free of errors, and no wider than a phone."""

import re

from axe_playwright_python.base import AXE_SCRIPT
from django.test import Client

from tenancy.actions.recovery import password_link
from tenancy.authz.actors import COMMAND_LINE
from tenancy.outbox.models import Webhook
from tests.permissions import EVERYONE, all_tables
from tests.permissions.test_routes import furnished, path_of
from tests.support.cast import PASSWORD
from tests.support.environment import PROJECT
from tests.support.mfa import give_factor
from tests.support.routes import all_routes

WIDE, NARROW = {"width": 1200, "height": 740}, {"width": 390, "height": 800}

_FAULTS = """async ({dark, exclude, ...options}) => {
  const root = document.documentElement;
  root.classList.toggle("dark", dark);
  await document.fonts.ready;
  const {violations} = await axe.run({exclude}, {resultTypes: ["violations"], preload: false, ...options});
  const faults = violations.map(({id, nodes}) => `${id} at ${nodes[0].target}`);
  return root.scrollWidth > root.clientWidth ? [...faults, "scrolls sideways"] : faults;
}"""
# The markup is the same in both looks, so the second needs only the rules that depend on styles.
_STYLE_RULES = ["color-contrast", "link-in-text-block", "scrollable-region-focusable", "button-name", "link-name"]


class Inspector:
    def __init__(self, page):
        self.page, self.faults, self.menus = page, [], set()
        page.add_init_script(AXE_SCRIPT)
        page.on("console", self.hear)

    def hear(self, message):
        """A breach of the content security policy is logged as an error, and so is an error page's own status."""
        own_status = message.text.startswith("Failed to load") and message.location["url"] == self.page.url
        if message.type == "error" and not own_status:
            self.faults.append(f"{self.page.url}: {message.text}")

    def look(self, size, *, dark, **options):
        self.page.set_viewport_size(size)
        found = self.page.evaluate(_FAULTS, {"dark": dark, **options})
        self.faults += [f"{self.page.url} at {size['width']} px: {fault}" for fault in found]

    def inspect(self):
        menu = self.page.evaluate("document.querySelector('.wb-sidebar')?.textContent")
        exclude = [".wb-sidebar"] if menu in self.menus else []
        self.menus.add(menu)
        self.look(WIDE, dark=False, exclude=exclude)
        self.look(NARROW, dark=True, exclude=exclude, runOnly=_STYLE_RULES)


def pages_among(paths, client):
    """Leaves out redirects, downloads and fragments."""
    responses = {path: client.get(path) for path in paths}
    assert [path for path, response in responses.items() if response.status_code >= 500] == []
    return [
        path
        for path, response in responses.items()
        if not response.streaming and response.content.lstrip().startswith(b"<!DOCTYPE")
    ]


def classified_routes(cast):
    for table in all_tables():
        values = furnished(cast, table)
        for pattern, route in table.PAGES.items():
            yield "/" + path_of(pattern, route, values), route


def itinerary(cast):
    """Who opens which pages. Each is opened by the first who can, except those that change with a second factor."""
    routes = list(classified_routes(cast))
    allauth = [f"/{route}" for route, _ in all_routes() if re.fullmatch(r"accounts/[\w/-]+", route)]
    give_factor(cast.ben)
    for person in (cast.ada, cast.ben):
        person.browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    cast.ben.browser.post("/accounts/2fa/recovery-codes/generate/")

    def open_to(actor):
        return [path for path, route in routes if actor in route.allowed]

    reset = "/" + password_link(COMMAND_LINE, cast.nia.user).split("/", 3)[3]
    mistakes = ["/nowhere/", "/invite/wrong/", "/accounts/confirm-email/wrong/", f"{reset[:-1]}wrong/"]
    public = pages_among(allauth + [path for path, route in routes if route.allowed == EVERYONE], Client())
    owners = pages_among([path for path in open_to("owner") + allauth if path not in public], cast.ada.browser)
    operators = pages_among([path for path in open_to("operator") if path not in public + owners], cast.olga.browser)
    with_factor = pages_among([path for path in allauth if "/2fa/" in path], cast.ben.browser)
    return {
        None: [*public, *mistakes, reset],
        cast.ada: owners,
        cast.olga: operators,
        cast.ben: [*with_factor, "/admin/"],
    }


def start(twin):
    # The furnished webhooks name hosts that are not the test's own.
    Webhook.objects.update(paused=True)
    return twin.start("serve", "--workers", "1", WORKBENCH_EXTRA_APPS="tests.billing", PYTHONPATH=str(PROJECT))


def test_every_page(committed_cast, twin, new_browser):
    visits, faults = itinerary(committed_cast), []
    landmarks = {"/accounts/login/", "/accounts/2fa/totp/deactivate/", "/t/acme/invoices/", "/admin/plans/"}
    assert landmarks <= {path for paths in visits.values() for path in paths}
    hub = start(twin)
    for person, paths in visits.items():
        inspector = Inspector(new_browser(hub, person))
        for path in paths:
            assert inspector.page.goto(path).status < 500, path
            inspector.inspect()
        faults += inspector.faults
    assert not faults, "\n".join(faults)

    # The inspection notices each kind of fault.
    inspector.page.evaluate(
        """() => document.body.insertAdjacentHTML(
          "beforeend",
          '<p style="width: 500px; color: #222; background: #111">Lost in the dark</p><img src="data:," onerror="0">'
        )"""
    )
    inspector.inspect()
    for kind in ("image-alt", "390 px: color-contrast", "390 px: scrolls sideways", "Content Security Policy"):
        assert any(kind in fault for fault in inspector.faults), kind
