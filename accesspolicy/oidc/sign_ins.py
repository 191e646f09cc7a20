"""Lists and ends people's sign-ins to apps."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.oidc.models import AppSignIn
from tenancy import audit, directory
from tenancy.authz.actors import Actor
from tenancy.errors import found
from tenancy.models.token import digest_of

_PRUNED_AT_ONCE = 5000


def own_sign_ins(actor: Actor) -> QuerySet[AppSignIn]:
    """Leaves out those whose code the app has not exchanged."""
    actor.person()
    own = AppSignIn.objects.filter(principal__in=directory.own_memberships(actor))
    return own.filter(generation__gt=0, expires_at__gt=timezone.now()).select_related("app", "principal__tenant")


@transaction.atomic
def end_own_sign_in(actor: Actor, sign_in_id: str) -> AppSignIn:
    sign_in = found(own_sign_ins(actor).filter(id=sign_in_id).first())
    actor.require_session()
    AppSignIn.objects.filter(id=sign_in_id).delete()
    audit.record(actor, "app.sign_in_ended", sign_in.app, tenant_id=sign_in.principal.tenant_id)
    return sign_in


def end_sign_ins(user_id: str, *, session_keys: Iterable[str] | None = None) -> None:
    """All of a person's, or those that came from these sessions."""
    sign_ins = AppSignIn.objects.filter(principal__user_id=user_id)
    if session_keys is not None:
        sign_ins = sign_ins.filter(session_digest__in=list(map(digest_of, session_keys)))
    sign_ins.delete()


def prune() -> None:
    expired = AppSignIn.objects.filter(expires_at__lte=timezone.now())
    while expired.filter(id__in=expired.values("id")[:_PRUNED_AT_ONCE]).delete()[0]:
        pass
