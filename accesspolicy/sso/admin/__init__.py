from accesspolicy.sso.admin import connections, domains, join_requests

__all__ = ["connections", "domains", "join_requests"]
