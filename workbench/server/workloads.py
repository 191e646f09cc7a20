"""Which pool of threads a request belongs in."""

import re
from typing import Any

from workbench.admission.entry import Work

# A batch of about 200 checks.
BIG_BATCH_BYTES = 16 * 1024
# Cheap work that comes in bursts from one address: an office's browsers, or a product's backend.
CHEAP_PREFIXES = ("/static/", "/oauth/token", "/oauth/revoke")

_OUTBOUND = re.compile(r"/accounts/oidc/([^/]+)/|/api/auth/\w+/v1/auth/provider/")
_CUSTOMERS_SIGN_IN = re.compile(r"/sso/([^/]+)/")
_CUSTOMERS_SET_UP = re.compile(r"/(t|api/tenants)/[^/]+/(sso/[^/]+|sso-connections|domains/[^/]+/verify)")
_SIGN_IN_PREFIXES = ("/accounts/", "/api/auth/")
_BATCH_SUFFIXES = ("/check/batch", "/access/v1/evaluations")
_BULK_SUFFIXES = ("/export", "/export/", "/erase", "/erase/", ".csv", "/api/schema")


def work_of(environ: dict[str, Any]) -> Work:
    path, reading = environ["PATH_INFO"], environ["REQUEST_METHOD"] in ("GET", "HEAD")
    if path in ("/readyz", "/metrics"):
        return Work.PROBE
    if _CUSTOMERS_SIGN_IN.match(path) or (not reading and _CUSTOMERS_SET_UP.match(path)):
        return Work.CUSTOMERS_HOST
    if path.startswith(_SIGN_IN_PREFIXES):
        return Work.OUTBOUND if _OUTBOUND.match(path) else Work.QUICK if reading else Work.SIGN_IN
    if reading and "/blobs/" in path:
        # The file may be in S3.
        return Work.OUTBOUND
    upload = environ.get("CONTENT_TYPE", "").startswith("multipart/")
    if upload or path.endswith(_BULK_SUFFIXES) or (path.endswith(_BATCH_SUFFIXES) and _is_big(environ)):
        return Work.BULK
    return Work.QUICK


def provider_of(path: str) -> str:
    """The provider that a sign-in will wait on. The headless API names it in the body, so all of those count as one."""
    match = _OUTBOUND.match(path) or _CUSTOMERS_SIGN_IN.match(path)
    return f"provider {(match[1] or '')[:64]}" if match else ""


def _is_big(environ: dict[str, Any]) -> bool:
    declared = environ.get("CONTENT_LENGTH", "")
    return not declared.isdigit() or int(declared) > BIG_BATCH_BYTES
