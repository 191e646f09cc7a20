from accesspolicy.usage.admin import limits, months, plans, usage

__all__ = ["limits", "months", "plans", "usage"]
