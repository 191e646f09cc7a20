"""Deletes someone else's account."""

from django.db import transaction

from accesspolicy.actions.account_deletion import remove_account
from accesspolicy.actions.removal import require_no_last_owner
from accesspolicy.support.actions import tell
from accesspolicy.support.rules import locked_account, require_someone_else
from tenancy.authz.actors import Actor
from tenancy.models import User


def require_may_delete(actor: Actor, user: User) -> None:
    require_no_last_owner(user.memberships.all())
    require_someone_else(actor, user, "Delete your own account under Your account, or ask another operator.")


def delete_silently(actor: Actor, user_id: str) -> User:
    user = locked_account(actor, user_id)
    require_may_delete(actor, user)
    remove_account(actor, user)
    return user


@transaction.atomic
def delete_user(actor: Actor, user_id: str) -> None:
    tell(delete_silently(actor, user_id), "Your account was deleted", "deleted")
