"""Records an account's sign-ins. They belong to no bench, so only operators read them."""

from datetime import timedelta

from allauth.account.authentication import get_authentication_records
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from tenancy import audit
from tenancy.authz.actors import acting_as
from tenancy.models import AuditEvent, User

# Anyone who knows an address can fail at it, and must not fill the log that way.
MAX_FAILURES_AN_HOUR = 10

_SOMEONE = audit.Author("visitor", "", "Someone", as_operator=False)


@transaction.atomic(savepoint=False)
def record_sign_in(request: HttpRequest, user: User) -> None:
    proofs = get_authentication_records(request, user)
    facts: dict[str, object] = {"methods": list(dict.fromkeys(_method(proof) for proof in proofs))}
    if providers := [proof["provider"] for proof in proofs if "provider" in proof]:
        facts["provider"] = providers[-1]
    audit.record(acting_as(user), "user.signed_in", user, after=facts)


def _method(proof: dict[str, str]) -> str:
    """A second factor goes by its type: totp, webauthn or recovery_codes."""
    return {"mfa": proof.get("type", "mfa"), "socialaccount": "provider"}.get(proof["method"], proof["method"])


@transaction.atomic(savepoint=False)
def record_failure(address: str, method: str) -> None:
    """Nothing is kept of an address that has no account: it may be a password, typed into the wrong field."""
    user = User.objects.select_for_update(no_key=True).filter(email=address).first()
    if user is None:
        return
    recent = AuditEvent.objects.filter(
        target_id=user.id, action="user.sign_in_failed", created_at__gt=timezone.now() - timedelta(hours=1)
    )
    # Counted apart, so that wrong passwords cannot hide that someone had the right one and failed at the second step.
    if recent.filter(after__method=method).count() < MAX_FAILURES_AN_HOUR:
        audit.record_changes(_SOMEONE, "user.sign_in_failed", [audit.Change("", user, after={"method": method})])
