from typing import Any

from allauth.usersessions.views import ListUserSessionsView
from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from accesspolicy.oidc import sign_ins
from tenancy.authz.actors import Actor
from tenancy.authz.credentials import session_credential
from tenancy.authz.gate import identify
from tenancy.errors import NotFound

MAX_LISTED = 100


class SessionsPage(ListUserSessionsView):
    """allauth's list of sessions, with the person's sign-ins to apps."""

    @property
    def actor(self) -> Actor:
        actor = identify(session_credential(self.request, self.request.user))
        actor.require_unconfined()
        return actor

    def get_context_data(self, **kwargs: Any) -> Any:
        latest = sign_ins.own_sign_ins(self.actor).order_by("-refreshed_at")[:MAX_LISTED]
        return super().get_context_data(app_sign_ins=latest, **kwargs)

    def form_valid(self, form: forms.Form) -> Any:
        if "app_sign_in" in self.request.POST:
            return self.end_one(self.request.POST["app_sign_in"])
        sign_ins.end_sign_ins(self.actor.id)
        return super().form_valid(form)

    def end_one(self, sign_in_id: str) -> HttpResponse:
        try:
            ended = sign_ins.end_own_sign_in(self.actor, sign_in_id if sign_in_id.isprintable() else "")
            messages.success(self.request, f"Ended that sign-in to {ended.app}.")
        except NotFound:
            messages.info(self.request, "That sign-in had already ended.")
        return redirect(self.success_url)
