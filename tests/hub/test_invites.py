from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.core import mail
from django.test import Client
from django.utils import timezone

from accesspolicy.models import Invite
from tenancy.models import Membership, User
from tests.support.api import Api, refusal
from tests.support.cast import PASSWORD, Person
from tests.support.racing import race
from tests.support.signup import mailed_path, roles, sign_in, sign_up, sign_up_and_verify

INVITES = "tenants/acme/invites"


def invite(person, **body):
    made = person.api.post(INVITES, body, 201)
    return made | {"path": urlsplit(made["url"]).path}


def accept(person, made):
    return person.api.post("invites/accept", {"token": made["token"]})


def headless_signup(address, made):
    api = Api(headers={"X-Invite-Token": made["token"]})
    return api.post("auth/app/v1/auth/signup", {"email": address, "password": PASSWORD})


def test_defaults_and_the_token_is_never_seen_again(cast):
    made = invite(cast.ben)
    assert (made["role"], made["maxUses"], made["email"]) == ("member", 1, None)
    assert abs(Invite.objects.get().expires_at - timezone.now() - timedelta(days=7)) < timedelta(minutes=1)
    for path in (INVITES, "tenants/acme/audit-events"):
        assert made["token"].encode() not in cast.ada.api.get(path).content
    assert mail.outbox == []


def test_send_mails_the_link(cast):
    made = invite(cast.ben, email="New@Example.com", send=True)
    assert mailed_path("new@example.com") == made["path"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"role": "owner", "email": "a@example.com"}, (403, "role_above_own")),
        ({"email": "nope"}, (400, "invalid_email")),
        ({"send": True}, (400, "email_required")),
        ({"maxUses": 0}, (400, "invalid_max_uses")),
        ({"maxUses": 1001}, (400, "invalid_max_uses")),
        ({"expiresAt": "2001-01-01T00:00:00Z"}, (400, "invalid_expiry")),
    ],
)
def test_bad_invites_are_refused(cast, body, expected):
    assert refusal(cast.ben.api.post(INVITES, body)) == expected
    assert not Invite.objects.exists()


def test_only_an_invite_with_an_address_makes_an_owner(cast):
    assert refusal(cast.ada.api.post(INVITES, {"role": "owner"})) == (400, "email_required")
    made = invite(cast.ada, role="owner", email=cast.nia.email)
    assert refusal(accept(cast.gus, made)) == (403, "invite_email_mismatch")
    assert accept(cast.nia, made).json()["role"] == "owner"


def test_a_link_opened_by_a_mail_scanner_still_works(cast):
    made = invite(cast.ben)
    for client in (Client(), cast.nia.browser):
        assert client.head(made["path"]).status_code == client.get(made["path"]).status_code == 200
    Client().post(made["path"])
    assert roles(cast.nia.api) == {}
    assert cast.nia.browser.post(made["path"])["Location"] == "/t/acme/"


def test_an_invitee_passes_closed_signup_and_verifies_in_another_browser(cast):
    cast.olga.api.patch("tenants/workbench/access-policy", {"selfSignup": "open"}, 200)
    laptop, phone = Client(), Client()
    laptop.get(invite(cast.ben, role="admin")["path"])
    sign_up(laptop, "new@example.com")
    assert not Membership.objects.filter(user__email="new@example.com").exists()
    phone.post(mailed_path("new@example.com"))
    assert sign_in(phone, "new@example.com").request["PATH_INFO"] == "/t/acme/"
    sign_in(laptop, "new@example.com")
    assert roles(Api(client=phone)) == {"acme": "admin"}


def test_someone_with_an_account_joins_by_signing_in(cast):
    client = Client()
    client.get(invite(cast.ben)["path"])
    sign_in(client, cast.gus.email)
    assert roles(cast.gus.api) == {"globex": "owner", "acme": "member"}


def test_an_invite_with_an_address_opens_only_that_account(cast):
    made = invite(cast.ben, email="new@example.com")
    assert headless_signup("other@example.com", made).json()["errors"][0]["code"] == "invite_email_mismatch"
    assert headless_signup("new@example.com", made).status_code == 401
    assert not User.objects.get(email="new@example.com").email_verified


def test_an_invite_revoked_before_verification_admits_nobody(cast):
    made, client = invite(cast.ben), Client()
    client.get(made["path"])
    sign_up(client, "new@example.com")
    cast.ben.api.delete(f"{INVITES}/{made['id']}", 204)
    assert b"invite was revoked" in client.post(mailed_path("new@example.com"), follow=True).content
    assert roles(Api(client=client)) == {}


def test_refusals(cast, time_machine):
    assert refusal(accept(cast.nia, {"token": "wbi_unknown"})) == (404, "not_found")
    spent, stale = invite(cast.ben), invite(cast.ben)
    accept(cast.gus, spent)
    assert refusal(accept(cast.nia, spent)) == (409, "invite_used_up")
    time_machine.move_to(timezone.now() + timedelta(days=8))
    assert refusal(accept(cast.nia, stale)) == (409, "invite_expired")


def test_an_invite_dies_for_good_when_its_maker_is_demoted(cast):
    made, ben = invite(cast.ben), f"tenants/acme/members/{cast.ben.membership(cast.acme).id}"
    cast.ada.api.patch(ben, {"role": "member"}, 200)
    cast.ada.api.patch(ben, {"role": "admin"}, 200)
    assert refusal(accept(cast.nia, made)) == (409, "invite_revoked")


def test_an_invite_dies_when_a_grant_takes_the_right_away(cast):
    made = invite(cast.ben)
    grant = {"role": "admin", "effect": "deny", "action": "manage", "resource": "invites"}
    cast.ada.api.post("tenants/acme/grants", grant, 201)
    assert refusal(accept(cast.nia, made)) == (409, "invite_revoked")
    assert cast.ada.api.rows(INVITES)[0]["status"] == "revoked"


def test_a_member_keeps_the_higher_role_and_a_second_click_undoes_no_demotion(cast):
    made = invite(cast.ada, role="admin", maxUses=5)
    assert accept(cast.ada, made).json()["role"] == "owner"
    assert accept(cast.cy, made).json()["role"] == "admin"
    cast.ada.api.patch(f"tenants/acme/members/{cast.cy.membership(cast.acme).id}", {"role": "member"}, 200)
    assert accept(cast.cy, made).json()["role"] == "member"
    assert Invite.objects.get().uses == 1


def test_only_a_later_invite_undoes_a_removal_and_none_a_suspension(cast):
    earlier = invite(cast.ada, maxUses=5)
    cast.ada.api.delete(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}", 204)
    assert refusal(accept(cast.ben, earlier)) == (403, "member_removed")
    later = invite(cast.ada, maxUses=5)
    assert accept(cast.ben, later).json()["role"] == "member"
    assert refusal(accept(cast.sue, later)) == (403, "member_suspended")


def test_an_invitee_does_not_also_join_an_open_root(cast, configure):
    configure(signup_open=True, allowed_email_domains=("corp.example",))
    client = Client()
    client.get(invite(cast.ben)["path"])
    assert roles(sign_up_and_verify("guest@example.org", client)) == {"acme": "member"}


def test_a_double_click_gives_one_membership(committed_cast):
    made, nia = invite(committed_cast.ben, maxUses=3), committed_cast.nia
    clients = [Api(nia.token) for _ in range(4)]
    answers = race(
        *(lambda api=api: api.post("invites/accept", {"token": made["token"]}, 200)["id"] for api in clients)
    )
    assert set(answers) == {nia.membership(committed_cast.acme).id}
    assert Invite.objects.get().uses == 1


def test_racing_people_never_pass_the_uses(committed_cast):
    made = invite(committed_cast.ben, maxUses=3)
    clients = [Person.create(f"racer{number}").api for number in range(8)]
    answers = race(
        *(lambda api=api: api.post("invites/accept", {"token": made["token"]}).status_code for api in clients)
    )
    assert sorted(answers) == [200] * 3 + [409] * 5


def test_racing_signups_never_pass_the_bound_on_a_links_mail(committed_cast):
    made = invite(committed_cast.ben, maxUses=2)
    for n in range(9):
        headless_signup(f"early{n}@example.com", made)
    answers = race(*(lambda n=n: headless_signup(f"p{n}@example.com", made).status_code for n in range(6)))
    assert sorted(answers) == [401] * 2 + [403] * 4


def test_an_unverified_account_keeps_an_invite_through_verification_elsewhere(cast, configure):
    configure(signup_open=True)
    laptop, phone = Client(), Client()
    sign_up(Client(), "new@example.com")
    laptop.get(invite(cast.ben)["path"])
    sign_in(laptop, "new@example.com")
    phone.post(mailed_path("new@example.com"))
    sign_in(phone, "new@example.com")
    assert roles(Api(client=phone)) == {"acme": "member"}


def test_a_bench_from_the_landing_zone_mails_a_hundred_invites_a_day(cast, configure):
    configure(signup_open=True)
    cast.nia.api.post("tenants", {"name": "Buy now"}, 201)
    cast.nia.api.post("tenants", {"name": "Under it", "parentId": "buy-now"}, 201)
    body = {"email": "victim@example.com", "send": True}
    for slug in ["buy-now", "under-it"] * 50:
        cast.nia.api.post(f"tenants/{slug}/invites", body, 201)
    assert refusal(cast.nia.api.post("tenants/buy-now/invites", body)) == (429, "too_much_mail")
    assert len(mail.outbox) == 100
    cast.nia.api.post("tenants/buy-now/invites", {}, 201)
