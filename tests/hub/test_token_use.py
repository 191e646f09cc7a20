"""Whose token is this, and when was it last used?"""

from datetime import timedelta

import pytest
from django.utils import timezone

from tenancy.authz.token_use import save_uses
from tenancy.models import Membership, Token
from tests.support.groups import make_group, put_in
from tests.support.server import eventually, own_hub


def verify(cast, secret):
    return cast.partner.post("tokens/verify", {"token": secret}, 200)


def last_used(cast):
    return cast.ada.api.rows("tenants/acme/tokens")[0]["lastUsedAt"]


def test_an_agents_token_tells_its_bench_role_and_groups(cast):
    billing = make_group(cast.root, "Billing", inherit=True)
    put_in(billing, cast.agent.member)
    assert verify(cast, cast.agent.token.secret) == {
        "valid": True,
        "kind": "agent",
        "tenantId": cast.acme.id,
        "principalId": cast.agent.member.id,
        "userId": None,
        "role": "member",
        "groups": [{"id": billing.id, "name": "Billing"}],
    }


def test_a_user_token_belongs_to_no_bench(cast):
    answer = verify(cast, cast.cy.token)
    assert (answer["kind"], answer["userId"], answer["tenantId"], answer["role"]) == ("user", cast.cy.id, None, None)


@pytest.mark.parametrize("secret", ["", "wba_unknown", "eyJ.not.signed", "é" * 5000])
def test_any_other_text_is_invalid(cast, secret):
    assert verify(cast, secret) == {"valid": False}


@pytest.mark.parametrize(
    "end",
    [
        lambda: Token.objects.filter(kind="agent").update(expires_at=timezone.now()),
        lambda: Token.objects.filter(kind="agent").update(paused=True),
        lambda: Membership.objects.filter(user=None).update(status="suspended"),
    ],
    ids=["expired", "paused", "suspended"],
)
def test_a_token_that_the_gate_refuses_is_invalid(cast, end):
    end()
    assert verify(cast, cast.agent.token.secret) == {"valid": False}


def test_a_use_is_saved_later_and_to_the_hour(cast):
    before = timezone.now()
    cast.bot.get("tenants/acme", 200)
    assert last_used(cast) is None
    save_uses()
    saved = Token.objects.get(kind="agent").last_used_at
    assert before - timedelta(hours=1) < saved <= timezone.now()
    assert last_used(cast).endswith(":00:00Z")


def test_verifying_a_token_counts_as_using_it(cast):
    verify(cast, cast.agent.token.secret)
    save_uses()
    assert last_used(cast)


def test_more_uses_within_the_hour_write_nothing(cast, monkeypatch, django_assert_num_queries):
    now = timezone.now().timestamp()
    monkeypatch.setattr("time.time", lambda: now)
    cast.bot.get("tenants/acme", 200)
    save_uses()
    cast.bot.get("tenants/acme", 200)
    with django_assert_num_queries(0):
        save_uses()


def test_the_server_saves_uses_by_itself(tmp_path):
    with own_hub(tmp_path) as hub:
        hub.run("setup", "--email", "operator@example.com")
        secret = hub.run("token", "create", "--partner", "--name", "Backend")
        with hub.start("serve", "--workers", "1").client(secret) as backend:
            agent = backend.post("/api/tenants/workbench/agents", json={"name": "Bot"}).json()
            with hub.client(agent["token"]) as bot:
                question = {"action": "read", "resource": "invoice:1"}
                assert bot.post("/api/tenants/workbench/check", json=question).json() == {"allowed": True}
            eventually(lambda: backend.get("/api/tenants/workbench/tokens").json()["data"][0]["lastUsedAt"])
