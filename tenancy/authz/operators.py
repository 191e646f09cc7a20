"""Who the operators are, for rules about them. The gate alone says whether a caller is one."""

from tenancy.models import Membership, Role, Status, User
from tenancy.models.membership import MembershipQuerySet


def root_owners() -> MembershipQuerySet:
    owners = Membership.objects.filter(tenant__parent=None, role=Role.OWNER, user__isnull=False)
    return owners.exclude(status=Status.REMOVED)


def is_operator(user: User) -> bool:
    """Even one who is suspended or disabled, since that can be undone."""
    return root_owners().filter(user=user).exists()
