"""The address guard, as pure functions: nothing here opens a connection."""

from ipaddress import IPv4Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenancy.errors import Invalid
from tenancy.outbox.destinations import clean_allowance, clean_url, require_permitted


def permitted(address, *allowed, host="app.example.com"):
    try:
        require_permitted(host, address, [clean_allowance(entry) for entry in allowed])
    except Invalid:
        return False
    return True


NOT_PUBLIC = """0.0.0.0 127.0.0.1 127.9.9.9 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.100 224.0.0.1
255.255.255.255 198.18.0.1 :: ::1 fe80::1 fe80::1%lo fc00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1
2002:a00:1:: 2001::1 nonsense"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_what_is_not_public_is_refused(address):
    assert not permitted(address)


def test_public_and_listed_addresses_pass():
    assert permitted("93.184.216.34")
    assert permitted("2606:2800:220:1::1")
    assert permitted("10.1.2.3", "10.0.0.0/8")
    assert permitted("10.1.2.3", "App_1", host="app_1")
    assert permitted("::1", "::1")
    assert not permitted("192.168.1.1", "10.0.0.0/8", "127.0.0.1", "app")


@given(st.ip_addresses(v=4) | st.ip_addresses(network="10.0.0.0/8"))
def test_an_address_in_disguise_is_never_better_off(address: IPv4Address):
    assert permitted(f"::ffff:{address}") == permitted(str(address))
    assert not permitted(f"64:ff9b::{address}")


def test_a_url_is_stored_as_it_will_be_requested():
    cleaned = clean_url(" HTTPS://Bücher.Example:8443/a b/é%2F?x=ü&y=1#top ", [])
    assert cleaned == "https://xn--bcher-kva.example:8443/a%20b/%C3%A9%2F?x=%C3%BC&y=1"


@pytest.mark.parametrize(
    ("url", "code"),
    [
        *(
            (url, "invalid_url")
            for url in ["", "example.com", "ftp://example.com", "http://", "http://a b/", "http://["]
        ),
        *(
            (url, "invalid_url")
            for url in ["http://a:b@example.com", "http://example.com:99999", "http://a.example/\r\nX"]
        ),
        *((url, "invalid_url") for url in ["http://2130706433/", "http://0x7f.1/", "http://a.example/" + "é" * 1000]),
        *((url, "private_address") for url in ["http://127.0.0.1:9/", "http://[::1]/", "http://localhost/"]),
    ],
)
def test_a_bad_url_is_refused(url, code):
    with pytest.raises(Invalid) as refusal:
        clean_url(url, [])
    assert refusal.value.code == code


@given(st.text())
def test_any_text_is_refused_or_cleaned_for_good(text):
    try:
        cleaned = clean_url(f"https://{text}", [])
    except Invalid:
        return
    assert cleaned.isascii()
    assert clean_url(cleaned, []) == cleaned
