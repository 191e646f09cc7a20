"""The admin's forms. They only parse: the actions judge."""

from typing import Any

from django import forms

from tenancy.catalog.cleaning import parse_object
from tenancy.errors import Refusal
from tenancy.text.json import dumps

_CODE = {"spellcheck": "false", "autocomplete": "off", "data-code": True}


class ObjectField(forms.CharField):
    """A JSON object, or nothing."""

    empty_values = [None, ""]

    def __init__(self, name: str, help_text: str) -> None:
        super().__init__(required=False, help_text=help_text, widget=forms.Textarea({**_CODE, "rows": 6}))
        self.name = name

    def prepare_value(self, value: Any) -> Any:
        return dumps(value, indent=True).decode() if isinstance(value, dict) else value

    def to_python(self, value: Any) -> Any:
        try:
            return parse_object(value, field=self.name) if value and value.strip() else None
        except Refusal as refusal:
            raise forms.ValidationError(refusal.detail) from None


class SecretArea(forms.Textarea):
    """Never sends a secret back, even beside an error."""

    def format_value(self, value: Any) -> None:
        return None


class RowForm(forms.Form):
    name = forms.CharField(help_text="What your product asks for. It cannot be changed later.")
    inherit = forms.BooleanField(required=False, initial=True, label="Pass on to child benches")
    disabled = forms.BooleanField(
        required=False, help_text="Takes it out of use, and hides any inherited one of the same name."
    )


class ProviderForm(RowForm):
    field_order = ["name", "base_url", "config"]

    base_url = forms.CharField(required=False, label="Base URL", help_text="Such as https://api.example.com/v1.")
    config = ObjectField("config", "A JSON object. Members can read it, so keep keys in a credential.")


class CredentialForm(RowForm):
    field_order = ["name", "provider", "secret", "expires_at"]

    provider = forms.ChoiceField(required=False, help_text="Where the secret is sent.")
    secret = forms.CharField(
        required=False, widget=SecretArea({**_CODE, "rows": 3}), help_text="Stored encrypted, and never shown again."
    )
    expires_at = forms.DateTimeField(
        required=False,
        label="Expires",
        help_text="In UTC.",
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M:%S"),
    )

    def clean_secret(self) -> str | None:
        # Browsers send every line break as CRLF.
        return str(self.cleaned_data["secret"]).replace("\r\n", "\n") or None


class CatalogEntryForm(RowForm):
    field_order = ["name", "provider", "data"]

    provider = forms.ChoiceField(required=False)
    data = ObjectField("data", 'A JSON object, such as {"contextWindow": 128000}.')  # type: ignore[assignment]
