from tenancy.admin import accounts, audit_log, groups, permissions, switcher, tokens

__all__ = ["accounts", "audit_log", "groups", "permissions", "switcher", "tokens"]
