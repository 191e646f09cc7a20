"""Times each route of the permission tables, writes included, with the large bench standing in for Acme.

`wide` runs this in a shell of the hub, where each request can be rolled back. It prints JSON.
"""

import json
import time
from statistics import median

from django.db import transaction
from django.test.utils import setup_test_environment

from tenancy.models import Tenant
from tests.permissions import all_tables, body_of, path_of
from tests.support.cast import Cast

# The least powerful first, since an owner's or operator's rights are the quickest to find.
ACTORS = {"member": "cy", "admin": "ben", "owner": "ada", "partner": None, "operator": "olga"}


class LargeCast(Cast):
    def make_root_and_acme(self):
        # Two levels up, to leave room for the benches that routes make under it.
        Tenant.objects.filter(slug="tenant-1").update(slug="acme", parent=Tenant.objects.get(slug="level-29"))
        root = Tenant.objects.root()
        self.olga.join(root, "owner")
        return root, Tenant.objects.get(slug="acme")


def rolled_back_ms(request):
    timings = []
    # The first call warms up, unless it takes so long that it must stand alone.
    while len(timings) < 4 and sum(timings) < 5000:
        with transaction.atomic():
            started = time.perf_counter()
            response = request()
            response.getvalue()
            timings.append((time.perf_counter() - started) * 1000)
            transaction.set_rollback(True)
        assert response.status_code < 400, (response.status_code, response.getvalue()[:300])
    return median(timings[1:] or timings)


def time_table(cast, table):
    values = {"tenant": "acme", **table.furnish(cast)}
    for name, route in (table.API | table.PAGES).items():
        actor = next((actor for actor in ACTORS if actor in route.allowed and actor not in route.statuses), None)
        if actor is None:
            continue
        person = ACTORS[actor] and getattr(cast, ACTORS[actor])
        if name in table.API:
            method, pattern = name.split()
            api, call = person.session if person else cast.partner, (method, path_of(pattern, route, values))
            kind = "export" if name.endswith("/export") else "API" if method == "GET" else "write"
            yield kind, f"{name} ({actor})", rolled_back_ms(lambda: api.call(*call, body_of(route, values)))  # noqa: B023
        elif person and not name.endswith("/export/"):
            path = "/" + path_of(name, route, values)
            yield "page", f"/{name} ({actor})", rolled_back_ms(lambda: person.browser.get(path))  # noqa: B023


def main():
    setup_test_environment()
    timings = []
    # The example app is not installed here.
    for table in all_tables(leaving_out="billing"):
        with transaction.atomic():
            timings += time_table(LargeCast(), table)
            transaction.set_rollback(True)
    print(json.dumps(timings))
