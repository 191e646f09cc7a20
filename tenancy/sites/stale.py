"""Keeps a form that was left open from undoing what someone else has saved since.

The form carries a digest of each stored value that it showed. When it comes back, a field that the person left alone
takes the value that is stored now, and one that both have changed is an error that keeps what was typed.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.http import urlencode
from django.utils.text import Truncator, get_text_list, normalize_newlines

AS_OPENED = "as_opened"
# These never show a stored value, or have no one value to compare.
_UNCOMPARED = (forms.PasswordInput, forms.FileInput, forms.HiddenInput, forms.MultiWidget, forms.SelectDateWidget)


def remember_stored_values(form: forms.BaseForm) -> None:
    """Adds the hidden field. Call it just before the form is drawn."""
    if digests := urlencode({field.name: _digest(field, _stored(field)) for field in _compared(form)}):
        form.fields[AS_OPENED] = forms.CharField(widget=forms.HiddenInput, required=False, initial=digests)
        if form.is_bound:
            _editable_data(form)[form.add_prefix(AS_OPENED)] = digests


def merge_with_stored_values(form: forms.BaseForm) -> dict[str, str]:
    """Call it before the form is validated. Returns the error for each field that both have changed."""
    if form.add_prefix(AS_OPENED) not in form.data:
        return {}
    opened, data, clashes = QueryDict(form.data[form.add_prefix(AS_OPENED)]), _editable_data(form), {}
    for field in _compared(form):
        stored = _stored(field)
        now, typed = _digest(field, stored), _digest(field, _as_posted(field, field.data))
        if typed == now:
            continue
        # A field that the form did not offer then was left alone too.
        if opened.get(field.name, typed) == typed:
            data.setlist(field.html_name, stored)
        elif opened[field.name] != now:
            clashes[field.name] = clash_notice(_in_words(field, stored))
    return clashes


def clash_notice(theirs: str) -> str:
    return f"Someone changed this to {theirs} while you were editing. Save again to replace that with yours."


def _editable_data(form: forms.BaseForm) -> Any:
    form.data = form.data.copy()  # type: ignore[attr-defined]
    return form.data


def _compared(form: forms.BaseForm) -> Iterator[forms.BoundField]:
    for field in form:
        if field.name in form.initial and not field.field.disabled and not isinstance(field.field.widget, _UNCOMPARED):
            yield field


def _stored(field: forms.BoundField) -> list[str]:
    return _as_posted(field, field.field.prepare_value(field.initial))


def _as_posted(field: forms.BoundField, value: Any) -> list[str]:
    """What a browser sends for a widget that shows this value."""
    widget = field.field.widget
    if isinstance(widget, forms.CheckboxInput):
        return ["on"] if value else []
    shown = widget.format_value(value)
    return [str(text) for text in (shown if isinstance(shown, list) else [shown]) if text not in (None, "")]


def _digest(field: forms.BoundField, posted: list[str]) -> str:
    texts = sorted(normalize_newlines(text).strip() for text in posted)
    if len(texts) == 1 and not isinstance(field.field, forms.ChoiceField):
        # A browser may spell the same time or number in another way.
        with suppress(ValidationError):
            texts = [str(field.field.to_python(texts[0]))]
    return hashlib.sha256(repr([text for text in texts if text]).encode()).hexdigest()[:16]


def _in_words(field: forms.BoundField, stored: list[str]) -> str:
    labels = {str(value): str(label) for value, label in getattr(field.field.widget, "choices", ())}
    return get_text_list([f"“{Truncator(labels.get(text, text)).chars(200)}”" for text in stored], "and") or "nothing"
