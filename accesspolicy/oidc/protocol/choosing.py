"""Which bench a person signs in to an app in."""

from accesspolicy.actions.creation import may_create_bench
from accesspolicy.oidc.models import LastChoice
from accesspolicy.oidc.protocol.errors import OAuthError
from accesspolicy.oidc.protocol.requests import AuthorizationRequest
from accesspolicy.sso.domains.joining import offer_to
from tenancy import directory
from tenancy.authz.actors import Actor
from tenancy.models.tenant import TenantQuerySet


def no_access() -> OAuthError:
    """One answer for a bench that is missing and for one that is not theirs."""
    return OAuthError("access_denied", "The person is not a member of that organization.")


def own_benches(actor: Actor) -> TenantQuerySet:
    return directory.own_tenants(actor).benches()


def settled_bench(asked: AuthorizationRequest, actor: Actor) -> str | None:
    """Its id or slug, or None if the person has to be shown the chooser."""
    if "select_account" in asked.prompts:
        return None
    if asked.get("tenant"):
        return asked.get("tenant")
    benches, silent = own_benches(actor).values_list("id", flat=True), "none" in asked.prompts
    match list(benches.exclude(parent=None)[:2]):
        case [only]:
            return str(only)
        case []:
            root = benches.first()
            if silent and root is None:
                raise no_access()
            return root if silent or not (may_create_bench(actor) or offer_to(actor)) else None
    if not silent:
        return None
    last_choice = LastChoice.objects.filter(user_id=actor.id, app=asked.app).values("tenant_id")
    if still_theirs := benches.filter(id__in=last_choice).first():
        return still_theirs
    raise OAuthError("interaction_required", "The person has to choose an organization.")
