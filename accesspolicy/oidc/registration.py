"""Registers, changes and deletes apps."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from accesspolicy.oidc.keys import make_missing_keys
from accesspolicy.oidc.models import App
from accesspolicy.oidc.presenters import app_data
from accesspolicy.oidc.uris import clean_uri, clean_uris
from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.errors import Conflict, found
from tenancy.models.token import digest_of
from tenancy.text.cleaning import clean_name

_AUDITED = ("name", "public", "redirectUris", "postLogoutRedirectUris", "homeUrl")


class NewApp(NamedTuple):
    app: App
    # None for a public app.
    secret: str | None


def apps(actor: Actor) -> QuerySet[App]:
    actor.require_operator()
    return App.objects.all()


def app(actor: Actor, app_id: str) -> App:
    return found(apps(actor).filter(id=app_id).first())


def _locked(actor: Actor, app_id: str) -> App:
    return found(apps(actor).filter(id=app_id).select_for_update(no_key=True).first())


def _facts(app: App) -> dict[str, Any]:
    return {key: value for key, value in app_data(app).items() if key in _AUDITED}


def _give_secret(app: App) -> str:
    secret = f"wbs_{secrets.token_hex(24)}"
    app.secret_digest = digest_of(secret)
    return secret


def _change(
    app: App,
    *,
    name: str | None = None,
    redirect_uris: Sequence[str] | None = None,
    post_logout_redirect_uris: Sequence[str] | None = None,
    home_url: str | None = None,
) -> None:
    """None leaves a value as it is, and an empty `home_url` clears it."""
    if name is not None:
        app.name = clean_name(name)
    if redirect_uris is not None:
        app.redirect_uris = clean_uris(redirect_uris, field="redirectUris", at_least=1)
    if post_logout_redirect_uris is not None:
        app.post_logout_redirect_uris = clean_uris(post_logout_redirect_uris, field="postLogoutRedirectUris")
    if home_url is not None:
        app.home_url = home_url and clean_uri(home_url, field="homeUrl")


@transaction.atomic
def create_app(actor: Actor, *, name: str, redirect_uris: Sequence[str], public: bool = False, **rest: Any) -> NewApp:
    """`rest` may hold `post_logout_redirect_uris` and `home_url`."""
    actor.require_operator()
    app = App()
    _change(app, name=name, redirect_uris=redirect_uris, **rest)
    secret = None if public else _give_secret(app)
    make_missing_keys()
    app.save(force_insert=True)
    audit.record(actor, "app.created", app, after=_facts(app))
    return NewApp(app, secret)


@transaction.atomic
def update_app(actor: Actor, app_id: str, **changes: Any) -> App:
    app = _locked(actor, app_id)
    before = _facts(app)
    _change(app, **changes)
    app.save()
    audit.record_change(actor, "app.updated", app, before, _facts(app))
    return app


@transaction.atomic
def replace_secret(actor: Actor, app_id: str) -> NewApp:
    """The old secret stops working at once. Those who are signed in stay so."""
    app = _locked(actor, app_id)
    if app.public:
        raise Conflict("public_app", "A public app has no secret.")
    secret = _give_secret(app)
    app.save(update_fields=["secret_digest"])
    audit.record(actor, "app.secret_rotated", app)
    return NewApp(app, secret)


@transaction.atomic
def delete_app(actor: Actor, app_id: str) -> None:
    app = found(apps(actor).filter(id=app_id).select_for_update().first())
    audit.record(actor, "app.deleted", app, before=_facts(app))
    app.delete()
