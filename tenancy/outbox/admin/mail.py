from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse

from tenancy.outbox.actions.mail import queue_test_mail
from tenancy.sites import operator_site
from tenancy.sites.pages import FormPage


class AddressForm(forms.Form):
    to = forms.CharField(widget=forms.EmailInput)


@operator_site.page
class SendTestMail(FormPage):
    route = "deliveries/mail/test/"
    name = "test_mail"
    title = "Send a test mail"
    form_class = AddressForm
    submit = "Send test mail"
    edits_initial = False

    def prepare(self) -> None:
        self.intro = (
            "It is printed in the server's terminal, since EMAIL_URL is not set."
            if settings.HUB.mail_to_terminal
            else f"It is sent as {settings.HUB.from_email}. The next page shows the mail server's answer."
        )

    def get_initial(self) -> dict[str, Any]:
        return {"to": self.actor.person().email}

    def perform(self, to: str) -> HttpResponse:
        return self.done("Queued a test mail.", operator_site.url("delivery", queue_test_mail(self.actor, to).id))
