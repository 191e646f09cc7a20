"""Whom a bench's verified domains let its provider make a member."""

import pytest

from accesspolicy.sso.models import Domain
from accesspolicy.sso.people import belongs_outside, ensure_member
from tenancy.authz.actors import COMMAND_LINE
from tenancy.errors import Refusal
from tenancy.models import User
from tests.support.usage import entitle


@pytest.fixture
def domain(cast):
    return Domain.objects.create(tenant=cast.acme, name="example.com", verified=True, vouched_for=True)


def ensure(cast, address):
    return ensure_member(COMMAND_LINE, cast.acme.id, address, name="New", via="sso")


def test_a_new_person_joins_that_bench_and_not_the_root(cast, domain):
    member, is_new = ensure(cast, "new@example.com")
    assert is_new
    assert [(each.tenant, each.role) for each in member.user.memberships.all()] == [(cast.acme, "member")]
    assert ensure(cast, "new@example.com") == (member, False)
    assert not belongs_outside(member.user, cast.acme.id)
    assert belongs_outside(cast.gus.user, cast.acme.id)


@pytest.mark.parametrize(
    ("address", "change", "code"),
    [
        ("new@sub.example.com", {}, "domain_not_verified"),
        ("new@example.com", {"verified": False}, "domain_not_verified"),
        ("new@example.com", {"lapsed": True}, "domain_lapsed"),
        ("new@example.com", {"vouched_for": False}, "signup_closed"),
        ("sue@example.com", {}, "member_suspended"),
        ("rex@example.com", {}, "member_removed"),
    ],
)
def test_who_is_refused(cast, domain, address, change, code):
    Domain.objects.update(**change)
    with pytest.raises(Refusal) as refused:
        ensure(cast, address)
    assert refused.value.code == code


def test_with_no_seat_no_account_is_left_behind(cast, domain):
    entitle(cast.acme.id, seats=3)
    with pytest.raises(Refusal) as refused:
        ensure(cast, "new@example.com")
    assert refused.value.code == "quota_exceeded"
    assert not User.objects.filter(email="new@example.com").exists()
