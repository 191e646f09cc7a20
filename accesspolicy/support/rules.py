"""Who may act on someone else's account."""

from tenancy.actions.accounts import accounts
from tenancy.authz.actors import Actor, ActorKind
from tenancy.authz.gate import identify
from tenancy.authz.operators import is_operator
from tenancy.db.locks import lock_person, lock_tenants
from tenancy.errors import Conflict, Forbidden, found
from tenancy.models import Tenant, User


def account(actor: Actor, user_id: str) -> User:
    return found(accounts(actor).filter(id=user_id).first())


def is_beyond(actor: Actor, user: User) -> bool:
    return actor.kind == ActorKind.PARTNER and is_operator(user)


def operator_is_protected() -> Forbidden:
    return Forbidden("operator_protected", "A partner cannot do this to an operator. Ask another operator.")


def require_desk(actor: Actor) -> None:
    """An operator's personal token is left out, or whoever stole one could take any account's factors away."""
    actor.require_operator()
    if actor.kind != ActorKind.PARTNER:
        actor.require_session()


def account_in_care(actor: Actor, user_id: str) -> User:
    require_desk(actor)
    user = account(actor, user_id)
    if is_beyond(actor, user):
        raise operator_is_protected()
    return user


def locked_account(actor: Actor, user_id: str) -> User:
    """Locks the root too, so that nobody becomes or stops being an operator meanwhile."""
    user = account_in_care(actor, user_id)
    lock_person(user.id)
    roots = Tenant.objects.filter(parent=None).values_list("id", flat=True)
    lock_tenants(*roots, *user.memberships.values_list("tenant_id", flat=True))
    return account_in_care(identify(actor.credential), user_id)


def require_someone_else(actor: Actor, user: User, detail: str) -> None:
    if actor.user_id == user.id:
        raise Conflict("own_account", detail)
