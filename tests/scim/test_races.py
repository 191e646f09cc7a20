"""A provider sends many requests at once, and repeats those that seem slow."""

from functools import partial

import pytest

from accesspolicy.actions.members import update_member
from accesspolicy.actions.restructuring import delete_bench
from accesspolicy.scim.models import ScimUser
from tenancy.models import GroupMember, Membership
from tests.support.cleanups import finish_cleanups
from tests.support.racing import race
from tests.support.scim import Provider, verify_domain
from tests.support.usage import at, entitle

pytestmark = pytest.mark.postgres


@pytest.fixture
def providers(committed_cast):
    verify_domain(committed_cast.acme, "acme.test")
    return [Provider(committed_cast.acme) for _ in range(4)]


def at_once(providers, *steps):
    return race(*(partial(step, okta) for step, okta in zip(steps, providers, strict=False)))


def test_a_repeated_creation_makes_one_user(providers):
    ids = at_once(providers, *[lambda okta: okta.add_user("kim@acme.test", status=(201, 409))] * 4)
    assert list(filter(None, ids)) == [ScimUser.objects.get().id]


def test_two_users_with_one_address_get_one_member(providers):
    email = [{"value": "kim@acme.test"}]
    at_once(providers, *(lambda okta, name=name: okta.add_user(name, emails=email) for name in "abcd"))
    assert sorted(ScimUser.objects.values_list("problem", flat=True)) == ["", *["duplicate_address"] * 3]


def test_the_last_seat_goes_once(committed_cast, providers):
    entitle(committed_cast.acme.id, seats=4)
    at_once(providers, *(lambda okta, name=name: okta.add_user(f"{name}@acme.test") for name in "abcd"))
    assert sorted(ScimUser.objects.values_list("problem", flat=True)) == ["", *["quota_exceeded"] * 3]


def test_changes_to_one_user_all_hold(providers):
    id_, group = providers[0].add_user("kim@acme.test"), providers[0].add_group("Sales")
    at_once(
        providers,
        lambda okta: okta.set(id_, active=False),
        lambda okta: okta.set(id_, title="Lead"),
        lambda okta: okta.set(id_, userName="kim.ng@acme.test"),
        lambda okta: okta.patch(f"Groups/{group}", {"op": "add", "path": "members", "value": [{"value": id_}]}),
    )
    member = GroupMember.objects.get().principal
    assert (member.email, member.status) == ("kim.ng@acme.test", "suspended")
    assert providers[0].get(f"Users/{id_}")["title"] == "Lead"


def test_two_owners_are_not_both_deactivated(committed_cast, providers):
    update_member(at("acme"), committed_cast.ben.membership(committed_cast.acme).id, role="owner")
    ids = [providers[0].add_user(person.email) for person in (committed_cast.ada, committed_cast.ben)]
    at_once(providers, *(lambda okta, id_=id_: okta.set(id_, active=False, status=(200, 409)) for id_ in ids))
    assert Membership.objects.active().filter(tenant=committed_cast.acme, role="owner").count() == 1


def test_deleting_the_bench_meanwhile_ends_in_refusals_and_no_fault(providers):
    id_, refused = providers[0].add_user("kim@acme.test"), (401, 404)
    at_once(
        providers,
        lambda _: delete_bench(at("acme")),
        lambda okta: okta.add_user("new@acme.test", status=(201, *refused)),
        lambda okta: okta.set(id_, active=False, status=(200, *refused)),
        lambda okta: okta.add_group("Sales", id_, status=(201, *refused)),
    )
    finish_cleanups()
    assert not ScimUser.objects.exists()
