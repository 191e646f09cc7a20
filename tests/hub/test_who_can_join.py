import pytest
from hypothesis import given
from hypothesis import strategies as st

from accesspolicy.joining.signup_gate import Rules, judge
from tenancy.text.addresses import domain_allowed, normal_address
from tests.support.api import refusal
from tests.support.signup import roles

POLICY = "tenants/acme/access-policy"
CORP = ["corp.example"]


@pytest.mark.parametrize(
    ("email", "verified", "rules", "verdict"),
    [
        ("nope", False, Rules("open"), "invalid_email"),
        ("a@corp.example", False, Rules("open"), "email_unverified"),
        ("a@corp.example", False, Rules("open", allow_unverified=True), "policy_open"),
        ("a@corp.example", True, Rules("off", env_open=True), "signup_closed"),
        ("a@else.example", True, Rules("open", env_domains=CORP), "policy_open"),
        ("A@CORP.example", True, Rules("allowed-domains", CORP), "policy_domain_match"),
        ("a@sub.corp.example", True, Rules("allowed-domains", CORP, env_open=True), "domain_not_allowed"),
        ("a@corp.example", True, Rules(env_domains=CORP), "signup_closed"),
        ("a@corp.example", True, Rules(env_open=True), "env_open"),
        ("a@corp.example", True, Rules(env_open=True, env_domains=CORP), "env_open"),
        ("a@evilcorp.example", True, Rules(env_open=True, env_domains=CORP), "domain_not_allowed"),
    ],
)
def test_the_gate(email, verified, rules, verdict):
    assert judge(email, verified=verified, rules=rules) == verdict


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        (" Ada.L+tag@Example.COM ", "ada.l+tag@example.com"),
        ("a@faß.de", "a@xn--fa-hia.de"),
        ("\u212aim@example.com", None),
        ("a@example.com\nBcc: b@example.com", None),
        ("a@@example.com", None),
        ("a" * 250 + "@example.com", None),
    ],
)
def test_the_normal_form_of_an_address(typed, normal):
    assert normal_address(typed) == normal


@given(st.emails() | st.text())
def test_normalising_twice_changes_nothing(text):
    address = normal_address(text)
    assert address is None or (address.isascii() and normal_address(address) == address)


def test_a_wildcard_matches_subdomains_only():
    matches = [
        domain_allowed(f"a@{host}", ["*.corp.example"]) for host in ("x.corp.example", "corp.example", "xcorp.example")
    ]
    assert matches == [True, False, False]


def test_domains_are_normalised_and_required(cast):
    api = cast.ben.api
    assert refusal(api.patch(POLICY, {"selfSignup": "allowed-domains"})) == (400, "domains_required")
    assert refusal(api.patch(POLICY, {"allowedDomains": ["not a domain"]})) == (400, "invalid_domain")
    assert api.get(POLICY, 200)["source"] == "env"
    saved = api.patch(
        POLICY, {"selfSignup": "allowed-domains", "allowedDomains": [" @Bücher.example", "*.B.example"]}, 200
    )
    assert saved["allowedDomains"] == ["xn--bcher-kva.example", "*.b.example"]
    assert api.get(f"{POLICY}/verdict?email=a@x.b.example", 200)["reason"] == "policy_domain_match"


def test_only_an_owner_changes_who_creates_and_that_leaves_signup_unset(cast):
    assert refusal(cast.ben.api.patch(POLICY, {"tenancyCreation": "owners-admins"})) == (403, "owner_required")
    assert cast.ada.api.patch(POLICY, {"tenancyCreation": "none"}, 200)["source"] == "env"


def test_the_root_can_follow_the_environment_again(cast, configure):
    configure(signup_open=True)
    path = "tenants/workbench/access-policy"
    assert cast.olga.api.patch(path, {"selfSignup": "off"}, 200)["selfSignup"] == "off"
    restored = cast.olga.api.patch(path, {"selfSignup": None}, 200)
    assert (restored["selfSignup"], restored["source"]) == ("open", "env")


def test_joining_a_bench(cast, configure):
    configure(signup_open=True)
    assert cast.nia.api.post("tenants/acme/join").status_code == 404
    cast.ada.api.patch(POLICY, {"selfSignup": "allowed-domains", "allowedDomains": CORP}, 200)
    assert refusal(cast.nia.api.post("tenants/acme/join")) == (403, "domain_not_allowed")
    cast.ada.browser.post("/t/acme/who-can-join/", {"self_signup": "open", "tenancy_creation": "owners"})
    assert refusal(cast.rex.api.post("tenants/acme/join")) == (403, "member_removed")
    assert refusal(cast.sue.api.post("tenants/acme/join")) == (403, "member_suspended")
    assert cast.nia.browser.get("/join/acme/").status_code == 200
    assert roles(cast.nia.api) == {}
    assert cast.nia.browser.post("/join/acme/")["Location"] == "/t/acme/"
    assert roles(cast.nia.api) == {"acme": "member"}


def test_a_list_of_domains_that_would_not_apply_to_the_root_is_refused(cast):
    response = cast.olga.api.patch("tenants/workbench/access-policy", {"allowedDomains": CORP})
    assert refusal(response) == (400, "self_signup_required")
