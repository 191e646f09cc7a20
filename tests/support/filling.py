"""Fills in any form with values that its page should accept."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.permissions import fill
from tests.support.forms import form_in

# By the field's name, and else by its type. `tests.permissions.outcomes` comes before both.
_GUESSES = {
    "email": "someone.new@example.com",
    "base_url": "https://api.example.com/v1",
    "redirect_uris": "http://127.0.0.1:9/callback",
    "number": "7",
    "date": "2090-01-01",
}
_TO_CONFIRM = re.compile("Type “(.*)” to confirm")


def _guess(form, control):
    label = form.element.select_one(f'label[for="{control.get("id")}"]')
    if label and (asked := _TO_CONFIRM.search(label.text)):
        return asked[1]
    if control.name == "select":
        return next((option["value"] for option in control.select("option") if option["value"]), "")
    if control.get("type") in ("checkbox", "radio"):
        return control.get("value", "on")
    if control.get("type") == "file":
        return SimpleUploadedFile("people.csv", b"email\nsomeone.new@example.com\n")
    return _GUESSES.get(control["name"]) or _GUESSES.get(control.get("type")) or "fresh"


def filling(form, submission, values):
    """What to type: something in each required field that is empty, and what the page is known to need."""
    empty = [each for each in form.controls if each.has_attr("required") and not any(form.values[each["name"]])]
    guessed = {control["name"]: _guess(form, control) for control in reversed(empty)}
    return guessed | {name: fill(value, values) for name, value in submission.typed.items()}


def submit_to_the_end(form, typed):
    """Goes on past a warning, as someone who means it would. Returns the last form, what it sent, and the response."""
    response = form.submit(typed)
    if response.status_code == 200 and re.search(rb'name="(confirm|told)"', response.content):
        form = form_in(form.client, response)
        typed = typed | {box["name"]: box["value"] for box in form.element.select("[name=confirm]")}
        response = form.submit(typed)
    return form, typed, response
