from typing import Literal

from django.conf import settings
from typing_extensions import TypedDict

from accesspolicy.actions.account_deletion import delete_account
from accesspolicy.joining.signup_gate import Verdict
from accesspolicy.signin.signup import why_not_admitted
from accesspolicy.signin.visitors import signed_in_at
from tenancy import directory
from tenancy.actions import accounts
from tenancy.db.rows import PrincipalRow
from tenancy.models import Tenant, User
from tenancy.presenters import PrincipalData, UserData, principal_data, user_data
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, light_page, page
from tenancy.rest.views import HubView, PublicView, Shortcut, endpoint


class AuthConfigData(TypedDict):
    signupMode: Literal["open", "closed"]
    emptyHub: bool


class MeData(UserData):
    operator: bool
    notAdmitted: Verdict | None


class Profile(Body):
    name: str


class NewUser(Body):
    email: str
    name: str = ""
    email_verified: bool = False
    external_id: str | None = None
    password_hash: str | None = None


class PrincipalQuery(PageQuery):
    kind: Literal["bench", "workbench", "dm"] | None = None


class UserQuery(PageQuery):
    exact = ("email", "externalId")

    email: str | None = None
    external_id: str | None = None
    q: str = ""


class AuthConfig(PublicView):
    @endpoint()
    def get(self) -> AuthConfigData:
        """Learn whether to offer signup."""
        return {"signupMode": "open" if settings.HUB.signup_open else "closed", "emptyHub": not Tenant.objects.root()}


class Me(HubView):
    apps_may_read = True
    within_reach = ("GET",)

    def _describe(self, user: User) -> MeData:
        return {**user_data(user), "operator": self.actor.operator, "notAdmitted": why_not_admitted(user)}

    @endpoint()
    def get(self) -> MeData:
        """Read your account."""
        return self._describe(self.actor.person())

    @endpoint()
    def patch(self, body: Profile) -> MeData:
        """Change your name."""
        return self._describe(accounts.rename_account(self.actor, name=body.name))

    @endpoint()
    def delete(self) -> None:
        """Delete your account.

        Needs a session that signed in within the last five minutes.
        """
        delete_account(self.actor, signed_in_at=signed_in_at(self.request._request, self.actor))


class MyPrincipals(HubView):
    apps_may_read = True
    within_reach = ("GET",)
    shortcuts = {"GET": Shortcut.ON_THREAD}

    @endpoint()
    def get(self, query: PrincipalQuery) -> Page[PrincipalData]:
        """List your active memberships."""
        return light_page(directory.principal_listing(self.actor, query.kind), PrincipalRow, query, principal_data)


class Users(HubView):
    @endpoint()
    def get(self, query: UserQuery) -> Page[UserData]:
        """List accounts, search them, or find one by address or external id."""
        rows = accounts.accounts(self.actor, email=query.email, external_id=query.external_id)
        return page(directory.matching_accounts(rows, query.q), query, user_data)

    @endpoint(status=201)
    def post(self, body: NewUser) -> UserData:
        """Make an account.

        For operators and partners. `passwordHash` keeps the password that the person has elsewhere: bcrypt, Argon2,
        or Django's PBKDF2 or scrypt. Without it, they set one through the reset link.
        """
        return user_data(accounts.create_account(self.actor, **dict(body)))
