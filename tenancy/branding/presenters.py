"""The JSON shape of the branding, shared by the API and by `--json`."""

from typing_extensions import TypedDict

from tenancy.branding.sections import ON, Section
from tenancy.models import Branding
from tenancy.text.links import absolute


class BrandingData(TypedDict):
    name: str
    color: str
    logoUrl: str | None
    supportUrl: str | None
    termsUrl: str | None
    privacyUrl: str | None
    benchWord: str
    sections: dict[str, str]


def branding_data(branding: Branding) -> BrandingData:
    return {
        "name": branding.name,
        "color": branding.color,
        "logoUrl": branding.logo_path and absolute(branding.logo_path),
        "supportUrl": branding.support_url or None,
        "termsUrl": branding.terms_url or None,
        "privacyUrl": branding.privacy_url or None,
        "benchWord": str(branding.bench_word),
        "sections": {section.value: branding.sections.get(section, ON) for section in Section},
    }
