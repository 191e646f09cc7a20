"""An account as support sees it. No secret and no session's key is in any of it."""

from datetime import datetime
from typing import Any

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from allauth.usersessions.models import UserSession
from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from typing_extensions import TypedDict

from accesspolicy.oidc.models import AppSignIn
from accesspolicy.oidc.presenters import AppSignInData, app_sign_in_data
from accesspolicy.sso.models import Connection, Identity, ProviderSession
from accesspolicy.sso.signin.sessions import provider_sessions
from accesspolicy.support.rules import is_beyond
from tenancy.authz.actors import Actor
from tenancy.authz.operators import is_operator
from tenancy.models import Kind, Membership, User, Viewing
from tenancy.presenters import UserData, user_data
from tenancy.text.links import absolute

MAX_LISTED = 100


class AccountBenchData(TypedDict):
    principalId: str
    tenantId: str
    name: str
    slug: str
    role: str
    status: str
    createdAt: datetime


class FactorData(TypedDict):
    type: str
    name: str | None
    lastUsedAt: datetime | None
    createdAt: datetime


class SignInProviderData(TypedDict):
    name: str
    # The bench whose own provider it is.
    tenantId: str | None
    subject: str
    createdAt: datetime


class SessionData(TypedDict):
    ip: str | None
    userAgent: str | None
    # The bench whose provider opened it.
    tenantId: str | None
    createdAt: datetime


class SignInsData(TypedDict):
    hasPassword: bool
    factors: list[FactorData]
    providers: list[SignInProviderData]
    sessions: list[SessionData]
    appSignIns: list[AppSignInData]


class AccountData(UserData):
    operator: bool
    lastSignInAt: datetime | None
    createdAt: datetime
    benches: list[AccountBenchData]
    # Null where a partner asks about an operator.
    signIn: SignInsData | None


class ViewingData(TypedDict):
    principalId: str
    url: str
    expiresAt: datetime


def bench_data(member: Membership) -> AccountBenchData:
    return {
        "principalId": member.id,
        "tenantId": member.tenant_id,
        "name": member.tenant.name,
        "slug": member.tenant.slug,
        "role": member.role,
        "status": member.status,
        "createdAt": member.created_at,
    }


def factors_of(user: User) -> list[FactorData]:
    return [
        {"type": row.type, "name": row.data.get("name"), "lastUsedAt": row.last_used_at, "createdAt": row.created_at}
        for row in Authenticator.objects.filter(user=user).order_by("created_at")[:MAX_LISTED]
    ]


def providers_of(user: User) -> list[SignInProviderData]:
    identities = {row.realm: row for row in Identity.objects.filter(user=user)}
    hubs: list[SignInProviderData] = [
        {"name": row.provider, "tenantId": None, "subject": row.uid, "createdAt": row.date_joined}
        for row in SocialAccount.objects.filter(user=user).order_by("id")
    ]
    return hubs + [
        {"name": row.name, "tenantId": row.tenant_id, "subject": identity.subject, "createdAt": identity.created_at}
        for row in Connection.objects.filter(realm__in=identities).order_by("created_at")
        for identity in [identities[row.realm]]
    ]


def session_data(row: Any) -> SessionData:
    if isinstance(row, ProviderSession):
        return {"ip": None, "userAgent": None, "tenantId": row.tenant_id, "createdAt": row.created_at}
    return {"ip": row.ip, "userAgent": row.user_agent, "tenantId": None, "createdAt": row.created_at}


def app_sign_ins_of(user: User) -> QuerySet[AppSignIn]:
    live = AppSignIn.objects.filter(principal__user=user, generation__gt=0, expires_at__gt=timezone.now())
    return live.select_related("app", "principal__tenant")


def sign_ins_data(user: User) -> SignInsData:
    live = Session.objects.filter(session_key=OuterRef("session_key"), expire_date__gt=timezone.now())
    own = UserSession.objects.filter(Exists(live), user=user).order_by("-created_at")
    return {
        "hasPassword": user.has_usable_password(),
        "factors": factors_of(user),
        "providers": providers_of(user),
        "sessions": [session_data(row) for rows in (own, provider_sessions(user.id)) for row in rows[:MAX_LISTED]],
        "appSignIns": list(map(app_sign_in_data, app_sign_ins_of(user).order_by("-refreshed_at")[:MAX_LISTED])),
    }


def account_data(actor: Actor, user: User) -> AccountData:
    members = user.memberships.filter(tenant__kind=Kind.BENCH).select_related("tenant").order_by("created_at", "id")
    return {
        **user_data(user),
        "operator": is_operator(user),
        "lastSignInAt": user.last_login,
        "createdAt": user.created_at,
        "benches": list(map(bench_data, members[:MAX_LISTED])),
        "signIn": None if is_beyond(actor, user) else sign_ins_data(user),
    }


def viewing_data(viewing: Viewing) -> ViewingData:
    url = absolute(viewing.member.tenant.get_absolute_url())
    return {"principalId": viewing.member_id, "url": url, "expiresAt": viewing.expires_at}
