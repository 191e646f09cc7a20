from tenancy.models.audit import AuditEvent
from tenancy.models.base import Record
from tenancy.models.branding import Branding
from tenancy.models.cleanup import Cleanup
from tenancy.models.grant import Effect, Grant
from tenancy.models.group import Group, GroupMember
from tenancy.models.kept_result import KeptResult
from tenancy.models.lock import NameLock
from tenancy.models.membership import Membership, Privilege, Role, Status
from tenancy.models.tenant import Hub, Kind, Tenant, TenantModel
from tenancy.models.token import Token, TokenKind
from tenancy.models.user import User
from tenancy.models.viewing import Viewing

__all__ = [
    "AuditEvent",
    "Branding",
    "Cleanup",
    "Effect",
    "Grant",
    "Group",
    "GroupMember",
    "Hub",
    "KeptResult",
    "Kind",
    "Membership",
    "NameLock",
    "Privilege",
    "Record",
    "Role",
    "Status",
    "Tenant",
    "TenantModel",
    "Token",
    "TokenKind",
    "User",
    "Viewing",
]
