from sharing.admin import connections, workbenches

__all__ = ["connections", "workbenches"]
