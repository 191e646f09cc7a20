import pytest

from accesspolicy.signin.claims import read_profile

IDA = {"email": "Ida@example.com"}
GOOGLE = {"iss": "https://accounts.google.com", "email_verified": True}


@pytest.mark.parametrize(
    ("id_token", "userinfo", "verified"),
    [
        (IDA, IDA, False),
        (IDA | {"email_verified": True}, IDA, True),
        (IDA, IDA | {"email_verified": "true"}, True),
        (IDA, IDA | {"email_verified": "false"}, False),
        (IDA | {"xms_edov": "1"}, IDA, True),
        (IDA | {"xms_edov": False}, IDA | {"email_verified": True}, False),
        ({"email": "other@example.com", "email_verified": True}, IDA, False),
        ({"email_verified": True}, IDA, False),
        (IDA | GOOGLE, {}, False),
        (IDA | GOOGLE | {"iss": "accounts.google.com"}, IDA | {"email_verified": True}, False),
        (IDA | GOOGLE | {"hd": "example.com"}, {}, True),
        (GOOGLE | {"email": "ida@gmail.com"}, {}, True),
        (GOOGLE | {"email": "ida@notgmail.com"}, {}, False),
        (GOOGLE | {"email": "ida@gmail.com", "email_verified": False}, {}, False),
    ],
)
def test_whether_an_address_is_verified(id_token, userinfo, verified):
    assert read_profile("corp", id_token, userinfo).verified is verified


@pytest.mark.parametrize("address", [None, "", 7, ["ida@example.com"], "not an address"])
def test_an_unusable_address_is_no_address(address):
    profile = read_profile("corp", {"email": address, "email_verified": True}, {})
    assert (profile.address, profile.verified) == (None, False)


@pytest.mark.parametrize(
    ("id_token", "userinfo", "name"),
    [
        ({"name": "Ida Berg"}, {"given_name": "I"}, "Ida Berg"),
        ({"given_name": "Ida"}, {"name": None, "family_name": "Berg"}, "Ida Berg"),
        ({"given_name": "Ida"}, {}, "Ida"),
        ({"name": {"first": "Ida"}}, {}, ""),
    ],
)
def test_the_name(id_token, userinfo, name):
    assert read_profile("corp", id_token, userinfo).name == name
