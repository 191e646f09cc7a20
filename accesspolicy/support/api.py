from accesspolicy.support import actions, viewing
from accesspolicy.support.presenters import AccountData, ViewingData, account_data, viewing_data
from accesspolicy.support.rules import account
from tenancy.rest.inputs import Body
from tenancy.rest.views import HubView, TenantView, endpoint


class AccountChange(Body):
    name: str = ""
    external_id: str | None = None
    disabled: bool = False


class NewViewing(Body):
    principal_id: str
    reason: str


class OneUser(HubView):
    @endpoint()
    def get(self, user_id: str) -> AccountData:
        """Read an account, with its benches, factors, providers and sessions.

        Each list holds at most 100.
        """
        return account_data(self.actor, account(self.actor, user_id))

    @endpoint()
    def patch(self, user_id: str, body: AccountChange) -> AccountData:
        """Rename, disable or enable an account, or set its external id."""
        user = actions.update_account(self.actor, user_id, **body.model_dump(exclude_unset=True, by_alias=False))
        return account_data(self.actor, user)


class PasswordReset(HubView):
    @endpoint()
    def post(self, user_id: str) -> None:
        """Mail a person a link that sets a new password."""
        actions.send_password_reset(self.actor, user_id)


class MfaReset(HubView):
    @endpoint()
    def post(self, user_id: str) -> None:
        """Remove a person's second factors, and end their sessions."""
        actions.reset_factors(self.actor, user_id)


class SignOut(HubView):
    @endpoint()
    def post(self, user_id: str) -> None:
        """End a person's sessions, sign-ins to apps and user tokens."""
        actions.sign_out(self.actor, user_id)


class ViewAs(TenantView):
    @endpoint()
    def post(self, body: NewViewing) -> ViewingData:
        """See this bench's pages as one of its members does, for 30 minutes.

        For an operator's session. The API goes on answering them as an operator.
        """
        return viewing_data(viewing.start_viewing(self.access, body.principal_id, reason=body.reason))


class OwnViewing(HubView):
    @endpoint()
    def delete(self) -> None:
        """Stop viewing as someone else."""
        viewing.end_viewing(self.actor)
