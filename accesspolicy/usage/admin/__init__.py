from accesspolicy.usage.admin import limits, plans, usage

__all__ = ["limits", "plans", "usage"]
