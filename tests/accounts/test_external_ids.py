import pytest

from tenancy.actions.accounts import set_external_id
from tenancy.authz.actors import COMMAND_LINE
from tenancy.errors import Conflict
from tests.support.api import refusal

NEW = {"email": "new@example.com", "externalId": "auth0|Ab12"}


def test_an_account_is_found_by_its_exact_external_id(cast):
    made = cast.partner.post("users", NEW, 201)
    assert made["externalId"] == "auth0|Ab12"
    assert cast.partner.rows("users?externalId=auth0%7CAb12") == [made]
    assert cast.partner.rows("users?externalId=auth0%7Cab12") == []


def test_a_blank_filter_finds_nobody(cast):
    assert cast.partner.rows("users?externalId=") == []


def test_two_accounts_cannot_share_an_external_id(cast):
    cast.partner.post("users", NEW, 201)
    assert refusal(cast.partner.post("users", {**NEW, "email": "other@example.com"})) == (409, "external_id_taken")
    with pytest.raises(Conflict):
        set_external_id(COMMAND_LINE, cast.cy.user, NEW["externalId"])


def test_many_accounts_can_have_none(cast):
    made = [cast.partner.post("users", {"email": f"{name}@example.org", "externalId": ""}, 201) for name in "ab"]
    assert [each["externalId"] for each in made] == [None, None]


@pytest.mark.parametrize("external_id", ["x" * 256, "a\nb"])
def test_an_external_id_is_one_short_line(cast, external_id):
    assert refusal(cast.partner.post("users", {**NEW, "externalId": external_id})) == (400, "invalid_external_id")
