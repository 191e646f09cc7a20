from django.http import StreamingHttpResponse

from accesspolicy.privacy.actions import erase_user
from accesspolicy.privacy.exporting import export_of, own_export
from accesspolicy.signin.visitors import signed_in_at
from accesspolicy.support.api import OneUser
from accesspolicy.support.deletion import delete_user
from tenancy.rest.views import HubView, endpoint


class DeletableUser(OneUser):
    @endpoint()
    def delete(self, user_id: str) -> None:
        """Delete an account.

        The audit log keeps its address until it is erased.
        """
        delete_user(self.actor, user_id)


class OwnExport(HubView):
    @endpoint(media_type="application/json")
    def get(self) -> StreamingHttpResponse:
        """Export all that the hub holds about you, with your messages.

        Needs a session that signed in within the last five minutes.
        """
        return own_export(self.actor, signed_in_at=signed_in_at(self.request._request, self.actor)).response()


class UserExport(HubView):
    @endpoint(media_type="application/json")
    def get(self, user_id: str) -> StreamingHttpResponse:
        """Export all that the hub holds about a person, but for their messages."""
        return export_of(self.actor, user_id).response()


class Erasure(HubView):
    @endpoint()
    def post(self, user_id: str) -> None:
        """Take a person's name, addresses and IP addresses out of every table.

        It deletes the account if that is still there, answers once it has finished, and can be repeated.
        """
        erase_user(self.actor, user_id)
