from tenancy.admin import accounts, audit_log, branding, groups, permissions, switcher, tokens

__all__ = ["accounts", "audit_log", "branding", "groups", "permissions", "switcher", "tokens"]
