"""allauth mixes this into every signup form: the page, the headless API and a provider's."""

from typing import Any

from allauth.core import context
from django import forms
from django.http import HttpRequest

from accesspolicy.signin.signup import invite_for_signup, require_may_sign_up
from accesspolicy.signin.unverified_signups import repeat_signup
from accesspolicy.signin.visitors import arrival_of
from tenancy.errors import Refusal
from tenancy.models import User
from tenancy.text.cleaning import MAX_NAME_LENGTH, clean_person_name


class SignupFields(forms.Form):
    name = forms.CharField(
        label="Your name", required=False, max_length=MAX_NAME_LENGTH, widget=forms.TextInput({"autocomplete": "name"})
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.is_bound and (invite := invite_for_signup(arrival_of(context.request))):
            self.initial = {**self.initial, "email": invite.email or self.initial.get("email", "")}
            self.initial["name"] = self.initial.get("name") or invite.name

    def clean(self) -> dict[str, Any]:
        arrival = arrival_of(context.request)
        try:
            self.cleaned_data["name"] = clean_person_name(self.cleaned_data.get("name", ""))
            if "email" in self.cleaned_data:
                require_may_sign_up(arrival, self.cleaned_data["email"])
        except Refusal as refusal:
            # A closed form is allauth's to refuse, with a 403 rather than a field error.
            if refusal.field is None:
                return self.cleaned_data
            self.add_error(refusal.field, forms.ValidationError(refusal.detail, refusal.code))
        if not self.errors:
            password = self.cleaned_data.get("password1") or self.cleaned_data.get("password", "")
            # In place of allauth's own answer, which counts another account's unverified claim on the address.
            self.account_already_exists = repeat_signup(self.cleaned_data["email"], password)
        return self.cleaned_data

    def signup(self, request: HttpRequest, user: User) -> None:
        """Required by allauth. The adapter has already saved everything."""
