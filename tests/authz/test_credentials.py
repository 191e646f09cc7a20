"""A credential has only the powers that are listed for its kind, and only where it reaches."""

from dataclasses import replace

import pytest
from django.test import Client, RequestFactory

from accesspolicy.actions.creation import create_bench
from accesspolicy.joining.invites import InviteJudge
from accesspolicy.models import Invite
from tenancy.actions.tokens import create_partner_token, create_user_token
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.credentials import Credential, CredentialKind, bearer_credential, naming, session_credential
from tenancy.authz.gate import ask_about, identify, look_up
from tenancy.errors import Forbidden, Unauthenticated
from tenancy.models import Group, GroupMember
from tests.support.cast import PASSWORD
from tests.support.grants import store_grants


def confined(person, bench):
    return Credential(CredentialKind.SESSION, person.id, reach=bench.id)


@pytest.mark.parametrize("kind", ["new kind", CredentialKind.BENCH])
def test_a_kind_that_is_not_listed_identifies_nobody(cast, kind):
    with pytest.raises(Unauthenticated):
        identify(Credential(kind, cast.olga.id))


def test_naming_an_operator_is_not_enough_to_make_a_token(cast):
    with pytest.raises(Forbidden, match="Sign in instead"):
        create_partner_token(identify(naming(cast.olga.id)), name="Mine")


def test_an_invite_by_an_unknown_kind_of_maker_is_void(cast):
    cast.ada.api.post("tenants/acme/invites", {}, 201)
    Invite.objects.update(maker_kind="other")
    assert InviteJudge().state(Invite.objects.get()) == "revoked"


def test_a_session_says_how_and_when_it_signed_in(cast):
    client, request = Client(), RequestFactory().get("/")
    client.post("/accounts/login/", {"login": cast.ada.email, "password": PASSWORD})
    request.session = client.session
    cast.ada.user.refresh_from_db()
    sign_in = session_credential(request, cast.ada.user).sign_in
    assert sign_in.methods == ("password",)
    assert abs(sign_in.at - cast.ada.user.last_login).total_seconds() < 60


def test_a_confined_credential_reaches_its_bench_and_those_under_it(cast):
    child = create_bench(COMMAND_LINE, name="Child", parent="acme")
    for bench in (cast.acme, child, cast.globex):
        cast.olga.join(bench)
    slugs = ["acme", "child", "globex", cast.root.slug]
    assert [bool(look_up(confined(cast.olga, cast.acme), slug)[1]) for slug in slugs] == [True, True, False, False]


def test_a_confined_credential_has_no_operators_power(cast):
    actor, access = look_up(confined(cast.olga, cast.acme), "acme")
    assert (actor.operator, access) == (False, None)


def test_a_confined_credential_makes_no_unconfined_token(cast):
    made = create_user_token(identify(confined(cast.ada, cast.acme)), cast.ada.user, name="Mine")
    assert identify(bearer_credential(f"Bearer {made.secret}")).credential.reach == cast.acme.id


def test_asking_about_many_at_once_gives_what_asking_about_each_does(cast):
    tokens = [cast.ada.token, cast.agent.token.secret, cast.partner_token.secret, "wbu_unknown"]
    credentials = [bearer_credential(f"Bearer {token}") for token in tokens]
    credentials += [naming(person.id) for person in (cast.olga, cast.ben, cast.cy, cast.sue, cast.gus)]
    body = {"effect": "deny", "action": "read", "resource": "x"}
    for subject in ({"role": "member"}, {"principalId": cast.cy.membership(cast.acme).id}):
        cast.ada.api.post("tenants/acme/grants", body | subject, 201)
    visits = [(credential, bench) for credential in credentials for bench in ("acme", cast.globex.id, "none")] * 2
    for name in "AB":
        group = Group.objects.create(tenant=cast.acme, name=name)
        store_grants(cast.acme, [("allow", "approve", name)], group=group)
        GroupMember.objects.create(group=group, principal=cast.cy.membership(cast.acme), tenant=cast.acme)

    def seen(access):
        tiers = access and [{rule.grant_id for each in tier for rule in each.rules} for tier in access.as_member.tiers]
        return access and (replace(access, as_member=access.member_role), tiers)

    assert [len(tier) for tier in seen(cast.cy.access(cast.acme))[1]] == [1, 2, 1]
    assert list(map(seen, ask_about(visits))) == [seen(ask_about([visit])[0]) for visit in visits]
