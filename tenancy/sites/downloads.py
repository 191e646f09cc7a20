"""A page that is a file to save."""

from typing import Any

from tenancy.sites.pages import Page
from tenancy.text.downloads import Download


class DownloadPage(Page):
    """End its route in `export/`, which the server runs with the bulk work."""

    def download(self) -> Download:
        raise NotImplementedError

    def get(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return self.download().response()
