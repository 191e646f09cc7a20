from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from accesspolicy.oidc import keys, registration
from accesspolicy.oidc.models import App, SigningKey
from accesspolicy.oidc.presenters import environment_lines
from tenancy.sites import Menu, operator_site
from tenancy.sites.consequences import counted
from tenancy.sites.lists import Button, ListAdmin, row_link, two_lines
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import badge, when
from tenancy.text.links import absolute

_KEY_COLORS = {"current": "green", "next": "indigo", "retired": "gray"}


@admin.register(App, site=operator_site)
class AppAdmin(ListAdmin):
    route = "apps/"
    menu = Menu("Apps", "login", 38, section="Integrations", tab="Apps")
    title = "Apps"
    intro = "Your own products, which send people here to sign in and get back their organization and role."
    empty = "No app yet. Register your product, and paste its settings into any OpenID Connect library."
    list_display = ["app", "client_id", "kind", "open"]

    def rows(self, request: SiteRequest) -> QuerySet[App]:
        return registration.apps(request.actor)

    def buttons(self, request: SiteRequest) -> list[Button]:
        return [Button("New app", "new/", primary=True)]

    def app(self, app: App) -> str:
        return two_lines(app.name, app.home_url or app.redirect_uris.split()[0])

    @admin.display(description="Client ID")
    def client_id(self, app: App) -> str:
        return app.id

    def kind(self, app: App) -> str:
        return badge("Public" if app.public else "Has a secret")

    @admin.display(description="Actions")
    def open(self, app: App) -> str:
        return row_link("Manage", f"{app.id}/")


class UrisField(forms.CharField):
    widget = forms.Textarea({"rows": 2, "spellcheck": "false"})

    def clean(self, value: Any) -> list[str]:
        return str(super().clean(value)).split()


class AppForm(forms.Form):
    name = forms.CharField(help_text="As your customers know it.")
    redirect_uris = UrisField(
        label="Redirect URIs",
        help_text="One a line, exactly as the app sends them, such as http://localhost:3000/callback.",
    )
    post_logout_redirect_uris = UrisField(
        label="After sign-out", required=False, help_text="Where the app may send people once they have signed out."
    )
    home_url = forms.CharField(
        label="Home URL", required=False, help_text="A bench's pages link back to it, and invites end there."
    )


class NewAppForm(AppForm):
    public = forms.BooleanField(
        label="It runs in a browser or on a device",
        required=False,
        help_text="Such an app cannot keep a secret, so it gets none.",
    )


def _settings_of(app: App, secret: str | None = None) -> dict[str, Any]:
    values = {
        "Issuer": absolute(""),
        "Discovery URL": absolute("/.well-known/openid-configuration"),
        "Client ID": app.id,
        "Client secret": secret,
    }
    shown = [(label, value) for label, value in values.items() if value]
    return {"app": app, "values": shown, "environment": environment_lines(app, secret)}


def _reveal(request: SiteRequest, title: str, new: registration.NewApp) -> HttpResponse:
    context = {**request.site.each_context(request), "title": title, **_settings_of(*new)}
    return TemplateResponse(request, "oidc/secret.html", context)


@operator_site.page
class NewApp(FormPage):
    route = "apps/new/"
    name = "new_app"
    title = "New app"
    form_class = NewAppForm
    submit = "Create app"

    def perform(self, **values: Any) -> HttpResponse:
        new = registration.create_app(self.actor, **values)
        if new.app.public:
            return self.done(f"{new.app} is ready.", operator_site.url("app", new.app.id))
        return _reveal(self.request, f"{new.app} is ready", new)


class AppPage(FormPage):
    heading = "{}"

    def prepare(self) -> None:
        self.app = registration.app(self.actor, self.kwargs["app_id"])
        self.title = self.heading.format(self.app)


@operator_site.page
class EditApp(AppPage):
    route = "apps/<app_id>/"
    name = "app"
    template_name = "oidc/app.html"
    form_class = AppForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**_settings_of(self.app), **kwargs)

    def get_initial(self) -> dict[str, Any]:
        return {
            "name": self.app.name,
            "redirect_uris": "\n".join(self.app.redirect_uris.split()),
            "post_logout_redirect_uris": "\n".join(self.app.post_logout_redirect_uris.split()),
            "home_url": self.app.home_url,
        }

    def perform(self, **values: Any) -> HttpResponse:
        changes = self.only_changed(**values)
        return self.done(f"Saved “{registration.update_app(self.actor, self.app.id, **changes)}”.")


@operator_site.page
class ReplaceSecret(AppPage):
    route = "apps/<app_id>/secret/"
    name = "replace_app_secret"
    heading = "Replace the secret of “{}”?"
    intro = "The old one stops working at once, and the app can sign nobody in until it has the new one."
    submit = "Replace secret"
    dangerous = True

    def perform(self) -> HttpResponse:
        return _reveal(self.request, "The new secret is ready", registration.replace_secret(self.actor, self.app.id))


@operator_site.page
class DeleteApp(AppPage):
    route = "apps/<app_id>/delete/"
    name = "delete_app"
    heading = "Delete “{}”?"
    submit = "Delete app"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        live = self.app.sign_ins.filter(expires_at__gt=timezone.now()).count()
        self.intro = f"This ends {counted(live, 'sign-in')} to it, and it can sign nobody in. It cannot be undone."

    def perform(self) -> HttpResponse:
        registration.delete_app(self.actor, self.app.id)
        return self.done(f"Deleted “{self.app}”.")


@admin.register(SigningKey, site=operator_site)
class SigningKeyAdmin(ListAdmin):
    route = "signing-keys/"
    menu = Menu("Apps", "login", 39, section="Integrations", tab="Signing keys")
    title = "Apps"
    intro = "The current key signs tokens. Apps fetch the public half of each, so a rotation asks nothing of them."
    empty = "The hub makes its keys along with your first app."
    list_display = ["key", "status", "made", "published_until"]

    def rows(self, request: SiteRequest) -> QuerySet[SigningKey]:
        return keys.signing_keys(request.actor)

    def buttons(self, request: SiteRequest) -> list[Button]:
        return [Button("Rotate keys", "rotate/")]

    def key(self, key: SigningKey) -> str:
        return key.id

    def status(self, key: SigningKey) -> str:
        return badge(key.state.title(), _KEY_COLORS[key.state])

    def made(self, key: SigningKey) -> str:
        return when(key.created_at)

    @admin.display(description="Withdrawn")
    def published_until(self, key: SigningKey) -> str:
        return when(key.expires_at, "")


class RotationForm(forms.Form):
    immediately = forms.BooleanField(
        label="A key has leaked",
        required=False,
        help_text="Replaces every key with no overlap. Sign-ins may fail until your apps have fetched the new keys.",
    )


@operator_site.page
class RotateSigningKeys(FormPage):
    route = "signing-keys/rotate/"
    name = "rotate_signing_keys"
    title = "Rotate the signing keys?"
    intro = f"The next key takes over, and the current one stays published for {keys.OVERLAP.days} days."
    form_class = RotationForm
    submit = "Rotate keys"

    def perform(self, immediately: bool) -> HttpResponse:
        return self.done(f"{keys.rotate_signing_keys(self.actor, immediately=immediately)} signs from now on.")
