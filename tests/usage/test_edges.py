from django.test import Client
from django.utils import timezone

from tenancy.models import Tenant
from tests.support.api import refusal
from tests.support.usage import child

SERVICE = "/namespace.cloud.iam.v1beta.TenantService"


def expire(slug):
    Tenant.objects.filter(slug=slug).update(expires_at=timezone.now())


def test_an_invite_raises_no_role_on_an_expired_bench(cast):
    token = cast.ada.api.post("tenants/acme/invites", {"role": "admin"}, 201)["token"]
    expire("acme")
    assert refusal(cast.cy.api.post("invites/accept", {"token": token})) == (403, "tenant_expired")


def test_a_partner_moves_a_bench_under_an_expired_one(cast):
    expire("acme")
    assert cast.partner.patch("tenants/globex", {"parentId": "acme"}, 200)["parentId"] == cast.acme.id


def test_a_bench_moved_into_the_landing_zone_gets_the_default_plan(cast, configure):
    configure(signup_open=True)
    cast.partner.post("plans", {"name": "trial", "policies": [], "trialDays": 30, "default": True}, 201)
    cast.ada.api.post("tenants", {"name": "Team", "parentId": "acme"}, 201)
    cast.ada.api.patch("tenants/team", {"parentId": "workbench"}, 200)
    assert Tenant.objects.get(slug="team").expires_at is not None


def test_a_sum_of_huge_meters_stops_at_64_bits(cast):
    for slug in ("one", "two", "three"):
        cast.partner.post(f"tenants/{child(slug, 'acme').slug}/meters/bytes", {"amount": 2**63 - 1}, 200)
    assert cast.partner.post("tenants/acme/meters/bytes", {"amount": 1}, 200)["used"] == 2**63 - 1
    cast.partner.get("tenants/workbench/usage", 200)


def test_ensure_finds_an_expired_tenant_and_errors_from_outside_the_view_are_connects(cast):
    def ensure(name, method="EnsureTenantForExternalAccount"):
        body = {"visibleName": name, "externalAccountId": "e-1"}
        return Client().post(f"{SERVICE}/{method}", body, "application/json", headers=cast.partner.headers).json()

    made = ensure("Early")
    expire("early")
    assert ensure("Late") == made
    assert ensure("Late", "%00").keys() == {"code", "message"}
