from typing import Literal

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser

from tenancy.actions import branding
from tenancy.branding.presenters import BrandingData, branding_data
from tenancy.errors import Invalid, found
from tenancy.models import Branding
from tenancy.rest.formats import JSONParser
from tenancy.rest.inputs import Body
from tenancy.rest.views import HubView, endpoint

_FILE_FORM = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}, "required": ["file"]}


class BrandingChanges(Body):
    name: str | None = None
    color: str | None = None
    support_url: str | None = None
    terms_url: str | None = None
    privacy_url: str | None = None
    bench_word: Literal["bench", "organization", "workspace", "team"] | None = None
    sections: dict[str, str] | None = None


class HubBranding(HubView):
    @endpoint()
    def get(self) -> BrandingData:
        """Read the name, colour, links, word and sections that customers see."""
        return branding_data(branding.branding_for(self.actor))

    @endpoint()
    def patch(self, body: BrandingChanges) -> BrandingData:
        """Change the branding.

        A link of null is removed. Each of `sections` is `on`, `off` or `feature:<name>`; those left out stay as set.
        """
        cleared = {name: "" for name in body.model_fields_set if name.endswith("_url") and not getattr(body, name)}
        return branding_data(branding.update_branding(self.actor, **dict(body) | cleared))


class BrandingLogo(HubView):
    parser_classes = (MultiPartParser, JSONParser)

    @extend_schema(request={"multipart/form-data": _FILE_FORM})
    @endpoint()
    def put(self) -> BrandingData:
        """Upload the logo: PNG, JPEG or SVG, of at most 512 KiB."""
        self.actor.require_operator()
        files = self.request.FILES.getlist("file") if self.request.content_type.startswith("multipart/") else []
        if len(files) != 1:
            raise Invalid("file_required", "Send one file as multipart/form-data, in the field `file`.", field="file")
        return branding_data(branding.set_logo(self.actor, files[0]))

    @endpoint()
    def delete(self) -> None:
        """Remove the logo."""
        branding.set_logo(self.actor, None)


@require_safe
def logo_image(request: HttpRequest) -> HttpResponse:
    """Public, since sign-in pages and mail show it."""
    stored = found(Branding.objects.exclude(logo_digest="").first())
    is_current = request.GET.get("v") == stored.logo_digest
    headers = {
        "Cache-Control": "public, max-age=31536000, immutable" if is_current else "no-cache",
        # An SVG that is opened by itself could otherwise run scripts as the hub.
        "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; sandbox",
    }
    return HttpResponse(bytes(stored.logo), stored.logo_type, headers=headers)
