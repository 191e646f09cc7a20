"""Every form on every classified page, submitted twice, stale and refused."""

from contextlib import contextmanager

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from tenancy import audit
from tenancy.errors import Conflict
from tests.permissions import path_of
from tests.permissions.outcomes import submission_for
from tests.permissions.test_routes import each_table, furnished
from tests.support.filling import filling, submit_to_the_end
from tests.support.forms import alerts, forms_in, soup

REFUSAL = "The moon is in the wrong phase."
# A form of limits has a hundred fields, which all work alike.
MOST_FIELDS_TRIED = 6
# Forms that each walk must reach, or it has gone blind.
LANDMARKS = {
    "billing": {"t/<tenant>/invoices/<object_id>/change/"},
    "catalog": {"t/<tenant>/credentials/<name>/show/"},
    "hub": {"t/<tenant>/settings/", "t/<tenant>/members/<principal:principal_id>/"},
    "outbox": {"admin/webhooks/<webhook_id>/"},
    "sharing": {"t/<tenant>/workbenches/<workbench_id>/settings/"},
    "usage": {"t/<tenant>/usage/limits/", "admin/plans/<name>/edit/"},
}


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@contextmanager
def refusing():
    """Refuses whichever action records an event, as a team's own receiver could. Yields those that it stopped."""
    stopped = []

    def refuse(action, **kwargs):
        stopped.append(action)
        raise Conflict("moon", REFUSAL, field="somethingNotDrawn")

    audit.recorded.connect(refuse)
    try:
        yield stopped
    finally:
        audit.recorded.disconnect(refuse)


class Place:
    """One form of one page, which can be opened any number of times."""

    def __init__(self, client, path, index, submission, values):
        self.client, self.path, self.index, self.submission, self.values = client, path, index, submission, values

    def open(self):
        forms = forms_in(self.client, self.client.get(self.path))
        return forms[self.index] if self.index < len(forms) else None

    def submit(self, form, changes=None):
        return submit_to_the_end(form, filling(form, self.submission, self.values) | (changes or {}))


def places(cast, table):
    values = furnished(cast, table)
    people = {"owner": cast.ada, "operator": cast.olga, "admin": cast.ben}
    for pattern, route in table.PAGES.items():
        submission, path = submission_for(pattern), "/" + path_of(pattern, route, values)
        able = [who.browser for actor, who in people.items() if actor in route.allowed - submission.refused.keys()]
        for client in able[:1]:
            for index, form in enumerate(forms_in(client, client.get(path))):
                yield pattern, Place(client, path, index, submission, values), form


def other_values(form):
    """For each field that a person can change, up to two values other than the one shown."""
    others = {}
    for control in form.controls:
        name, kind, shown = control["name"], control.get("type", control.name), form.values[control["name"]]
        if kind == "checkbox":
            value = control.get("value", "on")
            others[name] = [sorted(set(shown) ^ {value})]
        elif kind in ("radio", "select"):
            offered = [option["value"] for option in form.element.select(f'[name="{name}"][value], [name="{name}"] *')]
            others[name] = [[value] for value in offered if value not in shown][:2]
        elif kind == "number" or control.get("inputmode") == "numeric":
            others[name] = [["41"], ["42"]]
        elif kind in ("text", "textarea", "url"):
            others[name] = [[shown[0] + ending] for ending in "xy"]
    return dict([(name, values) for name, values in others.items() if values][:MOST_FIELDS_TRIED])


def fields_of(form):
    return {
        control["name"]: form.values[control["name"]] for control in form.controls if control.get("type") != "hidden"
    }


def answer(response):
    return response.status_code, response.get("Location"), response.content


def check_twice(place, form):
    form, typed, first = place.submit(form)
    for file in typed.values():
        getattr(file, "seek", lambda start: None)(0)
    with CaptureQueriesContext(connection) as queries:
        second = form.submit(typed)
    writes = [query["sql"] for query in queries if str(query["sql"]).startswith(("INSERT", "UPDATE", "DELETE"))]
    if first.status_code == 200 and forms_in(place.client, first):
        # A question, which is answered afresh.
        assert not any("auditevent" in sql for sql in writes)
    else:
        assert (answer(second), writes) == (answer(first), [])


def check_refused(place, form):
    """Whether its action could be made to refuse."""
    for changes in [{}, *({name: values[0]} for name, values in other_values(form).items())]:
        with undone(), refusing() as stopped:
            form, typed, response = place.submit(form, changes)
            if stopped:
                break
    else:
        return False
    assert REFUSAL in soup(response).select_one("main").text
    assert response.status_code == 200 or not fields_of(form), "the form is gone"
    for name, sent in typed.items() if fields_of(form) else ():
        redrawn = forms_in(place.client, response)[place.index]
        asked_again = redrawn.element.select(f'[name="{name}"][aria-invalid], [name="{name}"][type=file]')
        kept = redrawn.values.get(name) in (sent, [sent])
        assert kept or asked_again or name not in fields_of(form), f"{name} was dropped"
    return True


def check_stale(place, left_open):
    """Whether the form edits something stored."""
    edits = False
    for name, (theirs, *mine) in other_values(left_open).items():
        with undone():
            if place.submit(place.open(), {name: theirs})[-1].status_code != 302 or not (reopened := place.open()):
                continue
            if (stored := fields_of(reopened)) == fields_of(left_open):
                break
            edits = True
            with undone():
                place.submit(left_open)
                assert fields_of(place.open()) == stored, f"the change to {name} was undone"
            if mine:
                check_clash(place, left_open, name, mine[0], stored)
    return edits


def check_clash(place, left_open, name, mine, stored):
    response = left_open.submit({name: mine})
    assert alerts(response) or response.status_code == 409, f"nothing was said about {name}"
    assert fields_of(place.open()) == stored
    redrawn = forms_in(place.client, response)[place.index]
    assert redrawn.values[name] == mine
    assert "Someone changed" not in " ".join(alerts(submit_to_the_end(redrawn, {})[-1]))


@each_table
def test_every_form(cast, table, subtests):
    refused, stale = set(), set()
    for pattern, place, form in places(cast, table):
        with subtests.test(f"twice: {pattern}"), undone():
            check_twice(place, form)
        with subtests.test(f"refused: {pattern}"), undone():
            refused |= {pattern} if check_refused(place, form) else set()
        with subtests.test(f"stale: {pattern}"), undone():
            stale |= {pattern} if check_stale(place, form) else set()
    assert LANDMARKS.get(table.__name__.rpartition(".")[2], set()) <= refused & stale
