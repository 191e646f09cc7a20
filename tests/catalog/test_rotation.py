import pytest
from allauth.mfa.models import Authenticator
from django.core.management import CommandError

from tenancy import encryption
from tenancy.actions.key_rotation import BATCH, check_secrets, rotate_keys
from tenancy.catalog.actions import create_row, update_row
from tenancy.catalog.models import Credential
from tenancy.encryption import seal, unseal
from tests.support.api import refusal
from tests.support.racing import race

RESOLVE = "tenants/acme/credentials/key/resolve"


def test_rotation_step_by_step(cast, configure, command):
    configure(encryption_keys=("old",))
    create_row(cast.ada.access(cast.acme), Credential, name="key", secret="sk-é")

    configure(encryption_keys=("new",))
    assert refusal(cast.partner.post(RESOLVE)) == (409, "wrong_encryption_key")
    assert "1 in catalog.Credential" in check_secrets(sample=True).problem
    with pytest.raises(CommandError, match="WORKBENCH_OLD_ENCRYPTION_KEYS"):
        command("rotate-keys")

    configure(encryption_keys=("new", "old"))
    assert check_secrets().problem is None
    with pytest.raises(CommandError, match="not under the present key"):
        command("rotate-keys", "--check")
    assert command("rotate-keys", "--json") == {"current": 0, "reencrypted": 1, "unreadable": 0}
    assert command("rotate-keys", "--check", "--json") == {"current": 1, "outdated": 0, "unreadable": 0}

    configure(encryption_keys=("new",))
    assert cast.partner.post(RESOLVE, status=200)["secret"] == "sk-é"


def test_secrets_in_json_and_in_plain_text_are_rotated_too(cast, configure, monkeypatch):
    monkeypatch.setattr(encryption, "_json_columns", {})
    encryption.register_sealed_json("mfa.Authenticator", "data", keys=["seed", "codes"])
    configure(encryption_keys=("old",))
    old = seal("a")
    configure(allow_plaintext_secrets=True)
    data = {"seed": old, "codes": [old, seal("b")], "name": "plain:not a secret", "used": 3}
    row = Authenticator.objects.create(user=cast.ada.user, type="recovery_codes", data=data)
    configure(encryption_keys=("new", "old"))
    assert rotate_keys().outdated == 3
    configure(encryption_keys=("new",))
    row.refresh_from_db()
    assert [unseal(text) for text in [row.data["seed"], *row.data["codes"]]] == ["a", "a", "b"]
    assert (row.data["name"], row.data["used"], check_secrets().current) == ("plain:not a secret", 3, 3)


def test_a_sealed_field_refuses_a_bare_secret(cast):
    with pytest.raises(ValueError, match="seal"):
        Credential.objects.create(tenant=cast.acme, name="key", secret="bare")


def test_rotation_loses_no_concurrent_write(committed_cast, configure):
    configure(encryption_keys=("old",))
    Credential.objects.bulk_create(
        Credential(tenant=committed_cast.acme, name=str(n), secret=seal("before")) for n in range(BATCH + 20)
    )
    configure(encryption_keys=("new", "old"))
    access = committed_cast.ada.access(committed_cast.acme)
    # From the far end of the first batch, which the rotation reads long before it writes.
    names = list(Credential.objects.order_by("pk").values_list("name", flat=True))[BATCH - 40 : BATCH][::-1]
    race(rotate_keys, lambda: [update_row(access, Credential, name, secret="after") for name in names])
    configure(encryption_keys=("new",))
    assert {row.name for row in Credential.objects.all() if unseal(row.secret) == "after"} == set(names)
