from tenancy.admin import accounts, audit_log, permissions, switcher, tokens

__all__ = ["accounts", "audit_log", "permissions", "switcher", "tokens"]
