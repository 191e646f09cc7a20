from urllib.parse import urlsplit

import pytest
from allauth.mfa.models import Authenticator
from django.core.management import CommandError
from django.test import Client

from tenancy.models import Membership, Tenant
from tests.support.api import Api
from tests.support.cast import PASSWORD
from tests.support.signup import roles


def set_password(link):
    client = Client()
    client.post(client.get(urlsplit(link).path)["Location"], {"password1": PASSWORD, "password2": PASSWORD})
    return Api(client=client)


def test_setup_is_harmless_when_repeated(command):
    command("setup", "--email", "Ada@example.com", "--name", "Ada")
    link = command("setup", "--email", "ada@example.com")
    assert (Tenant.objects.count(), Membership.objects.count()) == (1, 1)
    assert roles(set_password(link)) == {"workbench": "owner"}
    with pytest.raises(CommandError, match="another owner"):
        command("setup", "--email", "eve@example.com")


def test_seed_sets_up_once_and_never_on_a_public_hub(command, configure):
    assert len(command("seed", "--json")) == 4
    assert command("seed", "--json") == []
    assert command("tenant", "tree").splitlines()[:3] == [
        "Workbench (workbench)",
        "├── Acme (acme)",
        "│   ├── Launch Team (acme-launch)",
    ]
    configure(base_url="https://hub.example.com")
    with pytest.raises(CommandError, match="public"):
        command("seed")


def test_user(cast, command):
    made = command("user", "create", "new@example.com", "--json")
    assert set_password(made["passwordLink"]).get("me", 200)["id"] == made["id"]
    assert set_password(command("user", "reset-password", cast.olga.email)).get("me", 200)["operator"]
    Authenticator.objects.create(user=cast.olga.user, type="totp", data={})
    command("user", "reset-mfa", cast.olga.email)
    assert not Authenticator.objects.exists()
    assert "new@example.com" in command("user", "list")


def test_token(cast, command):
    api = Api(command("token", "create", "--user", cast.cy.email, "--name", "Script"))
    api.get("me", 200)
    command("token", "revoke", command("token", "list", "--json")[-1]["id"])
    assert api.get("me").status_code == 401
    with pytest.raises(CommandError, match="either"):
        command("token", "create", "--name", "Neither")


def test_tenant(cast, command):
    made = command("tenant", "create", "Team", "--parent", "acme", "--owner", cast.nia.email, "--json")
    assert roles(cast.nia.api) == {"team": "owner"}
    command("tenant", "update", "team", "--name", "Crew")
    command("tenant", "icon", "team", "--color", "red")
    command("tenant", "move", "team", "globex")
    shown = command("tenant", "show", made["id"], "--json")
    assert (shown["parentId"], shown["icon"]) == (cast.globex.id, {"monogram": "C", "color": "red"})
    with pytest.raises(CommandError, match="--yes"):
        command("tenant", "delete", "team")
    command("tenant", "delete", "team", "--yes")
    assert [row["slug"] for row in command("tenant", "list", "--json")] == ["workbench", "acme", "globex"]


def test_member(cast, command):
    command("member", "add", "acme", cast.nia.email)
    command("member", "update", "acme", "Nia", "--role", "admin")
    command("member", "remove", "acme", cast.ben.email)
    assert [row["name"] for row in command("member", "list", "acme", "--role", "admin", "--json")] == ["Nia"]
    Api(command("member", "add-agent", "acme", "CI")).get("tenants/acme", 200)
    with pytest.raises(CommandError, match="no owner"):
        command("member", "remove", "acme", cast.ada.email)
    assert command("audit", "acme", "--limit", "1", "--json")[0]["actor"]["label"] == "Command line"


def test_invite(cast, command):
    path = urlsplit(command("invite", "create", "acme", "--max-uses", "2", "--expires", "2999-01-01")).path
    cast.nia.browser.post(path)
    (listed,) = command("invite", "list", "acme", "--json")
    assert (listed["uses"], listed["expiresAt"]) == (1, "2999-01-01T00:00:00Z")
    command("invite", "revoke", "acme", listed["id"])
    assert cast.gus.browser.post(path).status_code == 409


def test_access_policy(cast, command):
    command(
        "access-policy", "set", "acme", "--self-signup", "allowed-domains", "--allowed-domains", "a.example,b.example"
    )
    assert command("access-policy", "try", "acme", "x@b.example", "--json")["admitted"] is True
    assert "WORKBENCH_SIGNUP=open" in command("access-policy", "show", "acme")
