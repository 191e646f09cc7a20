from accesspolicy.oidc import keys, registration, sign_ins
from accesspolicy.oidc.presenters import (
    AppData,
    AppSignInData,
    AppWithSecretData,
    SigningKeyData,
    app_data,
    app_sign_in_data,
    app_with_secret_data,
    signing_key_data,
)
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import HubView, endpoint


class NewApp(Body):
    name: str
    redirect_uris: list[str]
    post_logout_redirect_uris: list[str] | None = None
    home_url: str | None = None
    public: bool = False


class AppChanges(Body):
    name: str | None = None
    redirect_uris: list[str] | None = None
    post_logout_redirect_uris: list[str] | None = None
    home_url: str | None = None


class KeyRotation(Body):
    immediately: bool = False


class Apps(HubView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[AppData]:
        """List apps."""
        return page(registration.apps(self.actor), query, app_data)

    @endpoint(status=201)
    def post(self, body: NewApp) -> AppWithSecretData:
        """Register one of your own products, so that it can sign people in.

        The client secret is shown once. A public app has none.
        """
        return app_with_secret_data(*registration.create_app(self.actor, **dict(body)))


class OneApp(HubView):
    @endpoint()
    def get(self, app_id: str) -> AppData:
        """Get an app."""
        return app_data(registration.app(self.actor, app_id))

    @endpoint()
    def patch(self, app_id: str, body: AppChanges) -> AppData:
        """Change an app.

        A `homeUrl` of null clears it.
        """
        changes = dict(body)
        if "home_url" in body.model_fields_set:
            changes["home_url"] = body.home_url or ""
        return app_data(registration.update_app(self.actor, app_id, **changes))

    @endpoint()
    def delete(self, app_id: str) -> None:
        """Delete an app, and end every sign-in to it."""
        registration.delete_app(self.actor, app_id)


class AppSecret(HubView):
    @endpoint(creates=True)
    def post(self, app_id: str) -> AppWithSecretData:
        """Replace an app's client secret.

        The old one stops working at once.
        """
        return app_with_secret_data(*registration.replace_secret(self.actor, app_id))


class SigningKeys(HubView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[SigningKeyData]:
        """List the keys that sign apps' tokens, newest first."""
        return page(keys.signing_keys(self.actor), query, signing_key_data, newest_first=True)


class SigningKeyRotation(HubView):
    @endpoint(creates=True)
    def post(self, body: KeyRotation) -> SigningKeyData:
        """Sign with the next key from now on.

        The old one stays published for seven days. After a leak, `immediately` replaces every key at once.
        """
        return signing_key_data(keys.rotate_signing_keys(self.actor, immediately=body.immediately))


class MyAppSignIns(HubView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[AppSignInData]:
        """List your sign-ins to apps, newest first."""
        return page(sign_ins.own_sign_ins(self.actor), query, app_sign_in_data, newest_first=True)


class MyAppSignIn(HubView):
    @endpoint()
    def delete(self, sign_in_id: str) -> None:
        """End one of your sign-ins to an app."""
        sign_ins.end_own_sign_in(self.actor, sign_in_id)
