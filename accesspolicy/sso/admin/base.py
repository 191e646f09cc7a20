from tenancy.sites.pages import OwnersPage
from tenancy.sites.site import SiteRequest


class CustomersPage(OwnersPage):
    """For the owners of a bench below the root."""

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return super().visible(request) and not request.access.is_root
