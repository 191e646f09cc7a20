from typing import Any

import ua_parser
from allauth.usersessions.models import UserSession
from allauth.usersessions.views import ListUserSessionsView
from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.generic import FormView

from accesspolicy.oidc import sign_ins
from accesspolicy.sso.signin.sessions import end_provider_sessions, provider_sessions
from tenancy.authz.actors import Actor
from tenancy.authz.credentials import session_credential
from tenancy.authz.gate import identify
from tenancy.errors import NotFound

MAX_LISTED = 100
MAX_SESSIONS = 25


def browser_of(user_agent: str) -> str:
    browser, system = ua_parser.parse_user_agent(user_agent), ua_parser.parse_os(user_agent)
    name = browser.family if browser else user_agent or "Unknown program"
    return f"{name} on {system.family}" if browser and system else name


class SessionsPage(ListUserSessionsView):
    """allauth's list of sessions, with the person's sign-ins to apps."""

    @property
    def actor(self) -> Actor:
        actor = identify(session_credential(self.request, self.request.user))
        actor.require_unconfined()
        return actor

    def get_context_data(self, **kwargs: Any) -> Any:
        latest = sign_ins.own_sign_ins(self.actor).order_by("-refreshed_at")[:MAX_LISTED]
        # allauth's own context loads every session that the person has.
        own, key = UserSession.objects.filter(user_id=self.actor.id), self.request.session.session_key
        others = list(own.exclude(session_key=key).order_by("-created_at")[: MAX_SESSIONS + 1])
        live = [*own.filter(session_key=key), *(each for each in others[:MAX_SESSIONS] if not each.purge())]
        more = len(others) > MAX_SESSIONS
        return {
            **FormView.get_context_data(self, **kwargs),
            "sessions": [(session, browser_of(session.user_agent)) for session in live],
            "more_sessions": more,
            "signed_in_elsewhere": more or any(session.session_key != key for session in live),
            "app_sign_ins": latest,
            "provider_sessions": provider_sessions(self.actor.id)[:MAX_SESSIONS],
        }

    def form_valid(self, form: forms.Form) -> Any:
        if "app_sign_in" in self.request.POST:
            return self.end_one(self.request.POST["app_sign_in"])
        sign_ins.end_sign_ins(self.actor.id)
        end_provider_sessions(self.actor.id)
        return super().form_valid(form)

    def end_one(self, sign_in_id: str) -> HttpResponse:
        try:
            ended = sign_ins.end_own_sign_in(self.actor, sign_in_id if sign_in_id.isprintable() else "")
            messages.success(self.request, f"Ended that sign-in to {ended.app}.")
        except NotFound:
            messages.info(self.request, "That sign-in had already ended.")
        return redirect(self.success_url)
