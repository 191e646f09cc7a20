"""Reads and changes a bench's access policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from django.conf import settings
from django.db import transaction
from typing_extensions import TypedDict

from accesspolicy.joining.signup_gate import Rules, Verdict, judge
from accesspolicy.models import AccessPolicy, SelfSignup, TenancyCreation
from tenancy import audit, directory
from tenancy.authz.access import Access
from tenancy.authz.gate import enter_locked
from tenancy.db.locks import lock_hub
from tenancy.errors import Invalid
from tenancy.models import Hub, Tenant, User
from tenancy.text.addresses import clean_domains
from tenancy.text.cleaning import clean_choice

MAX_DOMAINS = 200
FOLLOW_ENVIRONMENT = ""


class Notice(TypedDict):
    code: str
    message: str


class PolicyData(TypedDict):
    selfSignup: str
    allowedDomains: list[str]
    tenancyCreation: str
    membersCreateWorkbenches: bool
    # Always true below the root.
    membersSeeOneAnother: bool
    source: Literal["env", "policy"]
    notice: Notice | None


def policy_of(tenant_id: str) -> AccessPolicy:
    return AccessPolicy.objects.filter(tenant_id=tenant_id).first() or AccessPolicy(tenant_id=tenant_id)


def rules_of(tenant: Tenant) -> Rules:
    policy = policy_of(tenant.id)
    return Rules(
        self_signup=policy.self_signup,
        allowed_domains=policy.allowed_domains,
        env_open=settings.HUB.signup_open and tenant.parent_id is None,
        env_domains=settings.HUB.allowed_email_domains,
        allow_unverified=settings.HUB.allow_unverified_emails,
    )


def verdict_on(user: User, tenant: Tenant) -> Verdict:
    return judge(user.email, verified=user.email_verified, rules=rules_of(tenant))


def signup_verdict(email: str) -> Verdict:
    """Whether the address can make an account with no invite, on a hub that has its root."""
    root = Tenant.objects.root()
    if root is None or not settings.HUB.signup_open:
        return Verdict.SIGNUP_CLOSED
    return judge(email, verified=True, rules=rules_of(root))


def mismatch_notice(policy: AccessPolicy) -> Notice | None:
    if settings.HUB.signup_open or policy.self_signup in (FOLLOW_ENVIRONMENT, SelfSignup.OFF):
        return None
    return {
        "code": "signup_env_closed",
        "message": "This policy lets people join, but the hub's signup form is closed, so nobody new can make an "
        "account without an invite. To open it, the operator must set WORKBENCH_SIGNUP=open and restart the server.",
    }


def _describe(access: Access, policy: AccessPolicy) -> PolicyData:
    self_signup, domains = policy.self_signup or SelfSignup.OFF, policy.allowed_domains
    if not policy.self_signup and access.is_root and settings.HUB.signup_open:
        self_signup = SelfSignup.ALLOWED_DOMAINS if settings.HUB.allowed_email_domains else SelfSignup.OPEN
        domains = list(settings.HUB.allowed_email_domains) or domains
    return {
        "selfSignup": str(self_signup),
        "allowedDomains": domains,
        "tenancyCreation": str(policy.tenancy_creation),
        "membersCreateWorkbenches": policy.members_create_workbenches,
        "membersSeeOneAnother": directory.members_see_one_another(access),
        "source": "policy" if policy.self_signup else "env",
        "notice": mismatch_notice(policy),
    }


def read_policy(access: Access) -> PolicyData:
    access.require_see("settings")
    return _describe(access, policy_of(access.tenant_id))


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    can_sign_up: bool

    @property
    def needs_account(self) -> bool:
        return self.verdict.admits and not self.can_sign_up

    @property
    def message(self) -> str:
        if self.needs_account:
            return (
                "These rules admit the address, but it cannot make an account on this hub. "
                "Unless they have one already, send them an invite."
            )
        return self.verdict.message


def try_address(access: Access, email: str) -> Trial:
    """What the gates would answer once the address is verified. Whether it has an account is no bench's to know."""
    access.require_see("settings")
    return Trial(judge(email, verified=True, rules=rules_of(access.tenant)), signup_verdict(email).admits)


def _set_members_see_one_another(access: Access, on: bool) -> None:
    if not access.is_root:
        raise Invalid("root_only", "Below the root, members always see one another.", field="membersSeeOneAnother")
    access.require_owner()
    Hub.objects.update(root_members_see_one_another=on)


@transaction.atomic
def update_policy(
    access: Access,
    *,
    self_signup: str | None = None,
    allowed_domains: Sequence[str] | None = None,
    tenancy_creation: str | None = None,
    members_create_workbenches: bool | None = None,
    members_see_one_another: bool | None = None,
) -> PolicyData:
    """None leaves a part as it is. `FOLLOW_ENVIRONMENT` unsets `self_signup`."""
    if access.is_root and access.is_owner and members_see_one_another is not None:
        lock_hub()
    access = enter_locked(access)
    only_closing = self_signup == SelfSignup.OFF and tenancy_creation is None and not allowed_domains
    access.require_change("settings", reducing=only_closing)
    policy = policy_of(access.tenant_id)
    before = _describe(access, policy)
    if tenancy_creation is not None and tenancy_creation != policy.tenancy_creation:
        access.require_owner()
        policy.tenancy_creation = clean_choice(tenancy_creation, TenancyCreation.values, field="tenancyCreation")
    if members_create_workbenches not in (None, policy.members_create_workbenches):
        access.require_owner()
        access.require_change("settings", reducing=not members_create_workbenches)
        policy.members_create_workbenches = bool(members_create_workbenches)
    if members_see_one_another not in (None, before["membersSeeOneAnother"]):
        _set_members_see_one_another(access, bool(members_see_one_another))
    if self_signup is not None:
        policy.self_signup = self_signup and clean_choice(self_signup, SelfSignup.values, field="selfSignup")
    if allowed_domains is not None:
        if len(allowed_domains) > MAX_DOMAINS:
            raise Invalid("too_many_domains", f"List at most {MAX_DOMAINS} domains.", field="allowedDomains")
        policy.allowed_domains = clean_domains(allowed_domains)
    if policy.self_signup == SelfSignup.ALLOWED_DOMAINS and not policy.allowed_domains:
        raise Invalid("domains_required", "List at least one domain, such as example.com.", field="allowedDomains")
    if allowed_domains and policy.allowed_domains and access.is_root and not policy.self_signup:
        raise Invalid(
            "self_signup_required",
            "Set selfSignup to allowed-domains too: until it is set, the server's settings decide and not this list.",
            field="selfSignup",
        )
    policy.save()
    after = _describe(access, policy)
    audit.record_change(access, "access_policy.updated", access.tenant, before, {**after, "notice": before["notice"]})
    return after
