from tenancy.catalog.admin import lists, pages

__all__ = ["lists", "pages"]
