"""Rewords what a page hands to its template: its title, its form and its buttons."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.template.response import SimpleTemplateResponse
from django.utils.deprecation import MiddlewareMixin

from tenancy.branding.tags import worded
from tenancy.branding.words import has_own_words


def _reword_form(form: forms.BaseForm) -> None:
    declared: dict[str, Any] = getattr(form, "base_fields", {})
    for bound in form:
        field: Any = bound.field
        bound.label, bound.help_text = worded(bound.label), worded(bound.help_text)
        if "placeholder" in field.widget.attrs:
            field.widget.attrs["placeholder"] = worded(field.widget.attrs["placeholder"])
        # Choices that a page adds as it runs are rows, which users named.
        written = getattr(declared.get(bound.name), "choices", None)
        if isinstance(written, list) and written and not field.widget.attrs.get("data-verbatim"):
            field.choices = [(key, worded(text) if (key, text) in written else text) for key, text in field.choices]
    for errors in form.errors.values():
        errors[:] = map(worded, errors)


def _reword(context: dict[str, Any]) -> None:
    set_at_run_time = getattr(view := context.get("view"), "__dict__", {})
    # Such a title may be nothing but a name that someone chose, and so may an intro that is no sentence.
    if "title" in context and "title" not in set_at_run_time:
        context["title"] = worded(context["title"])
    for name in ("intro", "note", "detail"):
        if str(context.get(name)).endswith("."):
            context[name] = worded(context[name])
    for name in ("submit", "warning"):
        if hasattr(view, name):
            setattr(view, name, worded(getattr(view, name)))
    if isinstance(form := context.get("form"), forms.BaseForm):
        _reword_form(form)


class WordingMiddleware(MiddlewareMixin):
    def process_template_response(
        self, request: HttpRequest, response: SimpleTemplateResponse
    ) -> SimpleTemplateResponse:
        if response.context_data and has_own_words():
            _reword(response.context_data)
        return response
