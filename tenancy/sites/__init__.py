"""The admin sites, and the base classes of their pages."""

from tenancy.sites.site import Menu, account_site, bench_site, operator_site

__all__ = ["Menu", "account_site", "bench_site", "operator_site"]
