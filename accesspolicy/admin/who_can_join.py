import re
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse

from accesspolicy.joining import policy
from accesspolicy.models import SelfSignup, TenancyCreation
from tenancy.sites import Menu, bench_site
from tenancy.sites.pages import FormPage
from tenancy.text.links import absolute, hub_path

AS_THE_SERVER_SAYS = "env"


class PolicyForm(forms.Form):
    self_signup = forms.ChoiceField(
        label="Who can join without an invite",
        widget=forms.RadioSelect,
        choices=[
            (SelfSignup.OFF, "Nobody: invite only"),
            (SelfSignup.ALLOWED_DOMAINS, "People with an address at certain domains"),
            (SelfSignup.OPEN, "Anyone with a verified address"),
        ],
    )
    allowed_domains = forms.CharField(
        label="Domains",
        required=False,
        widget=forms.Textarea({"rows": 3, "data-when": "self_signup=allowed-domains"}),
        help_text="One to a line, such as example.com. Write *.example.com for its subdomains.",
    )
    tenancy_creation = forms.ChoiceField(
        label="Who can create benches and workbenches under this one",
        choices=[
            (TenancyCreation.OWNERS, "Owners"),
            (TenancyCreation.OWNERS_ADMINS, "Owners and admins"),
            (TenancyCreation.NONE, "Nobody"),
        ],
    )
    members_create_workbenches = forms.BooleanField(
        label="Let every member create workbenches",
        required=False,
        help_text="Whoever creates one manages it, and can invite guests to it. Guests take seats.",
    )
    members_see_one_another = forms.BooleanField(
        required=False,
        help_text="Leave this off if the members here are your customers. Each then sees only the owners and admins, "
        "and those with whom they share a workbench.",
    )


def _server_rule() -> str:
    if not settings.HUB.signup_open:
        return "invite only"
    return (
        f"addresses at {', '.join(settings.HUB.allowed_email_domains)}"
        if settings.HUB.allowed_email_domains
        else "open to all"
    )


@bench_site.page
class WhoCanJoin(FormPage):
    route = "who-can-join/"
    name = "who_can_join"
    menu = Menu("People", "group", 112, section="Settings", tab="Who can join")
    title = "People"
    shows = "settings"
    template_name = "bench/who_can_join.html"
    form_class = PolicyForm

    def prepare(self) -> None:
        self.policy = policy.read_policy(self.access)
        nothing_to_close = self.access.expired and self.policy["selfSignup"] == SelfSignup.OFF
        self.read_only = nothing_to_close or not self.access.may("manage", "settings")
        self.join_url = absolute(hub_path("join", self.access.tenant.slug))
        self.tried = self.request.GET.get("address", "")
        self.trial = policy.try_address(self.access, self.tried) if self.tried else None

    def get_initial(self) -> dict[str, Any]:
        follows_server = self.access.is_root and self.policy["source"] == "env"
        return {
            "self_signup": AS_THE_SERVER_SAYS if follows_server else self.policy["selfSignup"],
            "allowed_domains": "\n".join(self.policy["allowedDomains"]),
            "tenancy_creation": self.policy["tenancyCreation"],
            "members_create_workbenches": self.policy["membersCreateWorkbenches"],
            "members_see_one_another": self.policy["membersSeeOneAnother"],
        }

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        if self.access.is_root:
            field = form.fields["self_signup"]
            field.choices = [
                (AS_THE_SERVER_SAYS, f"As the server's settings say: now {_server_rule()}"),
                *field.choices,
            ]
            form.fields[
                "tenancy_creation"
            ].help_text = "Unless this is Nobody, people who can join without an invite can make their own benches too."
        if self.access.expired and not self.read_only:
            field = form.fields["self_signup"]
            field.choices = [pair for pair in field.choices if pair[0] in (SelfSignup.OFF, self.policy["selfSignup"])]
            form.fields["allowed_domains"].disabled = True
        if self.access.expired or not self.access.is_owner:
            form.fields["tenancy_creation"].disabled = True
            form.fields["members_create_workbenches"].disabled = True
            form.fields["members_see_one_another"].disabled = True
        if not self.access.is_root:
            del form.fields["members_see_one_another"]
        return form

    def perform(self, self_signup: str, allowed_domains: str, tenancy_creation: str, **switches: bool) -> HttpResponse:
        policy.update_policy(
            self.access,
            self_signup=policy.FOLLOW_ENVIRONMENT if self_signup == AS_THE_SERVER_SAYS else self_signup,
            allowed_domains=re.split(r"[\s,;]+", allowed_domains)
            if self_signup == SelfSignup.ALLOWED_DOMAINS
            else None,
            tenancy_creation=None if tenancy_creation == self.policy["tenancyCreation"] else tenancy_creation,
            **switches,
        )
        return self.done("Saved who can join.")
