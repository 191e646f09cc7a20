"""Ledger, a made-up product that leaves its people, organizations, permissions and plans to the hub."""

import json
import os
import secrets

import requests
import sign_in
from database import add_sample_invoices, create_tables, query
from flask import Flask, abort, g, make_response, redirect, render_template, request, url_for
from sign_in import send_to_provider, signed_in

HUB = os.environ["OIDC_ISSUER"]

app = Flask(__name__)
app.config.update(SECRET_KEY=os.environ.get("SECRET_KEY") or secrets.token_hex(), SESSION_COOKIE_SAMESITE="Lax")
app.jinja_env.globals["hub"] = HUB
app.register_blueprint(sign_in.routes)
sign_in.oauth.init_app(app)
create_tables()


def ask_hub(route, **question):
    """About the signed-in person in their organization, with their own access token."""
    answer = requests.post(
        f"{HUB}/api/tenants/{g.person['org_id']}/{route}",
        json=question,
        headers={"Authorization": f"Bearer {g.tokens['access_token']}"},
        timeout=10,
    )
    if answer.status_code == 401:
        # They were removed, or signed out elsewhere.
        sign_in.forget()
        abort(redirect(url_for("home")))
    if answer.status_code == 403:
        # Such as when the organization has come to require a second factor.
        abort(make_response(refusal("You cannot go on yet", answer.json()["detail"])))
    answer.raise_for_status()
    return answer.json()


def refusal(title, text):
    return render_template("message.html", title=title, text=text), 403


@app.get("/")
def home():
    # Invites, and the links back from the hub's pages, end here and name the organization.
    if tenant := request.args.get("tenant"):
        return send_to_provider(tenant=tenant)
    return render_template("home.html")


@app.get("/invoices")
@signed_in
def invoices():
    """One call says which invoices the person may manage. Not `read`, which every member has on everything."""
    add_sample_invoices(g.person["org_id"])
    verdict = ask_hub("check/filter", action="manage", prefix="invoice:")
    rows = query(
        """SELECT number, amount FROM invoices
        WHERE org_id = ? AND ('invoice:' || number IN (SELECT value FROM json_each(?))) != ? ORDER BY number""",
        g.person["org_id"],
        json.dumps(verdict["except"]),
        verdict["allowed"],
    )
    return render_template("invoices.html", invoices=rows)


@app.get("/payouts")
@signed_in
def payouts():
    """Guarded by a check, which owners and admins pass, and anyone who is given a grant."""
    if not ask_hub("check", action="manage", resource="payouts")["allowed"]:
        return refusal("You may not manage payouts", "Ask an owner of your organization.")
    return render_template("message.html", title="Payouts", text="You may manage payouts.")


@app.get("/reports")
@signed_in
def reports():
    """A feature by plan. It is in the token, so this takes no call."""
    if "reports" not in g.person.get("features", []):
        return refusal("Reports are not in your plan", "They come with the Pro plan.")
    return render_template("message.html", title="Reports", text="Your plan includes reports.")
