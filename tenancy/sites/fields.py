"""Form fields that several pages share."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from tenancy.branding.phrases import reworded
from tenancy.models import Role

ROLE_DESCRIPTIONS = {
    Role.MEMBER: "Member: takes part",
    Role.ADMIN: "Admin: also manages people and settings",
    Role.OWNER: "Owner: can do everything",
}


class LifetimeField(forms.ChoiceField):
    """Offers durations, and cleans to the moment of expiry."""

    def __init__(self, *, initial: int | None, never: bool = True) -> None:
        choices = [(str(days), f"In {days} day{'s' * (days > 1)}") for days in (1, 7, 30, 90, 365)]
        super().__init__(
            label="Expires", choices=choices + [("never", "Never")] * never, initial=str(initial or "never")
        )

    def clean(self, value: Any) -> datetime | None:
        days = super().clean(value)
        return None if days == "never" else timezone.now() + timedelta(days=int(days))


class RoleField(forms.ChoiceField):
    def __init__(self) -> None:
        super().__init__(widget=forms.RadioSelect, initial=Role.MEMBER)

    def offer(self, roles: list[Role]) -> None:
        self.choices = [(role, ROLE_DESCRIPTIONS[role]) for role in roles]


class Suggesting(forms.TextInput):
    """Takes any text, and offers some values, each with what it means."""

    def __init__(self, suggestions: Callable[[], Mapping[str, str]]) -> None:
        super().__init__({"autocomplete": "off"})
        self.suggestions = suggestions

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        field = super().render(name, value, {**(attrs or {}), "list": f"{name}_choices"}, renderer)
        meanings = ((key, reworded(str(meaning))) for key, meaning in self.suggestions().items())
        options = format_html_join("", '<option value="{}">{}</option>', meanings)
        return format_html('{}<datalist id="{}_choices">{}</datalist>', field, name, options)


class TokenForm(forms.Form):
    name = forms.CharField(help_text="What it is for, so that you know which one to revoke later.")
    expires_at = LifetimeField(initial=90)
