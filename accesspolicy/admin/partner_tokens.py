from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.template.defaultfilters import pluralize

from accesspolicy.actions.partner_tokens import count_pending_invites, revoke_as_operator
from tenancy.actions.tokens import partner_tokens
from tenancy.admin.tokens import RevokeTokenPage
from tenancy.models import Token
from tenancy.sites import operator_site


def _invites(count: int) -> str:
    return f"{count:,} pending invite{pluralize(count)}"


class RevocationForm(forms.Form):
    keep_invites = forms.BooleanField(
        label="Keep its invites working",
        required=False,
        help_text="For a planned rotation. Leave it off if the token may have leaked.",
    )


@operator_site.page
class RevokePartnerToken(RevokeTokenPage):
    def tokens(self) -> QuerySet[Token]:
        return partner_tokens(self.actor)

    def prepare(self) -> None:
        super().prepare()
        if pending := count_pending_invites(self.token):
            self.intro, self.form_class = f"{self.intro} It also ends {_invites(pending)}.", RevocationForm

    def perform(self, **data: Any) -> HttpResponse:
        pending = revoke_as_operator(self.actor, self.tokens(), self.token.id, **data)
        ended = f", and {_invites(pending)}" if pending and not data.get("keep_invites") else ""
        return self.done(f"Revoked “{self.token.name}”{ended}.")
