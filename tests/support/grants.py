"""Writes grants in Acme, and asks about them."""

from tenancy.models import Grant


def grant(cast, effect, action, resource, to="member", **more):
    """`to` is a role or a person."""
    subject = {"role": to} if isinstance(to, str) else {"principalId": to.membership(cast.acme).id}
    body = {"effect": effect, "action": action, "resource": resource, **subject, **more}
    return cast.ada.api.post("tenants/acme/grants", body, 201)


def store_grants(bench, rules, **subject):
    """Past the limits on new grants, as an older hub may hold them. Each rule is (effect, action, resource)."""
    Grant.objects.bulk_create(Grant(tenant=bench, effect=e, action=a, resource=r, **subject) for e, a, r in rules)


def allowed(api, action, resource, bench="acme", **more):
    return api.post(f"tenants/{bench}/check", {"action": action, "resource": resource, **more}, 200)["allowed"]
