"""Everything that a bench stores, as one JSON document.

Each app contributes through `export_sections(access)` in its own `export` module, and leaves out its own secrets.
"""

from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from tenancy.authz.access import Access
from tenancy.extensions import export as team_export
from tenancy.presenters import tenant_data
from tenancy.text.downloads import Download, json_list
from tenancy.text.json import dumps

Sections = dict[str, Iterable[Mapping[str, Any]]]


def bench_export(access: Access) -> Download:
    access.require_owner()
    bench = access.tenant
    head = {
        "exportedAt": timezone.now(),
        "tenant": {**tenant_data(bench), "expiresAt": bench.expires_at, "requiresMfa": bench.requires_mfa},
    }
    return Download(f"{bench.slug}.json", "application/json", json_document(head, _sections(access)))


def _sections(access: Access) -> Sections:
    sections: Sections = team_export.export_sections(access)
    for app in settings.HUB_APPS:
        if find_spec(f"{app}.export"):
            own = import_module(f"{app}.export").export_sections(access)
            if taken := own.keys() & sections.keys():
                raise ImproperlyConfigured(f"{app}.export repeats another app's sections: {', '.join(sorted(taken))}.")
            sections |= own
    return sections


def json_document(head: Mapping[str, Any], sections: Sections) -> Iterator[str]:
    yield dumps(head).decode().removesuffix("}")
    for name, rows in sections.items():
        yield f",\n{dumps(name).decode()}:"
        yield from json_list(rows)
    yield "}\n"
