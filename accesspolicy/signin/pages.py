"""The pages that the hub adds to allauth's signup."""

from allauth.account.stages import EmailVerificationStage, LoginStageController
from allauth.account.utils import perform_login
from allauth.core import ratelimit
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from accesspolicy.signin.unverified_signups import correct_address, unverified_signup
from accesspolicy.signin.visitors import arrival_of, forget_invite, note_provider_signup, signed_up_by_provider
from tenancy.errors import Refusal
from tenancy.text.addresses import clean_address


class CorrectionForm(forms.Form):
    email = forms.CharField(label="Wrong address? Correct it", widget=forms.EmailInput({"autocomplete": "email"}))


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def check_your_email(request: HttpRequest) -> HttpResponse:
    stage = LoginStageController.enter(request, EmailVerificationStage.key)
    if stage is None:
        return render(request, "account/verification_sent.html", {"too_late": request.method == "POST"})
    # allauth's sign-in has no user when the address had an account already, which the visitor must not learn.
    user, address = stage.login.user, stage.login.email or stage.login.user.email
    form = None
    if user is None or unverified_signup(address):
        form = CorrectionForm(request.POST if "email" in request.POST else None, initial={"email": address})
    if request.method == "POST":
        if too_many := ratelimit.consume_or_429(request, action="signup"):
            return too_many  # type: ignore[no-any-return]
        if form is None or not form.is_bound:
            # Runs the stage again, which mails a link. It signs nobody in, even if the address is verified by now.
            return stage.handle()[0] or stage.abort()  # type: ignore[no-any-return]
        try:
            if form.is_valid():
                corrected = clean_address(form.cleaned_data["email"])
                by_provider = user is not None and signed_up_by_provider(request, user)
                account = correct_address(arrival_of(request), address, corrected, owner=user)
                if account and by_provider:
                    note_provider_signup(request, account)
                next_url = stage.login.redirect_url
                return perform_login(request, account, redirect_url=next_url, signup=True, email=corrected)  # type: ignore[no-any-return]
        except Refusal as refusal:
            form.add_error("email", refusal.detail)
    return render(request, "account/verification_sent.html", {"address": address, "form": form})


@require_POST
def sign_up_without_invite(request: HttpRequest) -> HttpResponse:
    forget_invite(request)
    return redirect("account_signup")
