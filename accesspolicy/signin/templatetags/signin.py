from django import forms, template
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_ipv46_address
from django.http import HttpRequest

from accesspolicy.signin.destinations import destination_of
from accesspolicy.signin.passwords import personal_tokens
from tenancy.models import User

register = template.Library()

_LABELS = {
    "oldpassword": "Current password",
    "password1": "New password",
    "password2": "New password, again",
    "passwordless": "Also sign in with it alone, with no password",
}
_HELP = {"passwordless": "Your device will ask for its PIN, fingerprint or face."}


@register.filter
def reworded(form: forms.Form) -> forms.Form:
    """One of allauth's forms in our words, and without the placeholders that repeat its labels."""
    for field in form:
        # Signup asks for a password once, and there it is not a new one.
        if field.name != "password1" or "password2" in form.fields:
            field.label = _LABELS.get(field.name, field.label)
        field.help_text = _HELP.get(field.name, field.help_text)
        field.field.widget.attrs.pop("placeholder", None)
    return form


@register.filter
def with_address(form: forms.Form, request: HttpRequest) -> forms.Form:
    """Fills in the sign-in form with an app's `login_hint`, as allauth does for signup."""
    form.initial["login"] = request.GET.get("email", "")
    return form


register.filter("destination", destination_of)


@register.filter
def passkeys_work(request: HttpRequest) -> bool:
    """Browsers offer them only to a host name, and only over https or on this machine."""
    try:
        validate_ipv46_address(request.get_host().rpartition(":")[0].strip("[]") or request.get_host())
    except ValidationError:
        return bool(settings.HUB.https or settings.HUB.local)
    return False


@register.filter
def personal_token_count(user: User) -> int:
    return personal_tokens(user).count()


@register.filter
def provider_name(provider_id: str) -> str:
    """A connection outlives its provider's settings, and allauth then fails to name it."""
    return next((provider.name for provider in settings.HUB.oidc_providers if provider.id == provider_id), provider_id)
