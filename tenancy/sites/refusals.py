"""Shows every refusal where the person is, and keeps what they typed."""

import re
from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import messages
from django.forms.utils import pretty_name
from django.http import HttpResponse
from django.template.response import TemplateResponse
from django.utils.html import conditional_escape
from django.utils.text import camel_case_to_spaces

from tenancy.errors import Refusal
from tenancy.sites.stale import merge_with_stored_values

_TYPED_INTO = (forms.TextInput, forms.Textarea, forms.EmailInput, forms.URLInput, forms.NumberInput)
_GROUPED = re.compile(r"\s*-?[1-9]\d{0,2}([,'_\s]\d{3})+\s*")
# A thousand in much of the world, which Django would read as one.
_DOTTED = re.compile(r"\s*-?[1-9]\d{0,2}(\.\d{3})+\s*")


def add_refusal(form: forms.BaseForm, refusal: Refusal) -> None:
    """Under the field that it names, or else above the form."""
    name = camel_case_to_spaces(refusal.field or "").replace(" ", "_")
    form.add_error(name if name in form.fields and not form[name].is_hidden else None, refusal.detail)


def _ask_again_for_secrets(form: forms.BaseForm) -> None:
    """Otherwise a second try would go without the secret, and could succeed."""
    for field in form:
        if field.data and not field.errors and not _echoes(field.field.widget, field.data):
            form.add_error(field.name, "Enter this again. It was not saved, and is never sent back to the browser.")


def _echoes(widget: forms.Widget, value: Any) -> bool:
    if isinstance(widget, forms.PasswordInput):
        return widget.render_value
    return not isinstance(widget, _TYPED_INTO) or widget.format_value(value) is not None


def validate(form: forms.BaseForm, *, merge: bool = True) -> None:
    """Fills the errors of a form that was just bound, as it would stand with what is stored now."""
    errors = _read_grouped_numbers(form) | (merge_with_stored_values(form) if merge else {})
    form.full_clean()
    for name, error in errors.items():
        form.add_error(name, error)


def _read_grouped_numbers(form: forms.BaseForm) -> dict[str, str]:
    """Lets a whole number be typed as `1,000`. Returns the error for each one that could mean two things."""
    ambiguous = {}
    for field in form:
        if type(field.field) is forms.IntegerField and isinstance(typed := field.data, str):
            if _GROUPED.fullmatch(typed):
                form.data = form.data.copy()  # type: ignore[attr-defined]
                form.data[field.html_name] = re.sub(r"[^-\d]", "", typed)
            elif _DOTTED.fullmatch(typed):
                ambiguous[field.name] = f"Write a whole number without dots, such as {typed.strip().replace('.', '')}."
    return ambiguous


def showing_every_error(request: Any, form: forms.BaseForm, response: HttpResponse) -> HttpResponse:
    """An error that the template leaves out, such as that of a field which it does not draw, goes atop the page."""
    _ask_again_for_secrets(form)

    def draw_the_missing(drawn: Any) -> None:
        page = drawn.text
        missing = [
            error if name not in form.fields or form[name].is_hidden else f"{form[name].label}: {error}"
            for name, errors in form.errors.items()
            for error in errors
            if conditional_escape(str(error)) not in page
        ]
        for error in missing:
            messages.error(request, str(error))
        if missing:
            drawn.content = drawn.rendered_content

    if isinstance(response, TemplateResponse):
        response.add_post_render_callback(draw_the_missing)
    return response


def refusal_page(request: Any, refusal: Refusal, view: Any) -> HttpResponse:
    """For a page that cannot draw its form. It stays inside the site, and lists what was typed, to be copied."""
    title = "Nothing was changed" if request.method == "POST" else "You cannot do that"
    context = {
        **request.site.each_context(request),
        "title": title,
        "detail": refusal.detail,
        "typed": list(_typed(request, view)),
    }
    response = TemplateResponse(request, "site/refusal.html", context, status=refusal.status)
    if seconds := refusal.facts.get("retryAfter"):
        response["Retry-After"] = str(seconds)
    return response


def _typed(request: Any, view: Any) -> Iterator[tuple[str, str]]:
    """Only the form's class can tell which fields hold a secret."""
    try:
        form_class = getattr(request, "form_class", None) or view.view_class().get_form_class()
    except AttributeError:
        # The view has no form, or none until its page is prepared.
        return
    for name, field in form_class.base_fields.items():
        value = request.POST.get(name)
        if value and isinstance(field.widget, _TYPED_INTO) and _echoes(field.widget, value):
            yield field.label or pretty_name(name), value
