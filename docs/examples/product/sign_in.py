"""Signs people in with Authlib. It is what any OpenID Connect provider takes: no line is particular to the hub."""

import json
import os
import secrets
import time
from functools import wraps
from urllib.parse import urlencode

from authlib.integrations.flask_client import OAuth, OAuthError
from database import query
from flask import Blueprint, g, redirect, render_template, request, session, url_for

routes = Blueprint("sign_in", __name__)
oauth = OAuth()
provider = oauth.register(
    "provider",
    server_metadata_url=f"{os.environ['OIDC_ISSUER']}/.well-known/openid-configuration",
    client_id=os.environ["OIDC_CLIENT_ID"],
    client_secret=os.environ["OIDC_CLIENT_SECRET"],
    client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "default_timeout": 10},
)


def send_to_provider(*, then="/", **parameters):
    session["then"] = then
    return provider.authorize_redirect(os.environ["OIDC_REDIRECT_URI"], **parameters)


@routes.get("/login")
def login():
    return send_to_provider(prompt=request.args.get("prompt"))


@routes.get("/callback")
def callback():
    tokens = provider.authorize_access_token()
    if g.tokens:
        revoke(g.tokens)
    forget()
    session["id"] = secrets.token_hex()
    keep(tokens)
    return redirect(session.pop("then", "/"))


@routes.post("/logout")
def logout():
    if not g.tokens:
        return redirect(url_for("home"))
    forget()
    parameters = {"id_token_hint": g.tokens["id_token"], "post_logout_redirect_uri": url_for("home", _external=True)}
    return redirect(f"{provider.load_server_metadata()['end_session_endpoint']}?{urlencode(parameters)}")


@routes.app_errorhandler(OAuthError)
def refused(error):
    return render_template("message.html", title="You were not signed in", text=error.description or error.error), 403


def keep(tokens):
    """On the server: together they are too large for a cookie."""
    query("INSERT OR REPLACE INTO sessions VALUES (?, ?)", session["id"], json.dumps(tokens))


def forget():
    query("DELETE FROM sessions WHERE id = ?", session.pop("id", None))


def revoke(tokens):
    form = {"token": tokens["refresh_token"], "client_id": provider.client_id, "client_secret": provider.client_secret}
    provider.post(provider.load_server_metadata()["revocation_endpoint"], data=form, withhold_token=True)


def refreshed(tokens):
    try:
        tokens = provider.fetch_access_token(grant_type="refresh_token", refresh_token=tokens["refresh_token"])
    except OAuthError as error:
        if error.error != "invalid_grant":
            raise
        forget()
        return None
    tokens["userinfo"] = provider.parse_id_token(tokens, nonce=None)
    keep(tokens)
    return tokens


@routes.before_app_request
def load_person():
    """Sets `g.tokens`, and `g.person` to the ID token's verified claims. Both are None if nobody is signed in."""
    rows = query("SELECT tokens FROM sessions WHERE id = ?", session.get("id"))
    g.tokens, g.person = json.loads(rows[0]["tokens"]) if rows else None, None
    if g.tokens and g.tokens["expires_at"] < time.time() + 30:
        g.tokens = refreshed(g.tokens)
    g.person = g.tokens and g.tokens["userinfo"]


def signed_in(view):
    @wraps(view)
    def guarded(**arguments):
        return view(**arguments) if g.person else send_to_provider(then=url_for(request.endpoint, **arguments))

    return guarded
